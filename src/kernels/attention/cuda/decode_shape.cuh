// What all the parts of decode.cu go by.
#pragma once

#include "kernels/attention/cuda/batch.cuh"
#include "kernels/attention/cuda/decode_room.h"

INLINE uint32_t lane()
{
    return threadIdx.x % WARP;
}

INLINE trd_room room()
{
    return trd_room_for(tile_m, tile_threads / WARP, width, value_width, kv_type);
}

// The top and the total of a row that a warp has left.
INLINE float2 &totals_of(char *row)
{
    return *reinterpret_cast<float2 *>(row + room().row - 16);
}

INLINE bool is_split()
{
    return layout_kind == TRD_LAYOUT_SPLIT;
}

// Whether keys and values are FP8.
INLINE bool in_bytes()
{
    return kv_type >= TRD_E4M3;
}

INLINE uint32_t bytes_of(uint32_t entries)
{
    return entries << !in_bytes();
}

// A read that may come before wait_for_earlier: it leaves nothing in L1 that could go stale.
INLINE int32_t load_fresh(uint64_t address, uint32_t index)
{
    int32_t value;
    asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];"
                 : "=r"(value)
                 : "l"(element(address, TRD_I32, index))
                 : "memory");
    return value;
}
