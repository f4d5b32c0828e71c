// Gives each sequence parts in proportion to its length, and writes its trd_share. There is one
// group, and each thread takes a run of sequences.
#include "kernels/attention/cuda/batch.cuh"

constexpr uint32_t WARPS = 4;

struct Sums {
    uint64_t before, all; // of the earlier threads' values, and of everyone's
};

INLINE Sums add_up(uint64_t value)
{
    __shared__ uint64_t of_warps[WARPS];
    uint64_t sum = value;
#pragma unroll
    for (uint32_t apart = 1; apart < WARP; apart *= 2) {
        uint64_t earlier = __shfl_up_sync(ALL_LANES, sum, apart);
        sum += threadIdx.x % WARP >= apart ? earlier : 0;
    }
    if (threadIdx.x % WARP == WARP - 1)
        of_warps[threadIdx.x / WARP] = sum;
    __syncthreads(); // they are written
    Sums sums = {sum - value, 0};
#pragma unroll
    for (uint32_t warp = 0; warp < WARPS; warp++) {
        sums.before += warp < threadIdx.x / WARP ? of_warps[warp] : 0;
        sums.all += of_warps[warp];
    }
    __syncthreads(); // and read, so the next call may write
    return sums;
}

// All of a sequence's slots in the low word, and those of them that are partial in the high one.
INLINE uint64_t slots_for(const trd_batch &b, trd_sequence s, uint32_t parts)
{
    uint64_t slots = trd_tiles_of(b, s.queries) * parts;
    return parts > 1 ? slots << 32 | slots : slots;
}

KERNEL(WARPS *WARP) schedule(PARAMS(trd_batch) b)
{
    take_turn();
    uint32_t run = ceil_div(b.sequences, WARPS * WARP), begin = threadIdx.x * run;
    auto for_each_sequence = [&](auto function) {
#pragma unroll 1
        for (uint32_t i = begin; i < min(begin + run, b.sequences); i++)
            function(i, trd_sequence_at(b, i));
    };
    uint64_t steps = 0, slots = 0;
    for_each_sequence([&](uint32_t, trd_sequence s) {
        steps += uint64_t(trd_tiles_of(b, s.queries)) * trd_steps_in(b, s);
    });
    uint32_t part_steps = trd_part_steps(b, add_up(steps).all);
    for_each_sequence([&](uint32_t, trd_sequence s) {
        slots += slots_for(b, s, trd_parts_for(b, s, part_steps));
    });
    slots = add_up(slots).before;
    for_each_sequence([&](uint32_t i, trd_sequence s) {
        uint32_t parts = trd_parts_for(b, s, part_steps);
        at<trd_share>(b.schedule + i * sizeof(trd_share)) = {uint32_t(slots), uint32_t(slots >> 32),
                                                             parts};
        slots += slots_for(b, s, parts);
    });
}
