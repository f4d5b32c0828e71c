// The matrix that a product or a gather reads: weights, or a tensor of the caller's.
#ifndef TRD_OPS_MATRIX_H
#define TRD_OPS_MATRIX_H

#include "ops/door.h"

struct trd_weights {
    const trd_backend *backend;
    trd_buffer *buffer; // NULL when borrowed, and for a tensor taken as weights
    trd_type type;      // TRD_NONE if they are quantized
    trd_format format;
    uint32_t coding; // see kernels/packed.h
    int64_t outputs, inputs;
    bool padded; // with zeros, to whole panels on the CPU and to TRD_PADDED_INPUTS on a GPU
    trd_matrix matrix;
};

// Takes whichever is given of `weights` and `tensor`, which the descriptor calls `name`.
trd_status trd_door_matrix(trd_door *door, const trd_weights *weights, const char *name,
                           const trd_tensor *tensor, trd_weights *result);

// Gives the stride and step, in elements, of a matrix or of a vector taken as one row.
trd_status trd_door_strides(const trd_door *door, const char *name, const trd_tensor *tensor,
                            uint32_t *stride, uint32_t *step);

// The name of the format, or for plain weights of the type.
const char *trd_weights_kind(const trd_weights *weights);

// Whether each row lies in aligned runs of `run` elements with no gaps. The last may be short.
bool trd_matrix_aligned_to(const trd_weights *weights, int64_t run);

#endif
