// What stands for the CUDA driver in a build without it.
#include "common/fail.h"
#include "drivers/driver.h"
#include "treadle/cuda.h"

const trd_driver trd_cuda_driver = {
    .name = "cuda",
    .absent = "this build of Treadle has no CUDA back end: build it again with nvcc",
};

static trd_status refuse(trd_error *error)
{
    return TRD_FAIL(error, TRD_UNSUPPORTED, "%s", trd_cuda_driver.absent);
}

trd_status trd_cuda_buffer_adopt(trd_device *device, void *pointer, uint64_t size,
                                 trd_buffer **buffer, trd_error *error)
{
    (void)device, (void)pointer, (void)size;
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    return refuse(error);
}

trd_status trd_cuda_set_stream(trd_device *device, struct CUstream_st *stream, trd_error *error)
{
    (void)device, (void)stream;
    return refuse(error);
}

trd_status trd_cuda_encode(trd_commands *commands, trd_error *error)
{
    (void)commands;
    return refuse(error);
}
