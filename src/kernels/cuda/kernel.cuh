// What every CUDA kernel opens with: its tile, facts about the device, and its place in the order
// of kernels. A file has one kernel, which takes its parameter block by value:
//
//     KERNEL(256) norm(PARAMS(trd_norm_params) p)
//
// A grid is never cut into slices, so a group's index is blockIdx.x.
#pragma once

#include "kernels/blocks.h"

// The arguments are those of __launch_bounds__.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define PARAMS(type) const __grid_constant__ type

// Ids below 12 are the operator's. See trd_tile and trd_kernel.
TRD_LATE(12, tile_m);
TRD_LATE(13, tile_n);
TRD_LATE(14, tile_k);
TRD_LATE(15, tile_threads);
TRD_LATE(16, expects);
TRD_LATE(17, has_sm90);

// Opens a line of PTX that needs sm_90. Without TRD_HAS_SM90, the driver makes it a comment.
#define SM90 "TRD_SM90 "

// A loop that is unrolled, as it must be to index an array of registers.
#define EACH(i, count) _Pragma("unroll") for (uint32_t i = 0; i < (count); i++)

constexpr uint32_t WARP = 32, ALL_LANES = 0xFFFFFFFF;

// With TRD_HAS_SM90, a kernel may start while those before it still run. Until it has called this,
// it must write nothing, and can trust what it reads only of trd_weights. Every kernel must call
// it, even one with no work: that is how those after it know that those before it are done. A load
// that the compiler takes for constant (__ldg, or through a const __restrict__ pointer) can be
// moved above it.
INLINE void wait_for_earlier()
{
    asm volatile(SM90 "griddepcontrol.wait;" ::: "memory");
}

// Once every group has called this or ended, the next kernel may start and go as far as its wait.
INLINE void let_next_start()
{
    asm volatile(SM90 "griddepcontrol.launch_dependents;");
}

// Both, for a kernel that has nothing to fetch ahead.
INLINE void take_turn()
{
    let_next_start();
    wait_for_earlier();
}

// By way of a shuffle, from which ptxas learns that the whole warp takes a branch on it together.
INLINE uint32_t warp_index()
{
    return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);
}

INLINE bool expects_quads()
{
    return expects & TRD_QUADS;
}

__host__ INLINE constexpr uint32_t ceil_div(uint32_t value, uint32_t divisor)
{
    return (value + divisor - 1) / divisor;
}

// How many tiles cover `columns`.
INLINE uint32_t tiles_across(uint32_t columns)
{
    return quotient(columns + tile_n - 1, tile_n);
}

// What is at an address in device memory.
template <class T> INLINE T &at(uint64_t address)
{
    asm("" : "+l"(address)); // nvcc 13.0 can hang if it sees where the address comes from
    return *static_cast<T *>(__cvta_global_to_generic(address));
}

// The variant's `shared_bytes`, aligned as the widest swizzle needs if there is no static array.
template <class T = char> INLINE T *dynamic_shared()
{
    extern __shared__ __align__(1024) char bytes[];
    return reinterpret_cast<T *>(bytes);
}

// A pointer into shared memory, as PTX instructions take it.
INLINE uint32_t shared_address(const void *pointer)
{
    return uint32_t(__cvta_generic_to_shared(pointer));
}
