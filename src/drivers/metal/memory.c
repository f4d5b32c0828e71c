// Buffers. The host and the GPU share their memory, so a copy is a wait and a memmove.
#include <inttypes.h>

#include "common/numbers.h"
#include "drivers/metal/gpu.h"

trd_status trd_mtl_hold(trd_buffer *buffer, trd_id memory, trd_error *error)
{
    trd_mtl_gpu *gpu = trd_mtl_gpu_of(buffer->backend);
    const trd_mtl_api *mtl = &gpu->mtl;
    if (!TRD_PUSH(gpu->buffers, memory))
        return TRD_NO_MEMORY(error);
    buffer->handle = TRD_ASK(mtl, memory, retain);
    buffer->address = TRD_ASK(mtl, memory, gpu_address);
    if (TRD_ASK(mtl, memory, storage_mode) == TRD_MTL_STORAGE_SHARED)
        buffer->host = TRD_ASK(mtl, memory, contents);
    if (!buffer->adopted)
        buffer->backend->memory_used += TRD_ASK(mtl, memory, allocated_size);
    return TRD_OK;
}

// Metal would promise more than it can keep resident, and only fail the work that needs it.
static trd_status allocate(trd_buffer *buffer, trd_error *error)
{
    const trd_backend *backend = buffer->backend;
    const trd_mtl_gpu *gpu = trd_mtl_gpu_of(backend);
    size_t length = (size_t)trd_round_up(trd_max((int64_t)buffer->size, 1), 16);
    trd_id memory = NULL;
    if (backend->memory_used + length <= backend->facts.memory)
        memory = TRD_SEND(&gpu->mtl, gpu->device, new_buffer, length, TRD_MTL_STORAGE_SHARED);
    if (!memory)
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                        "%s has no room for %" PRIu64 " more bytes, with %" PRIu64
                        " of its %" PRIu64 " in Treadle's use",
                        backend->facts.name, buffer->size, backend->memory_used,
                        backend->facts.memory);
    return trd_mtl_hold(buffer, TRD_ASK(&gpu->mtl, memory, autorelease), error);
}

trd_status trd_mtl_allocate(trd_buffer *buffer, trd_error *error)
{
    const trd_mtl_api *mtl = &trd_mtl_gpu_of(buffer->backend)->mtl;
    void *pool = mtl->push_pool();
    trd_status status = allocate(buffer, error);
    mtl->pop_pool(pool);
    return status;
}

void trd_mtl_release(trd_buffer *buffer)
{
    if (!buffer->handle)
        return;
    trd_mtl_gpu *gpu = trd_mtl_gpu_of(buffer->backend);
    const trd_mtl_api *mtl = &gpu->mtl;
    size_t last = --gpu->buffers.count, at = last;
    while (gpu->buffers.items[at] != buffer->handle)
        at--;
    gpu->buffers.items[at] = gpu->buffers.items[last];

    void *pool = mtl->push_pool();
    if (!buffer->adopted)
        buffer->backend->memory_used -= TRD_ASK(mtl, buffer->handle, allocated_size);
    TRD_ASK(mtl, buffer->handle, release);
    mtl->pop_pool(pool);
}

static trd_status wait_to_copy(const trd_buffer *buffer, trd_error *error)
{
    if (!buffer->host)
        return TRD_FAIL(error, TRD_INVALID, "cannot copy: the MTLBuffer's storage is not shared");
    return trd_mtl_wait(buffer->backend, error);
}

trd_status trd_mtl_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                         trd_error *error)
{
    TRD_TRY(wait_to_copy(buffer, error));
    memmove((char *)buffer->host + offset, data, size);
    return TRD_OK;
}

trd_status trd_mtl_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                        trd_error *error)
{
    TRD_TRY(wait_to_copy(buffer, error));
    memmove(data, (const char *)buffer->host + offset, size);
    return TRD_OK;
}
