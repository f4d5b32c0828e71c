// Attention over packed sequences. A group owns `tile.m` queries of one head, and takes keys
// `tile.n` at a time.
//
// Lengths are known only on the device, so each sequence s gets the tile slots from
//
//     q_starts[s] / tile.m + s
//
// on, which is always enough and wastes at most one. Group g has head g % heads and slot
// slots - 1 - g / heads (the long rows of a causal problem go first), and finds its sequence by
// binary search. Starts are the caller's, so kernels clamp them.
#ifndef TRD_KERNELS_ATTENTION_PARAMS_H
#define TRD_KERNELS_ATTENTION_PARAMS_H

#include "kernels/blocks.h"

#define TRD_CAUSAL_NONE 0
#define TRD_CAUSAL_END 1
#define TRD_CAUSAL_START 2

// Properties of a problem.
#define TRD_HEADS_ALIGNED (1U << 1) // every head is whole, aligned 16 bytes; tokens < 8 MiB apart
#define TRD_QKV_F16 (1U << 2)
#define TRD_QKV_BF16 (1U << 3)
#define TRD_SAME_OUT (1U << 4)  // the result has the type of the inputs
#define TRD_UP_TO_128 (1U << 5) // both widths are at most 128

#define TRD_MAX_HEAD_WIDTH 256

#define TRD_ATTENTION_CONSTANTS(X) X(0, qkv_type) X(1, out_type) X(2, width) X(3, value_width)
TRD_CONSTANTS(trd_attention_constants, TRD_ATTENTION_CONSTANTS);

TRD_BLOCK(trd_attention_params)
{
    trd_heads q, k, v, result;
    uint64_t q_starts, kv_starts; // 0: one sequence of all the queries, or of all the keys
    uint32_t queries, keys, sequences, slots;
    uint32_t heads, heads_per_kv, causal;
    float scale;
};

#endif
