// What the two ways to make a schedule share.
#pragma once

#include "kernels/attention/cuda/batch.cuh"

// The sum over the warp's lanes up to and with this one.
INLINE uint64_t running_sum(uint64_t value)
{
#pragma unroll
    for (uint32_t apart = 1; apart < WARP; apart *= 2) {
        uint64_t earlier = __shfl_up_sync(ALL_LANES, value, apart);
        value += threadIdx.x % WARP >= apart ? earlier : 0;
    }
    return value;
}

// All of a sequence's slots in the low word, and those of them that are partial in the high one.
INLINE uint64_t slots_for(uint32_t tiles, uint32_t parts)
{
    uint64_t slots = tiles * parts;
    return parts > 1 ? slots << 32 | slots : slots;
}

INLINE trd_share share_of(uint64_t earlier_slots, uint32_t parts)
{
    return {uint32_t(earlier_slots), uint32_t(earlier_slots >> 32), parts};
}

INLINE void store_share(const trd_batch &batch, uint32_t sequence, trd_share share)
{
    at<trd_share>(batch.schedule + sequence * sizeof share) = share;
}
