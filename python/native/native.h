// What the Python package needs in C, beside the public API: what would take too many calls through
// ctypes, or what only the program has. It is no part of the C API.
#ifndef TRD_PYTHON_NATIVE_H
#define TRD_PYTHON_NATIVE_H

#include "hub/hub.h"
#include "treadle/embedder.h"
#include "treadle/launch.h"

#define TRD_PYTHON_MAX_OPERANDS 12

// An operator on memory that the device reaches. Its tensors get their buffers with each launch.
typedef struct trd_python_call {
    trd_device *device;
    trd_plan *plan;
    trd_op *op;
    bool on_cuda; // and else on the CPU
    uint32_t count;
    uint64_t places[TRD_PYTHON_MAX_OPERANDS]; // of each tensor, in bytes from `op`
} trd_python_call;

// The addresses of one launch.
typedef struct trd_python_memory {
    void *stream, *scratch; // on CUDA
    void *operands[];
} trd_python_memory;

// Sets `call->plan`, which then serves any memory that is as well aligned.
TRD_API trd_status trd_python_plan(trd_python_call *call, const trd_python_memory *memory,
                                   trd_error *error);

// On the CPU, this waits for the result.
TRD_API trd_status trd_python_launch(const trd_python_call *call, const trd_python_memory *memory,
                                     trd_error *error);

// trd_embed, but it fails after the batch during which another thread sets `*stop`.
TRD_API trd_status trd_python_embed_until(trd_embedder *embedder, const trd_embed_desc *desc,
                                          const trd_input *inputs, size_t count, float *vectors,
                                          const volatile bool *stop, trd_error *error);

// trd_hub_open, exported.
TRD_API trd_status trd_python_hub_open(const char *model, trd_hub_parts parts,
                                       const trd_hub_listener *listener, trd_error *error);

#endif
