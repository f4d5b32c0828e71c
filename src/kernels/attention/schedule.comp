// Gives each sequence parts in proportion to its length, and writes its trd_share. There is one
// group, and each thread takes a run of sequences.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/attention/params.h"

PUSHED_PARAMS(trd_batch);

// Sequences are uneven only if they have one of these two.
#define trd_int_at(address, index, otherwise)                                                      \
    load_optional_int(address, index, otherwise, p.q_starts != 0 ? p.q_starts : p.kv_lengths)
#include "kernels/attention/work.h"
#include "kernels/attention/shares.glsl"

shared uint64_t sums[THREADS];

// The sum of the first `threads` threads' values, up to and with this thread's. It is left in
// `sums`.
uint64_t running_sum(uint64_t value, uint threads)
{
    uint me = thread_index();
    barrier(); // the last sums have been read
    sums[me] = value;
    barrier();
    for (uint apart = 1; apart < threads; apart *= 2) {
        value += me >= apart ? sums[me - apart] : 0;
        barrier();
        sums[me] = value;
        barrier();
    }
    return value;
}

void main()
{
    uint run = (p.sequences + THREADS - 1) / THREADS, threads = min(p.sequences, THREADS);
    uint begin = thread_index() * run, end = min(begin + run, p.sequences);
    uint64_t steps = 0;
    for (uint i = begin; i < end; i++) {
        trd_sequence s = trd_sequence_at(p, i);
        steps += uint64_t(trd_tiles_of(p, s.queries)) * trd_steps_in(p, s);
    }
    running_sum(steps, threads);
    uint part_steps = trd_part_steps(p, sums[threads - 1]);

    uvec2 mine = uvec2(0);
    for (uint i = begin; i < end; i++) {
        trd_sequence s = trd_sequence_at(p, i);
        mine += slots_for(trd_tiles_of(p, s.queries), trd_parts_for(p, s, part_steps));
    }
    uvec2 before = unpackUint2x32(running_sum(join_words(mine), threads)) - mine;

    for (uint i = begin; i < end; i++) {
        trd_sequence s = trd_sequence_at(p, i);
        uvec3 share = uvec3(before, trd_parts_for(p, s, part_steps));
        store_share(p, i, share);
        before += slots_for(trd_tiles_of(p, s.queries), share.z);
    }
}
