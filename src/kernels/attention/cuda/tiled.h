// What the kernels for many queries and their rows agree on.
#ifndef TRD_KERNELS_ATTENTION_CUDA_TILED_H
#define TRD_KERNELS_ATTENTION_CUDA_TILED_H

#include "kernels/attention/params.h"

#define TRD_STEP_KEYS 64 // but for Hopper's

// The bytes of a head in shared memory. With 16 to spare, a matrix's rows are in different banks.
TRD_SHARED uint32_t trd_head_pitch(uint32_t columns)
{
    return (columns + 15) / 16 * 32 + 16;
}

// The same for a row of f32 results.
TRD_SHARED uint32_t trd_result_pitch(uint32_t columns)
{
    return (columns + 15) / 16 * 64 + 32;
}

// An offset is a multiple of 16, and its other 60 bits are two coordinates below this.
#define TRD_OFFSET_HALF (1U << 30)

TRD_SHARED trd_queries trd_view_of(trd_cache cache)
{
    trd_queries view = {cache.address, cache.outer_stride, cache.token_stride, cache.head_stride};
    return view;
}

TRD_BLOCK(trd_hopper_params)
{
    trd_attention_params call;
    uint32_t band;         // KV heads that are worked on together; it divides their count
    uint32_t box_shift;    // a box of keys or values holds 1 << box_shift tokens
    uint32_t crew_queries; // in a box of queries or results
};

// A box is this many columns of a head: the 128 bytes that a swizzle spans.
#define TRD_BOX_COLUMNS 64
#define TRD_HOPPER_SHARED_BYTES (225 * 1024)

#endif
