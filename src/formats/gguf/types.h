// The element types of ggml. Each packs a row's elements into blocks of a fixed size.
#ifndef TRD_FORMATS_GGUF_TYPES_H
#define TRD_FORMATS_GGUF_TYPES_H

#include "treadle/tensor.h"

typedef struct trd_ggml_type {
    const char *name;
    uint32_t block_elements;
    uint32_t block_bytes;
    trd_type type; // TRD_NONE unless it holds plain floats
    trd_format format;
} trd_ggml_type;

// Ends a message about a type that does not run.
#define TRD_GGML_REMEDY "; choose another quantization, such as Q4_K_M or Q8_0"

// NULL for a number that ggml has retired, or has not given out.
const trd_ggml_type *trd_ggml_type_of(uint32_t number);

// A file may hold other types, but a model cannot use them.
bool trd_ggml_type_runs(const trd_ggml_type *type);

#endif
