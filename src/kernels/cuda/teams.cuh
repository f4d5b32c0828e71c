// Sums and maxima over a team: `lanes` neighbouring threads, a power of two. Every lane gets the
// same bits. The whole warp must call these together, and with more than 32 lanes the whole group.
#pragma once

#include "kernels/cuda/kernel.cuh"

// A thread's team, and its place in that.
struct Team {
    uint32_t lanes, index, lane;

    INLINE explicit Team(uint32_t size)
        : lanes(size), index(quotient(threadIdx.x, size)), lane(modulo(threadIdx.x, size))
    {
    }
};

// With a team for each of the tile's rows.
INLINE Team team_of_row()
{
    return Team(quotient(tile_threads, tile_m));
}

template <class Join> INLINE float team_reduce(float value, uint32_t lanes, Join join)
{
#pragma unroll
    for (uint32_t apart = 1; apart < WARP; apart *= 2)
        if (apart < lanes)
            value = join(value, __shfl_xor_sync(ALL_LANES, value, apart));
    if (lanes <= WARP)
        return value;

    __shared__ float parts[WARP];
    uint32_t warps = lanes / WARP;
    if (threadIdx.x % WARP == 0)
        parts[threadIdx.x / WARP] = value;
    __syncthreads(); // the parts are written
    value = parts[quotient(threadIdx.x, lanes) * warps + modulo(threadIdx.x, warps)];
    __syncthreads(); // and read, so the next call may write
#pragma unroll
    for (uint32_t apart = 1; apart < WARP; apart *= 2)
        if (apart < warps)
            value = join(value, __shfl_xor_sync(ALL_LANES, value, apart));
    return value;
}

INLINE float team_sum(float value, uint32_t lanes = WARP)
{
    return team_reduce(value, lanes, [](float a, float b) { return a + b; });
}

INLINE float team_max(float value, uint32_t lanes = WARP)
{
    return team_reduce(value, lanes, [](float a, float b) { return fmaxf(a, b); });
}
