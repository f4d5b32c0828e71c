// An open Vulkan device, and the parts of the driver that work on one.
#ifndef TRD_DRIVERS_VULKAN_GPU_H
#define TRD_DRIVERS_VULKAN_GPU_H

#include <stdatomic.h>

#include "drivers/glsl.h"
#include "drivers/ranges.h"
#include "drivers/vulkan/survey.h"

// One allocation under one VkBuffer. A trd_buffer is a piece of one, and its `handle` points here.
typedef struct trd_vk_block {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint64_t address;
    char *host; // where it is mapped, if it is
    trd_memory kind;
    trd_ranges ranges;
} trd_vk_block;

// A command buffer for work that is submitted at once.
typedef struct trd_vk_slot {
    VkCommandBuffer commands;
    VkFence fence;
    bool running;
} trd_vk_slot;

enum { TRD_VK_SLOTS = 32 };

typedef struct trd_vk_gpu {
    trd_backend *backend;
    trd_vk_api vk;
    trd_vk_survey survey;
    VkDevice device;
    bool adopted;
    bool bound; // the device's functions were found

    VkQueue queue;
    VkCommandPool pool;
    trd_vk_slot slots[TRD_VK_SLOTS]; // used in a ring
    size_t next_slot;
    trd_buffer slot_params; // TRD_MAX_PARAMS bytes for each
    bool busy;              // something was submitted since the queue was last idle
    bool lost;

    TRD_ARRAY(trd_vk_block *) blocks;
    trd_buffer staging; // made on first use

    VkPipelineLayout layout;
    VkPipelineCache cache;
    char *cache_path;     // NULL for none
    size_t cache_size;    // of the data that was read from it
    atomic_bool compiled; // a pipeline was made
} trd_vk_gpu;

static inline trd_vk_gpu *trd_vk_gpu_of(const trd_backend *backend)
{
    return backend->state;
}

// Calls vkCreateTYPE, and returns from the calling function if that fails. Vulkan may then have
// written anything for the handle, which must not reach the code that cleans up.
#define TRD_VK_CREATE(gpu, Type, info, handle, doing, error)                                       \
    do {                                                                                           \
        Vk##Type made_;                                                                            \
        TRD_VK_TRY((gpu)->vk.Create##Type((gpu)->device, info, NULL, &made_), doing, error);       \
        *(handle) = made_;                                                                         \
    } while (0)

// Each `_close` below accepts a part that failed to open.

// memory.c
trd_status trd_vk_allocate(trd_buffer *buffer, trd_error *error);
void trd_vk_release(trd_buffer *buffer);
// Allocates a buffer that the driver keeps for itself.
trd_status trd_vk_allocate_own(trd_vk_gpu *gpu, uint64_t size, trd_memory memory,
                               trd_buffer *buffer, trd_error *error);
void trd_vk_memory_close(trd_vk_gpu *gpu);

static inline VkBuffer trd_vk_buffer_of(const trd_buffer *buffer)
{
    return ((const trd_vk_block *)buffer->handle)->buffer;
}

static inline uint64_t trd_vk_offset_of(const trd_buffer *buffer)
{
    return buffer->address - ((const trd_vk_block *)buffer->handle)->address;
}

// staging.c
trd_status trd_vk_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                        trd_error *error);
trd_status trd_vk_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       trd_error *error);

// queue.c
trd_status trd_vk_queue_open(trd_vk_gpu *gpu, trd_error *error);
void trd_vk_queue_close(trd_vk_gpu *gpu);
// Like trd_vk_check, for a call that can find the device lost. All such calls fail from then on.
trd_status trd_vk_check_queue(trd_vk_gpu *gpu, VkResult result, const char *doing,
                              trd_error *error);
// Begins recording, after all earlier commands.
trd_status trd_vk_begin(trd_vk_gpu *gpu, VkCommandBuffer commands, VkCommandBufferUsageFlags usage,
                        trd_error *error);
// Ends it, with the results visible to later commands and the host.
trd_status trd_vk_end(trd_vk_gpu *gpu, VkCommandBuffer commands, trd_error *error);
// `fence` may be VK_NULL_HANDLE.
trd_status trd_vk_submit(trd_vk_gpu *gpu, VkCommandBuffer commands, VkFence fence,
                         trd_error *error);
trd_status trd_vk_wait_fence(trd_vk_gpu *gpu, VkFence fence, trd_error *error);
// Begins recording in the next slot, once it is free.
trd_status trd_vk_slot_begin(trd_vk_gpu *gpu, trd_vk_slot **slot, trd_error *error);
trd_status trd_vk_slot_submit(trd_vk_gpu *gpu, trd_vk_slot *slot, trd_error *error);
trd_status trd_vk_launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error);
trd_status trd_vk_wait(trd_backend *backend, trd_error *error);

// encode.c
// Orders all earlier commands before all later ones, and before reads by the host.
void trd_vk_full_barrier(const trd_vk_gpu *gpu, VkCommandBuffer commands);
// Where a run of dispatches is being recorded.
typedef struct trd_vk_encoder {
    const trd_vk_gpu *gpu;
    VkCommandBuffer commands;
    const trd_buffer *params; // for the blocks too large to push
    uint64_t params_offset;   // of the next
    VkQueryPool times;        // if set, takes a time after each dispatch
    uint32_t next_time;
} trd_vk_encoder;
void trd_vk_encode(trd_vk_encoder *encoder, const trd_dispatch *dispatches, size_t count);

// list.c
trd_status trd_vk_list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error);
void trd_vk_list_destroy(trd_list *list);
trd_status trd_vk_list_submit(trd_list *list, trd_error *error);
trd_status trd_vk_list_wait(trd_list *list, trd_error *error);
trd_status trd_vk_list_seconds(trd_list *list, double *seconds, trd_error *error);
// Records the list again, into a command buffer of the caller's.
void trd_vk_list_encode(const trd_list *list, VkCommandBuffer commands);

// pipeline.c
trd_status trd_vk_pipelines_open(trd_vk_gpu *gpu, const char *cache_folder, trd_error *error);
void trd_vk_pipelines_close(trd_vk_gpu *gpu);
trd_status trd_vk_load(trd_backend *backend, trd_pipeline *pipeline, trd_error *error);
void trd_vk_unload(trd_backend *backend, trd_pipeline *pipeline);

// probe.c
// Runs a kernel to see whether subgroups are full and of the size in the device's caps.
trd_status trd_vk_probe_subgroups(trd_vk_gpu *gpu, bool *as_stated, trd_error *error);

#endif
