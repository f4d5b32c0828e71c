// Copies between the host and device memory, through a buffer that both can reach.
#include "common/numbers.h"
#include "drivers/vulkan/gpu.h"

enum { STAGING_BYTES = 8 << 20 };

static trd_status reserve_staging(trd_vk_gpu *gpu, trd_error *error)
{
    return gpu->staging.handle
               ? TRD_OK
               : trd_vk_allocate_own(gpu, STAGING_BYTES, TRD_MEMORY_HOST, &gpu->staging, error);
}

static trd_status copy_and_wait(trd_vk_gpu *gpu, const trd_buffer *to, uint64_t to_offset,
                                const trd_buffer *from, uint64_t from_offset, uint64_t size,
                                trd_error *error)
{
    trd_vk_slot *slot;
    TRD_TRY(trd_vk_slot_begin(gpu, &slot, error));
    VkBufferCopy region = {trd_vk_offset_of(from) + from_offset, trd_vk_offset_of(to) + to_offset,
                           size};
    gpu->vk.CmdCopyBuffer(slot->commands, trd_vk_buffer_of(from), trd_vk_buffer_of(to), 1, &region);
    TRD_TRY(trd_vk_slot_submit(gpu, slot, error));
    TRD_TRY(trd_vk_wait_fence(gpu, slot->fence, error));
    gpu->busy = false; // a fence waits for all earlier submissions too
    return TRD_OK;
}

trd_status trd_vk_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                        trd_error *error)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(buffer->backend);
    if (buffer->host) {
        TRD_TRY(trd_vk_wait(buffer->backend, error));
        memcpy((char *)buffer->host + offset, data, size);
        return TRD_OK;
    }
    TRD_TRY(reserve_staging(gpu, error));
    for (uint64_t done = 0; done < size; done += STAGING_BYTES) {
        uint64_t piece = (uint64_t)trd_min((int64_t)(size - done), STAGING_BYTES);
        memcpy(gpu->staging.host, (const char *)data + done, piece);
        TRD_TRY(copy_and_wait(gpu, buffer, offset + done, &gpu->staging, 0, piece, error));
    }
    return TRD_OK;
}

trd_status trd_vk_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       trd_error *error)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(buffer->backend);
    if (buffer->host) {
        TRD_TRY(trd_vk_wait(buffer->backend, error));
        memcpy(data, (const char *)buffer->host + offset, size);
        return TRD_OK;
    }
    TRD_TRY(reserve_staging(gpu, error));
    for (uint64_t done = 0; done < size; done += STAGING_BYTES) {
        uint64_t piece = (uint64_t)trd_min((int64_t)(size - done), STAGING_BYTES);
        TRD_TRY(copy_and_wait(gpu, &gpu->staging, 0, buffer, offset + done, piece, error));
        memcpy((char *)data + done, gpu->staging.host, piece);
    }
    return TRD_OK;
}
