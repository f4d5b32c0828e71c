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

// Copies to the buffer from `from`, or from the buffer to `to`.
static trd_status copy(const trd_buffer *buffer, uint64_t offset, const void *from, void *to,
                       uint64_t size, trd_error *error)
{
    const trd_cu_gpu *gpu = trd_cu_gpu_of(buffer->backend);
    const trd_cu_api *cu = &gpu->cu;
    TRD_TRY(trd_cu_refuse_capture(gpu, "copy", error));
    if (!buffer->host && from)
        TRD_CU_TRY(cu, MemcpyHtoDAsync(buffer->address + offset, from, size, gpu->stream),
                   "writing", error);
    else if (!buffer->host)
        TRD_CU_TRY(cu, MemcpyDtoHAsync(to, buffer->address + offset, size, gpu->stream), "reading",
                   error);
    TRD_CU_TRY(cu, StreamSynchronize(gpu->stream), "waiting to copy", error);
    if (buffer->host) {
        char *bytes = (char *)buffer->host + offset;
        memmove(from ? bytes : to, from ? from : bytes, size);
    }
    return TRD_OK;
}

trd_status trd_cu_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                        trd_error *error)
{
    trd_cu_visit visit = trd_cu_enter(trd_cu_gpu_of(buffer->backend));
    return trd_cu_leave(visit, copy(buffer, offset, data, NULL, size, error));
}

trd_status trd_cu_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       trd_error *error)
{
    trd_cu_visit visit = trd_cu_enter(trd_cu_gpu_of(buffer->backend));
    return trd_cu_leave(visit, copy(buffer, offset, NULL, data, size, error));
}
