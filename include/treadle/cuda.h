// Running on an engine's own CUDA memory and streams, and inside its graphs.
//
//     desc.name = "cuda:0";
//     trd_device_open(&desc, &device, &error);
//     trd_cuda_buffer_adopt(device, pointer, size, &buffer, &error);
//     trd_cuda_set_stream(device, stream, &error);
//     trd_launch(device, plan, &op, &error);                 // on `stream`, which may be capturing
//
// "cuda:N" is CUDA's device N in its primary context, which the CUDA runtime and PyTorch use too.
// It needs compute capability 8.0 and a driver for CUDA 12. No call here changes the thread's
// current context. This header needs none of CUDA's, and a build without the CUDA back end has
// these functions as well.
#ifndef TREADLE_CUDA_H
#define TREADLE_CUDA_H

#include "treadle/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

// What CUstream and cudaStream_t point to.
struct CUstream_st;

// A buffer over memory that kernels on the device can reach. The memory stays the caller's, who
// keeps it until the work that uses it has finished: destroying this buffer does not wait for that.
TRD_API trd_status trd_cuda_buffer_adopt(trd_device *device, void *pointer, uint64_t size,
                                         trd_buffer **buffer, trd_error *error);

// Sends later launches, submissions and copies to `stream`, and makes trd_device_wait wait for it.
// NULL is CUDA's legacy default stream, however the caller was compiled; a device begins with one
// of its own. The stream must last until another is set or the device is closed. Ordering the work
// of two streams is the caller's, and operators that may run at once need a scratch each (see
// trd_op.scratch). So is waiting for an earlier stream before destroying what its work uses.
//
// While the stream is capturing, trd_launch and trd_cuda_encode add to the caller's graph, which
// then needs the device to stay open. Copying, submitting and waiting are TRD_INVALID.
TRD_API trd_status trd_cuda_set_stream(trd_device *device, struct CUstream_st *stream,
                                       trd_error *error);

// Launches the operators of a command list one by one on the device's stream, so that they can be
// captured. Unlike trd_commands_submit, this leaves nothing for trd_commands_wait to wait for.
TRD_API trd_status trd_cuda_encode(trd_commands *commands, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
