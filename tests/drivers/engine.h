// The Vulkan side of an engine that hands its device to Treadle. It borrows the driver's table of
// Vulkan's functions, and nothing else of it.
#ifndef TRD_TESTS_DRIVERS_ENGINE_H
#define TRD_TESTS_DRIVERS_ENGINE_H

#include "drivers/vulkan/api.h"
#include "treadle/vulkan.h"

typedef struct engine_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *host;
} engine_buffer;

typedef struct engine {
    trd_vk_api vk;
    trd_vulkan_desc handles;
    VkDeviceQueueCreateInfo queue_info;
    VkDeviceCreateInfo device_info;
    VkCommandPool pool;
    engine_buffer buffers[4];
    size_t buffer_count;
} engine;

// Makes an instance and picks its first device.
void engine_start(engine *e, uint32_t api_version);

// Creates the device. `features` has its pNext, pEnabledFeatures and extensions, which must last.
void engine_open(engine *e, VkDeviceCreateInfo features);

void engine_stop(engine *e);

// It lasts until the engine stops, and is mapped if it is `shared`.
engine_buffer engine_new_buffer(engine *e, uint64_t size, bool shared);

VkCommandBuffer engine_begin(engine *e);

// Ends the command buffer, makes its copies visible to the host, and runs it `times` times.
void engine_run(engine *e, VkCommandBuffer commands, int times);

#endif
