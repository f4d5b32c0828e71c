// Command lists: a command buffer for each submission that the dispatches are cut into.
#include "drivers/vulkan/gpu.h"

struct trd_list {
    trd_vk_gpu *gpu;
    const trd_dispatch *dispatches;
    size_t count;
    trd_buffer params;
    TRD_ARRAY(VkCommandBuffer) parts;
    VkFence fence;
    VkQueryPool times; // VK_NULL_HANDLE if the queue has no clock
    uint32_t intervals;
    bool time_each;
};

static void write_time(const trd_list *list, VkCommandBuffer commands, uint32_t index)
{
    if (list->times)
        list->gpu->vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, list->times,
                                        index);
}

// Records the dispatches from `first` up to `end`.
static trd_status record_part(trd_list *list, trd_vk_encoder *encoder, size_t first, size_t end,
                              trd_error *error)
{
    trd_vk_gpu *gpu = list->gpu;
    if (!TRD_RESERVE(list->parts, 1))
        return TRD_NO_MEMORY(error);
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = gpu->pool, .commandBufferCount = 1};
    TRD_VK_TRY(gpu->vk.AllocateCommandBuffers(gpu->device, &one, &encoder->commands), "recording",
               error);
    list->parts.items[list->parts.count++] = encoder->commands;

    TRD_TRY(trd_vk_begin(gpu, encoder->commands, 0, error));
    if (first == 0 && list->times) {
        gpu->vk.CmdResetQueryPool(encoder->commands, list->times, 0, list->intervals + 1);
        write_time(list, encoder->commands, 0);
    }
    if (end > first)
        trd_vk_encode(encoder, list->dispatches + first, end - first);
    if (end == list->count && !list->time_each)
        write_time(list, encoder->commands, 1);
    return trd_vk_end(gpu, encoder->commands, error);
}

static trd_status record(trd_list *list, trd_error *error)
{
    trd_vk_gpu *gpu = list->gpu;
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    TRD_VK_CREATE(gpu, Fence, &fence, &list->fence, "recording", error);
    VkQueryPoolCreateInfo times = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = list->intervals + 1};
    if (gpu->survey.timestamp_bits)
        TRD_VK_CREATE(gpu, QueryPool, &times, &list->times, "recording", error);
    TRD_TRY(trd_vk_allocate_own(gpu, trd_stored_size(list->dispatches, list->count),
                                TRD_MEMORY_DEVICE, &list->params, error));

    trd_vk_encoder encoder = {gpu, .params = &list->params,
                              .times = list->time_each ? list->times : VK_NULL_HANDLE,
                              .next_time = 1};
    size_t first = 0;
    for (size_t end = 1; end < list->count; end++) {
        if (list->dispatches[end].cut) {
            TRD_TRY(record_part(list, &encoder, first, end, error));
            first = end;
        }
    }
    return record_part(list, &encoder, first, list->count, error);
}

trd_status trd_vk_list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error)
{
    if (!(*list = malloc(sizeof **list)))
        return TRD_NO_MEMORY(error);
    **list = (trd_list){trd_vk_gpu_of(backend), dispatches, count,
                        .intervals = time_each ? (uint32_t)count : 1, .time_each = time_each};
    trd_status status = record(*list, error);
    if (status != TRD_OK) {
        trd_vk_list_destroy(*list);
        *list = NULL;
    }
    return status;
}

void trd_vk_list_destroy(trd_list *list)
{
    trd_vk_gpu *gpu = list->gpu;
    if (list->parts.count)
        gpu->vk.FreeCommandBuffers(gpu->device, gpu->pool, (uint32_t)list->parts.count,
                                   list->parts.items);
    gpu->vk.DestroyQueryPool(gpu->device, list->times, NULL);
    gpu->vk.DestroyFence(gpu->device, list->fence, NULL);
    trd_vk_release(&list->params);
    free(list->parts.items);
    free(list);
}

trd_status trd_vk_list_submit(trd_list *list, trd_error *error)
{
    trd_status status = TRD_OK;
    for (size_t i = 0; i < list->parts.count && status == TRD_OK; i++)
        status = trd_vk_submit(list->gpu, list->parts.items[i],
                               i + 1 == list->parts.count ? list->fence : VK_NULL_HANDLE, error);
    if (status != TRD_OK) // no fence will tell when the parts that did start are done
        trd_vk_wait(list->gpu->backend, NULL);
    return status;
}

trd_status trd_vk_list_wait(trd_list *list, trd_error *error)
{
    return trd_vk_wait_fence(list->gpu, list->fence, error);
}

trd_status trd_vk_list_seconds(trd_list *list, double *seconds, trd_error *error)
{
    trd_vk_gpu *gpu = list->gpu;
    if (!list->times)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "the queue of %s has no clock",
                        gpu->backend->facts.description);
    uint64_t valid = UINT64_MAX >> (64 - gpu->survey.timestamp_bits);
    for (uint32_t i = 0; i < list->intervals; i++) {
        uint64_t ticks[2];
        VkResult result = gpu->vk.GetQueryPoolResults(
            gpu->device, list->times, i, 2, sizeof ticks, ticks, sizeof *ticks,
            VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
        TRD_TRY(trd_vk_check_queue(gpu, result, "reading its clock", error));
        seconds[i] = (double)((ticks[1] - ticks[0]) & valid) * 1e-9 *
                     gpu->survey.properties.limits.timestampPeriod;
    }
    return TRD_OK;
}

void trd_vk_list_encode(const trd_list *list, VkCommandBuffer commands)
{
    trd_vk_full_barrier(list->gpu, commands);
    trd_vk_encode(&(trd_vk_encoder){list->gpu, commands, .params = &list->params}, list->dispatches,
                  list->count);
    trd_vk_full_barrier(list->gpu, commands);
}
