// A group's histogram, with a thread for each bin. Weights are 64-bit integers, so their sums do
// not depend on the order in which threads add them. Laid end to end, the bins make a line on which
// a position can be found.
//
// Use it in rounds of `add`, one `close` and at most one `find`. All of the group's threads must
// call the last two together.
#pragma once

#include "kernels/cuda/kernel.cuh"
#include "kernels/sample/params.h"

struct Bin {
    uint64_t weight;
    uint64_t position; // within it
    uint32_t index;
};

// Shared memory has no 64-bit addition of its own.
__shared__ uint32_t low_words[TRD_BINS], high_words[TRD_BINS];
__shared__ uint64_t warp_weights[TRD_BINS / WARP];
__shared__ Bin found_bin;

// The sum of the values of this lane and those before it.
INLINE uint64_t running_sum(uint64_t value)
{
#pragma unroll
    for (uint32_t apart = 1; apart < WARP; apart *= 2) {
        uint64_t before = __shfl_up_sync(ALL_LANES, value, apart);
        value += threadIdx.x % WARP >= apart ? before : 0;
    }
    return value;
}

struct Bins {
    uint64_t own_weight, own_start, total; // as of the last `close`

    // Needs a barrier before the first round. Each round then leaves the bins empty.
    INLINE void empty()
    {
        low_words[threadIdx.x] = high_words[threadIdx.x] = 0;
    }

    INLINE void add(uint32_t bin, uint64_t weight)
    {
        uint32_t low = uint32_t(weight), high = weight >> 32;
        high += atomicAdd(&low_words[bin], low) > ~low;
        if (high)
            atomicAdd(&high_words[bin], high);
    }

    // Returns the weight of all the bins.
    INLINE uint64_t close()
    {
        uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
        __syncthreads(); // all has been added
        own_weight = uint64_t(high_words[threadIdx.x]) << 32 | low_words[threadIdx.x];
        empty();
        uint64_t through = running_sum(own_weight);
        if (lane == WARP - 1)
            warp_weights[warp] = through;
        __syncthreads(); // those sums are written, and the bins are empty
        uint64_t warps_through = running_sum(warp_weights[lane]);
        own_start =
            __shfl_sync(ALL_LANES, warps_through, warp) - warp_weights[warp] + through - own_weight;
        return total = __shfl_sync(ALL_LANES, warps_through, WARP - 1);
    }

    // The bin that holds `position`, or the last with any weight if that is past the end. There
    // must be one.
    INLINE Bin find(uint64_t position) const
    {
        position = min(position, total - 1);
        if (position >= own_start && position - own_start < own_weight)
            found_bin = {own_weight, position - own_start, threadIdx.x};
        __syncthreads(); // it is written
        return found_bin;
    }
};
