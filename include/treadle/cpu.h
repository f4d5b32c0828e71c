// Computing on the CPU straight from the caller's own memory.
//
//     float scores[4][100];
//     trd_buffer *buffer;
//     trd_cpu_buffer_adopt(device, scores, sizeof scores, &buffer, &error);
#ifndef TREADLE_CPU_H
#define TREADLE_CPU_H

#include "treadle/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// A TRD_MEMORY_HOST buffer over `data`, on a "cpu" device. The memory stays the caller's and must
// outlive the buffer. Tensors in it are aligned to their element size.
TRD_API trd_status trd_cpu_buffer_adopt(trd_device *device, void *data, uint64_t size,
                                        trd_buffer **buffer, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
