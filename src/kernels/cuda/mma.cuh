// A warp's matrix instructions, on sm_80 and later. With g = lane / 4 and t = lane % 4, a lane has
// two neighbours in each word or pair of sums:
//
//     a, 16 x 16     rows g, g + 8, g, g + 8 at columns 2t, 2t, 2t + 8, 2t + 8
//     b, 16 x 8      column g at rows 2t and 2t + 8
//     sums, 16 x 8   rows g and g + 8 at column 2t
#pragma once

#include "kernels/cuda/kernel.cuh"

// sums += a b, where `type` is the late value that names the operands' type.
template <uint32_t ID> INLINE void multiply_add(float (&sums)[4], uint4 a, uint2 b, Late<ID>)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.TRD_TYPE_%10.TRD_TYPE_%10.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "n"(ID));
}

// Four 8 x 8 matrices from shared memory, one to a word. Lane l gives the address of the 16 bytes
// of row l % 8 of matrix l / 8, and gets row g at column 2t, or with `TRANSPOSED` column g at row
// 2t.
template <bool TRANSPOSED = false> INLINE uint4 load_matrices(uint32_t address)
{
    uint4 words;
    if (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "r"(address)
                     : "memory");
    return words;
}
