// RoPE on one tensor, or on queries and keys together after an RMSNorm of each head. The heads of
// both are counted in one run, the queries' first. Group g owns `tile.m` tokens from block
// g / across and `tile.n` heads from block g % across, where `across` tiles cover the heads.
// With a cache, whoever owns a head of keys also moves that head of values.
//
// Frequencies are fixed-point fractions of a turn, so that a product with the position wraps round
// exactly: pair i turns by first_frequency * ratio^i for each position.
#ifndef TRD_KERNELS_ROPE_PARAMS_H
#define TRD_KERNELS_ROPE_PARAMS_H

#include "kernels/blocks.h"

#define TRD_FREQUENCY_BITS 56 // after the point in `first_frequency`; `ratio` has all 64

// Where the angles come from.
#define TRD_ANGLES_FORMULA 0
#define TRD_ANGLES_TABLES 1
#define TRD_ANGLES_LISTED 2 // each pair's frequency, with all 64 bits after the point

// The call is laid out as a decode step's: see step_params.h.
#define TRD_ROPE_STEP 2U
#define TRD_ROPE_WHOLE 4U  // heads turn whole, and are at most 256 wide
#define TRD_ROPE_NARROW 8U // they are at most 128 wide

// TRD_QUADS also says that half of `rotated` is a whole number of quads. `weight_type` is TRD_NONE
// without the norm, and `cache_type` without a cache.
#define TRD_ROPE_CONSTANTS(X)                                                                      \
    X(0, neighbours)                                                                               \
    X(1, x_type) X(2, out_type) X(3, weight_type) X(4, angles_from) X(5, cache_type)
TRD_CONSTANTS(trd_rope_constants, TRD_ROPE_CONSTANTS);

// The queries or the keys.
TRD_BLOCK(trd_rope_side)
{
    trd_heads x, result;          // with a cache, the keys' result may have address 0
    uint64_t x_step, result_step; // bytes from one element to the next
    uint64_t weight;
};

TRD_BLOCK(trd_rope_cache)
{
    trd_heads values;
    trd_cache k, v;
    uint64_t slots;
    uint32_t pages;
    uint32_t page_shift; // a page holds 2^page_shift tokens
    float k_scale, v_scale;
};

TRD_BLOCK(trd_rope_params)
{
    trd_rope_side sides[2];
    trd_rope_cache cache;
    uint64_t positions; // 0: a token's position is its index
    uint64_t first_frequency, ratio;
    uint64_t frequencies;
    uint64_t cos_table, sin_table, table_stride; // the stride is in bytes
    uint32_t table_rows;
    uint32_t tokens, q_heads, heads, width, rotated;
    float epsilon, magnitude;
};

#endif
