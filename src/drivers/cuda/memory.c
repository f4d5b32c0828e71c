// Buffers and copies. The driver packs small allocations together itself.
#include <inttypes.h>
#include <string.h>

#include "common/numbers.h"
#include "drivers/cuda/gpu.h"

enum { GRAIN = 512 }; // bytes, that the driver rounds an allocation up to

static uint64_t held_by(const trd_buffer *buffer)
{
    return (uint64_t)trd_round_up(trd_max((int64_t)buffer->size, 1), GRAIN);
}

static CUresult allocate(const trd_cu_api *cu, trd_buffer *buffer, CUdeviceptr *address)
{
    if (buffer->memory == TRD_MEMORY_DEVICE)
        return cu->MemAlloc(address, held_by(buffer));
    CUresult result = cu->MemHostAlloc(&buffer->host, held_by(buffer), CU_MEMHOSTALLOC_DEVICEMAP);
    if (result != CUDA_SUCCESS)
        return result;
    if ((result = cu->MemHostGetDevicePointer(address, buffer->host, 0)) != CUDA_SUCCESS)
        cu->MemFreeHost(buffer->host);
    return result;
}

trd_status trd_cu_allocate(trd_buffer *buffer, trd_error *error)
{
    trd_backend *backend = buffer->backend;
    const trd_cu_gpu *gpu = trd_cu_gpu_of(backend);
    CUdeviceptr address = 0;
    trd_cu_visit visit = trd_cu_enter(gpu);
    CUresult result = allocate(&gpu->cu, buffer, &address);
    trd_cu_leave(visit, TRD_OK);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                        "%s has no room for %" PRIu64 " more bytes, with %" PRIu64
                        " of its %" PRIu64 " in Treadle's use",
                        backend->facts.name, buffer->size, backend->memory_used,
                        backend->facts.memory);
    TRD_TRY(trd_cu_check(&gpu->cu, result, "allocating", error));
    buffer->address = address;
    backend->memory_used += held_by(buffer);
    return TRD_OK;
}

void trd_cu_release(trd_buffer *buffer)
{
    if (buffer->adopted)
        return;
    const trd_cu_gpu *gpu = trd_cu_gpu_of(buffer->backend);
    trd_cu_visit visit = trd_cu_enter(gpu);
    if (buffer->host)
        gpu->cu.MemFreeHost(buffer->host);
    else
        gpu->cu.MemFree(buffer->address);
    trd_cu_leave(visit, TRD_OK);
    buffer->backend->memory_used -= held_by(buffer);
}

// A buffer on the host is copied by the host, once the work before it has finished.
static trd_status copy_in(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                          trd_error *error)
{
    const trd_cu_gpu *gpu = trd_cu_gpu_of(buffer->backend);
    TRD_TRY(trd_cu_refuse_capture(gpu, "copy", error));
    if (!buffer->host)
        TRD_CU_TRY(&gpu->cu, MemcpyHtoDAsync(buffer->address + offset, data, size, gpu->stream),
                   "writing", error);
    TRD_CU_TRY(&gpu->cu, StreamSynchronize(gpu->stream), "writing", error);
    if (buffer->host)
        memmove((char *)buffer->host + offset, data, size);
    return TRD_OK;
}

static trd_status copy_out(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                           trd_error *error)
{
    const trd_cu_gpu *gpu = trd_cu_gpu_of(buffer->backend);
    TRD_TRY(trd_cu_refuse_capture(gpu, "copy", error));
    if (!buffer->host)
        TRD_CU_TRY(&gpu->cu, MemcpyDtoHAsync(data, buffer->address + offset, size, gpu->stream),
                   "reading", error);
    TRD_CU_TRY(&gpu->cu, StreamSynchronize(gpu->stream), "reading", error);
    if (buffer->host)
        memmove(data, (const char *)buffer->host + offset, size);
    return TRD_OK;
}

trd_status trd_cu_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                        trd_error *error)
{
    trd_cu_visit visit = trd_cu_enter(trd_cu_gpu_of(buffer->backend));
    return trd_cu_leave(visit, copy_in(buffer, offset, data, size, error));
}

trd_status trd_cu_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       trd_error *error)
{
    trd_cu_visit visit = trd_cu_enter(trd_cu_gpu_of(buffer->backend));
    return trd_cu_leave(visit, copy_out(buffer, offset, data, size, error));
}
