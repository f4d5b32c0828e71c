// The quantized formats. A new one of GGUF's takes an unpacker and a row in formats.c.
#ifndef TRD_WEIGHTS_FORMATS_H
#define TRD_WEIGHTS_FORMATS_H

#include "treadle/tensor.h"

enum { TRD_BLOCK_WEIGHTS = 256 }; // at most

// A block of one row, in the terms of kernels/packed.h.
typedef struct trd_unpacked {
    uint8_t codes[TRD_BLOCK_WEIGHTS];
    uint32_t scales[TRD_BLOCK_WEIGHTS / 32]; // the entry of each unit
    uint32_t super;
} trd_unpacked;

// A field that multiplies the weights of a block.
typedef struct trd_factor {
    int at;    // its offset in the block
    int reach; // the largest magnitude that it is multiplied by; 0 if there is no such field
} trd_factor;

typedef struct trd_format_info {
    const char *name;
    uint32_t coding;
    const float *book;
    // The rest is for GGUF's formats alone.
    void (*unpack)(const uint8_t *restrict block, trd_unpacked *restrict to);
    int block_weights, block_bytes;
    trd_factor d, m; // of the scale and of the minimum: f16, but for the u8 of TRD_SCALES_POWER
} trd_format_info;

// NULL for a value that is no quantized format.
const trd_format_info *trd_format_info_of(trd_format format);

// Whether the format heeds `block_size`, `code_book` and the nested fields of a descriptor.
bool trd_has_block_size(trd_format format);

// Refuses a shape that no weights may have.
trd_status trd_check_weights_shape(int64_t outputs, int64_t inputs, trd_error *error);

#endif
