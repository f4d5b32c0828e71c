// Device memory. Drivers allow few allocations and make them slowly, so small buffers share blocks.
#include <inttypes.h>
#include <stdio.h>

#include "common/numbers.h"
#include "drivers/vulkan/gpu.h"

enum {
    ALIGNMENT = 256,
    DEVICE_BLOCK = 64 << 20,
    HOST_BLOCK = 4 << 20,
};

static uint64_t block_size(trd_memory kind)
{
    return kind == TRD_MEMORY_HOST ? HOST_BLOCK : DEVICE_BLOCK;
}

// Vulkan lists the plainest types first, so the first that has the flags is the one to take.
static int find_type(const trd_vk_gpu *gpu, uint32_t allowed, VkMemoryPropertyFlags flags)
{
    const VkPhysicalDeviceMemoryProperties *memory = &gpu->survey.memory;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++)
        if (allowed >> i & 1 && (memory->memoryTypes[i].propertyFlags & flags) == flags)
            return (int)i;
    return -1;
}

static int choose_type(const trd_vk_gpu *gpu, uint32_t allowed, trd_memory kind)
{
    if (kind == TRD_MEMORY_DEVICE)
        return find_type(gpu, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    VkMemoryPropertyFlags shared =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    int cached = find_type(gpu, allowed, shared | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    return cached >= 0 ? cached : find_type(gpu, allowed, shared);
}

static void destroy_block(trd_vk_gpu *gpu, trd_vk_block *block)
{
    gpu->vk.DestroyBuffer(gpu->device, block->buffer, NULL);
    gpu->vk.FreeMemory(gpu->device, block->memory, NULL);
    if (block->memory && block->kind == TRD_MEMORY_DEVICE)
        gpu->backend->memory_used -= block->ranges.size;
    free(block->ranges.gaps.items);
    free(block);
}

static VkResult fill_block(trd_vk_gpu *gpu, trd_vk_block *block)
{
    const trd_vk_api *vk = &gpu->vk;
    VkBufferCreateInfo info = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = block->ranges.size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    VkBuffer buffer;
    VkResult result = vk->CreateBuffer(gpu->device, &info, NULL, &buffer);
    if (result != VK_SUCCESS)
        return result;
    block->buffer = buffer;

    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(gpu->device, buffer, &needs);
    int type = choose_type(gpu, needs.memoryTypeBits, block->kind);
    if (type < 0)
        return VK_ERROR_FEATURE_NOT_PRESENT;
    const VkPhysicalDeviceMemoryProperties *offered = &gpu->survey.memory;
    if (needs.size > offered->memoryHeaps[offered->memoryTypes[type].heapIndex].size)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY; // Vulkan forbids even asking
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                    (uint32_t)type};
    VkDeviceMemory memory;
    if ((result = vk->AllocateMemory(gpu->device, &request, NULL, &memory)) != VK_SUCCESS)
        return result;
    block->memory = memory;
    if (block->kind == TRD_MEMORY_DEVICE)
        gpu->backend->memory_used += block->ranges.size;

    if ((result = vk->BindBufferMemory(gpu->device, buffer, memory, 0)) != VK_SUCCESS)
        return result;
    VkBufferDeviceAddressInfo where = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer};
    block->address = vk->GetBufferDeviceAddress(gpu->device, &where);
    void *host = NULL;
    if (block->kind == TRD_MEMORY_HOST)
        result = vk->MapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, &host);
    block->host = host;
    return result;
}

static trd_status add_block(trd_vk_gpu *gpu, uint64_t size, trd_memory kind, trd_error *error)
{
    uint32_t most = gpu->survey.properties.limits.maxMemoryAllocationCount; // may be 4,096
    if (gpu->blocks.count >= most)
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                        "cannot allocate %" PRIu64 " bytes: the Vulkan driver allows %" PRIu32
                        " allocations at once, so use fewer and larger buffers",
                        size, most);
    trd_vk_block *block = TRD_RESERVE(gpu->blocks, 1) ? calloc(1, sizeof *block) : NULL;
    if (!block)
        return TRD_NO_MEMORY(error);
    block->kind = kind;
    block->ranges.size = size;
    VkResult result = fill_block(gpu, block);
    if (result == VK_SUCCESS) {
        gpu->blocks.items[gpu->blocks.count++] = block;
        return TRD_OK;
    }
    destroy_block(gpu, block);
    char doing[128];
    snprintf(doing, sizeof doing,
             "allocating %" PRIu64 " bytes, with %" PRIu64 " of the device's %" PRIu64 " MiB held",
             size, gpu->backend->memory_used >> 20, gpu->backend->facts.memory >> 20);
    return trd_vk_check(result, doing, error);
}

static uint64_t room_for(const trd_buffer *buffer)
{
    return (uint64_t)trd_round_up(trd_max((int64_t)buffer->size, 1), ALIGNMENT);
}

static bool place_in(trd_vk_block *block, uint64_t size, trd_buffer *buffer)
{
    uint64_t offset;
    if (block->kind != buffer->memory || !trd_ranges_take(&block->ranges, size, &offset))
        return false;
    buffer->handle = block;
    buffer->address = block->address + offset;
    buffer->host = block->host ? block->host + offset : NULL;
    return true;
}

trd_status trd_vk_allocate(trd_buffer *buffer, trd_error *error)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(buffer->backend);
    uint64_t size = room_for(buffer);
    for (size_t i = 0; i < gpu->blocks.count; i++)
        if (place_in(gpu->blocks.items[i], size, buffer))
            return TRD_OK;

    // A large buffer gets a block of its own, and so does any when a whole block cannot be had.
    uint64_t usual = block_size(buffer->memory);
    if (size > usual / 4 || add_block(gpu, usual, buffer->memory, NULL) != TRD_OK)
        TRD_TRY(add_block(gpu, size, buffer->memory, error));
    return place_in(gpu->blocks.items[gpu->blocks.count - 1], size, buffer) ? TRD_OK
                                                                            : TRD_NO_MEMORY(error);
}

trd_status trd_vk_allocate_own(trd_vk_gpu *gpu, uint64_t size, trd_memory memory,
                               trd_buffer *buffer, trd_error *error)
{
    *buffer = (trd_buffer){.backend = gpu->backend, .size = size, .memory = memory};
    return trd_vk_allocate(buffer, error);
}

void trd_vk_release(trd_buffer *buffer)
{
    trd_vk_block *block = buffer->handle;
    if (!block || buffer->adopted) {
        free(block);
        return;
    }
    trd_ranges_give_back(&block->ranges, (trd_range){trd_vk_offset_of(buffer), room_for(buffer)});
    if (block->ranges.pieces)
        return;
    trd_vk_gpu *gpu = trd_vk_gpu_of(buffer->backend);
    size_t index = 0;
    while (gpu->blocks.items[index] != block)
        index++;
    gpu->blocks.items[index] = gpu->blocks.items[--gpu->blocks.count];
    destroy_block(gpu, block);
}

void trd_vk_memory_close(trd_vk_gpu *gpu)
{
    for (size_t i = 0; i < gpu->blocks.count; i++)
        destroy_block(gpu, gpu->blocks.items[i]);
    free(gpu->blocks.items);
}
