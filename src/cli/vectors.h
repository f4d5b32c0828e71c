// Writing vectors as JSON Lines, or as a matrix in NumPy's .npy format.
#ifndef TRD_CLI_VECTORS_H
#define TRD_CLI_VECTORS_H

#include <stdint.h>

#include "cli/output.h"

typedef struct trd_vector_writer {
    trd_output *output; // patchable, for .npy
    bool npy;
    size_t dimensions;
    uint64_t count; // written so far
} trd_vector_writer;

trd_status trd_vectors_begin(const trd_vector_writer *writer, trd_error *error);

// `vectors` is a row-major [count, dimensions] matrix of finite numbers.
trd_status trd_vectors_write(trd_vector_writer *writer, const float *vectors, size_t count,
                             trd_error *error);

// Commits the output.
trd_status trd_vectors_end(const trd_vector_writer *writer, trd_error *error);

#endif
