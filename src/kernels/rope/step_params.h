// RoPE in a decode step, where a kernel's whole cost is the loads that wait for one another. This
// block is small enough to be pushed, which saves the first of them. For that, the call must have:
// - each token's heads of queries, keys and values side by side, and those of the result too;
// - heads that turn whole, are at most TRD_ROPE_STEP_WIDTH wide, and need no tables;
// - keys that go only to the cache, whose pages have no gaps and lie alike for keys and values.
#ifndef TRD_KERNELS_ROPE_STEP_PARAMS_H
#define TRD_KERNELS_ROPE_STEP_PARAMS_H

#include "kernels/rope/params.h"

#define TRD_ROPE_STEP_WIDTH 128

// They follow those of params.h.
#define TRD_ROPE_STEP_CONSTANTS(X) X(6, head_width) X(7, page_shift)
TRD_CONSTANTS(trd_rope_step_constants, TRD_ROPE_STEP_CONSTANTS);

TRD_BLOCK(trd_rope_step_params)
{
    uint64_t qkv, result, q_weight, k_weight, k_cache, v_cache, positions, slots;
    uint64_t frequency; // the first, or the address of the list
    uint64_t ratio;
    uint32_t qkv_stride, result_stride, page_stride; // in bytes
    uint32_t q_heads, kv_heads, pages;
    float epsilon, magnitude, k_scale, v_scale;
};

#endif
