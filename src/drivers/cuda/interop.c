// treadle/cuda.h: working on an engine's own memory and streams.
#include <inttypes.h>

#include "drivers/cuda/gpu.h"
#include "runtime/commands.h"
#include "treadle/cuda.h"

static trd_status check_device(const trd_device *device, trd_error *error)
{
    if (device->backend.driver != &trd_cuda_driver)
        return TRD_FAIL(error, TRD_INVALID, "the device, %s, is not a CUDA one", device->info.name);
    return TRD_OK;
}

// TRD_INVALID if kernels cannot reach the address. One that touched it would take the caller's
// whole context down with it.
static trd_status try_address(const trd_cu_api *cu, CUdeviceptr address, trd_error *error)
{
    CUdeviceptr seen_as;
    TRD_CU_TRY(cu, PointerGetAttribute(&seen_as, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address),
               "looking at an address", error);
    return seen_as == address ? TRD_OK : TRD_INVALID;
}

static trd_status try_range(const trd_cu_api *cu, uint64_t address, uint64_t size, trd_error *error)
{
    if (size == 0 || size > PTRDIFF_MAX)
        return size ? TRD_INVALID : TRD_OK;
    TRD_TRY(try_address(cu, address, error));
    return try_address(cu, address + size - 1, error);
}

trd_status trd_cuda_buffer_adopt(trd_device *device, void *pointer, uint64_t size,
                                 trd_buffer **buffer, trd_error *error)
{
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    TRD_REQUIRE(device, error);
    TRD_TRY(check_device(device, error));
    const trd_cu_gpu *gpu = trd_cu_gpu_of(&device->backend);
    uint64_t address = (uintptr_t)pointer;
    trd_cu_visit visit = trd_cu_enter(gpu);
    trd_status status = trd_cu_leave(visit, try_range(&gpu->cu, address, size, error));
    if (status == TRD_INVALID)
        return TRD_FAIL(error, TRD_INVALID,
                        "the %" PRIu64 " bytes at %p are not memory that %s can reach", size,
                        pointer, device->info.name);
    TRD_TRY(status);

    if (!(*buffer = malloc(sizeof **buffer)))
        return TRD_NO_MEMORY(error);
    **buffer = (trd_buffer){.backend = &device->backend,
                            .size = size,
                            .adopted = true,
                            .unwatched = true,
                            .address = address};
    return TRD_OK;
}

trd_status trd_cuda_set_stream(trd_device *device, struct CUstream_st *stream, trd_error *error)
{
    TRD_REQUIRE(device, error);
    TRD_TRY(check_device(device, error));
    trd_cu_gpu *gpu = trd_cu_gpu_of(&device->backend);
    trd_status status = TRD_OK;
    // The caller has no way to order its work after that of the device's own stream.
    if (gpu->stream == gpu->own_stream) {
        trd_cu_visit visit = trd_cu_enter(gpu);
        CUresult result = gpu->cu.StreamSynchronize(gpu->own_stream);
        status = trd_cu_leave(visit, trd_cu_check(&gpu->cu, result, "waiting", error));
    }
    if (status == TRD_OK)
        gpu->stream = stream;
    return status;
}

trd_status trd_cuda_encode(trd_commands *commands, trd_error *error)
{
    TRD_REQUIRE(commands, error);
    TRD_TRY(check_device(commands->device, error));
    TRD_TRY(trd_commands_prepare(commands, error));
    for (size_t i = 0; i < commands->dispatches.count; i++)
        TRD_TRY(trd_cu_launch(&commands->device->backend, &commands->dispatches.items[i], error));
    return TRD_OK;
}
