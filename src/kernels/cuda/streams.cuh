// Reading what is read only once, such as a step's weights. It is the first to leave the L2 cache,
// which so keeps the activations and the kernels' own code.
#pragma once

#include "kernels/cuda/copies.cuh"

INLINE uint64_t leaves_first()
{
    uint64_t policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    return policy;
}

// 16 aligned bytes.
INLINE uint4 load_once(uint64_t address)
{
    uint4 bits;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "l"(address), "l"(leaves_first()));
    return bits;
}

// As copy_async, to `further` bytes past `to`. Where ptxas 13.0 finds a part of that address that
// the warp shares, it makes an illegal instruction of this. The `min` changes nothing, and hides
// it.
INLINE void copy_once(uint32_t to, uint32_t further, uint64_t from, bool wanted)
{
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(
                     min(to, ~threadIdx.x) + further),
                 "l"(from), "r"(wanted ? 16 : 0), "l"(leaves_first())
                 : "memory");
}
