// Gives each sequence parts in proportion to its length, and writes its trd_share. There is one
// group, and each thread takes a run of sequences.
#include "kernels/attention/cuda/shares.cuh"

constexpr uint32_t WARPS = 4;

struct Sums {
    uint64_t before, all; // of the earlier threads' values, and of everyone's
};

INLINE Sums add_up(uint64_t value)
{
    __shared__ uint64_t of_warps[WARPS];
    uint64_t sum = running_sum(value);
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
        slots += slots_for(trd_tiles_of(b, s.queries), trd_parts_for(b, s, part_steps));
    });
    slots = add_up(slots).before;
    for_each_sequence([&](uint32_t i, trd_sequence s) {
        uint32_t parts = trd_parts_for(b, s, part_steps);
        store_share(b, i, share_of(slots, parts));
        slots += slots_for(trd_tiles_of(b, s.queries), parts);
    });
}
