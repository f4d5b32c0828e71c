// The element types of ggml. Each packs a row's elements into blocks of a fixed size.
#ifndef TRD_FORMATS_GGUF_TYPES_H
#define TRD_FORMATS_GGUF_TYPES_H

#include "treadle/tensor.h"

typedef struct trd_ggml_type {
    const char *name;
    uint32_t block_elements;
    uint32_t block_bytes;
    trd_type type; // TRD_NONE: a file may hold it, but a model cannot use it
} trd_ggml_type;

// NULL for a number that ggml has retired, or has not given out.
const trd_ggml_type *trd_ggml_type_of(uint32_t number);

#endif
