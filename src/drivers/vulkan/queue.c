// Submitting work and waiting for it.
#include "common/clock.h"
#include "drivers/vulkan/gpu.h"

// Sleeping on a fence adds tens of microseconds to a wait, so short waits poll it instead.
static const double poll_seconds = 0.003;

trd_status trd_vk_queue_open(trd_vk_gpu *gpu, trd_error *error)
{
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    gpu->survey.queue_family};
    TRD_VK_CREATE(gpu, CommandPool, &pool, &gpu->pool, "opening", error);
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = gpu->pool, .commandBufferCount = 1};
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    for (trd_vk_slot *slot = gpu->slots; slot < gpu->slots + TRD_VK_SLOTS; slot++) {
        TRD_VK_TRY(gpu->vk.AllocateCommandBuffers(gpu->device, &one, &slot->commands), "opening",
                   error);
        TRD_VK_CREATE(gpu, Fence, &fence, &slot->fence, "opening", error);
    }
    return trd_vk_allocate_own(gpu, TRD_VK_SLOTS * TRD_MAX_PARAMS, TRD_MEMORY_DEVICE,
                               &gpu->slot_params, error);
}

void trd_vk_queue_close(trd_vk_gpu *gpu)
{
    for (size_t i = 0; i < TRD_VK_SLOTS; i++)
        gpu->vk.DestroyFence(gpu->device, gpu->slots[i].fence, NULL);
    gpu->vk.DestroyCommandPool(gpu->device, gpu->pool, NULL);
}

// Vulkan may report a lost device once and then succeed, with results that were never computed. So
// once it is lost, it stays lost here.
trd_status trd_vk_check_queue(trd_vk_gpu *gpu, VkResult result, const char *doing, trd_error *error)
{
    trd_status status = trd_vk_check(gpu->lost ? VK_ERROR_DEVICE_LOST : result, doing, error);
    gpu->lost = status == TRD_DEVICE_LOST;
    return status;
}

trd_status trd_vk_begin(trd_vk_gpu *gpu, VkCommandBuffer commands, VkCommandBufferUsageFlags usage,
                        trd_error *error)
{
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    TRD_VK_TRY(gpu->vk.BeginCommandBuffer(commands, &info), "recording", error);
    trd_vk_full_barrier(gpu, commands);
    return TRD_OK;
}

trd_status trd_vk_end(trd_vk_gpu *gpu, VkCommandBuffer commands, trd_error *error)
{
    trd_vk_full_barrier(gpu, commands);
    return trd_vk_check(gpu->vk.EndCommandBuffer(commands), "recording", error);
}

trd_status trd_vk_submit(trd_vk_gpu *gpu, VkCommandBuffer commands, VkFence fence, trd_error *error)
{
    VkResult result = gpu->lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
    if (result == VK_SUCCESS && fence)
        result = gpu->vk.ResetFences(gpu->device, 1, &fence);
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
    if (result == VK_SUCCESS)
        result = gpu->vk.QueueSubmit(gpu->queue, 1, &info, fence);
    gpu->busy = true;
    return trd_vk_check_queue(gpu, result, "submitting work", error);
}

// A wait that finds no memory leaves the work running, on buffers that the caller would then free
// or fill again. So it is repeated, and a device that cannot be waited for counts as lost.
static bool waits_again(VkResult *result, int *failures)
{
    enum { MOST_FAILURES = 100, PAUSE_NS = 1000 * 1000 };
    if (*result != VK_ERROR_OUT_OF_HOST_MEMORY && *result != VK_ERROR_OUT_OF_DEVICE_MEMORY)
        return *result == VK_NOT_READY || *result == VK_TIMEOUT; // no timeout need be endless
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    if (++*failures == MOST_FAILURES)
        *result = VK_ERROR_DEVICE_LOST;
    return *failures < MOST_FAILURES;
}

trd_status trd_vk_wait_fence(trd_vk_gpu *gpu, VkFence fence, trd_error *error)
{
    VkResult result = gpu->vk.GetFenceStatus(gpu->device, fence);
    if (gpu->backend->facts.is_gpu) // else polling would take a processor from the work
        for (double end = trd_now() + poll_seconds; result == VK_NOT_READY && trd_now() < end;)
            result = gpu->vk.GetFenceStatus(gpu->device, fence);
    for (int failures = 0; waits_again(&result, &failures);)
        result = gpu->vk.WaitForFences(gpu->device, 1, &fence, VK_TRUE, UINT64_MAX);
    return trd_vk_check_queue(gpu, result, "waiting for work", error);
}

trd_status trd_vk_wait(trd_backend *backend, trd_error *error)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(backend);
    VkResult result = gpu->busy ? VK_NOT_READY : VK_SUCCESS;
    for (int failures = 0; waits_again(&result, &failures);)
        result = gpu->vk.QueueWaitIdle(gpu->queue);
    gpu->busy = result != VK_SUCCESS;
    return trd_vk_check_queue(gpu, result, "waiting for work", error);
}

trd_status trd_vk_slot_begin(trd_vk_gpu *gpu, trd_vk_slot **slot, trd_error *error)
{
    *slot = &gpu->slots[gpu->next_slot];
    gpu->next_slot = (gpu->next_slot + 1) % TRD_VK_SLOTS;
    if ((*slot)->running)
        TRD_TRY(trd_vk_wait_fence(gpu, (*slot)->fence, error));
    (*slot)->running = false;
    return trd_vk_begin(gpu, (*slot)->commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, error);
}

trd_status trd_vk_slot_submit(trd_vk_gpu *gpu, trd_vk_slot *slot, trd_error *error)
{
    TRD_TRY(trd_vk_end(gpu, slot->commands, error));
    TRD_TRY(trd_vk_submit(gpu, slot->commands, slot->fence, error));
    slot->running = true;
    return TRD_OK;
}

trd_status trd_vk_launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(backend);
    trd_vk_slot *slot;
    TRD_TRY(trd_vk_slot_begin(gpu, &slot, error));
    trd_vk_encoder encoder = {gpu, slot->commands, &gpu->slot_params,
                              .params_offset = (uint64_t)(slot - gpu->slots) * TRD_MAX_PARAMS};
    trd_vk_encode(&encoder, dispatch, 1);
    return trd_vk_slot_submit(gpu, slot, error);
}
