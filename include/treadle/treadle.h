// Treadle: the kernels of transformer inference, on any GPU and the CPU.
//
//     trd_device *device;
//     trd_device_open(NULL, &device, &error);                // treadle/device.h
//     trd_buffer_create(device, size, TRD_MEMORY_DEVICE,     // treadle/tensor.h
//                       &buffer, &error);
//     trd_norm_desc norm;                                    // treadle/operators.h
//     trd_op_init(&norm.op, TRD_OP_NORM, sizeof norm);
//     norm.x = norm.out = trd_tensor_of(buffer, 0, TRD_F16, 2, (int64_t[]){tokens, width});
//     trd_launch(device, NULL, &norm.op, &error);            // treadle/launch.h
//
// This header is the whole kernel library, but for treadle/cuda.h, treadle/vulkan.h,
// treadle/metal.h and treadle/cpu.h, which adopt an engine's own device and memory. The runner is
// treadle/embedder.h, treadle/generator.h, treadle/tokenizer.h and treadle/chat.h.
#ifndef TREADLE_TREADLE_H
#define TREADLE_TREADLE_H

#include "treadle/attention.h"
#include "treadle/device.h"
#include "treadle/launch.h"
#include "treadle/operators.h"
#include "treadle/status.h"
#include "treadle/tensor.h"

#endif
