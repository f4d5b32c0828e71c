// Gives each sequence parts in proportion to its length, and writes its trd_share. There is one
// group, and each thread takes a run of sequences.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/attention/params.h"

PUSHED_PARAMS(trd_batch);

#define trd_int_at(address, index, otherwise)                                                      \
    load_optional_int(address, index, otherwise, p.schedule)
#include "kernels/attention/work.h"

shared uint64_t steps_in_run[THREADS];
shared uvec2 slots_in_run[THREADS];

// All of a sequence's slots, and those of them that are partial.
uvec2 slots_for(trd_sequence s, uint parts)
{
    return trd_tiles_of(p, s.queries) * uvec2(parts, parts > 1 ? parts : 0);
}

void main()
{
    uint run = ceil_div(p.sequences, THREADS), runs = ceil_div(p.sequences, run);
    uint begin = thread_index() * run, end = min(begin + run, p.sequences);
    uint64_t steps = 0;
    for (uint i = begin; i < end; i++) {
        trd_sequence s = trd_sequence_at(p, i);
        steps += uint64_t(trd_tiles_of(p, s.queries)) * trd_steps_in(p, s);
    }
    steps_in_run[thread_index()] = steps;
    barrier();
    steps = 0;
    for (uint i = 0; i < runs; i++)
        steps += steps_in_run[i];
    uint part_steps = trd_part_steps(p, steps);

    uvec2 slots = uvec2(0);
    for (uint i = begin; i < end; i++) {
        trd_sequence s = trd_sequence_at(p, i);
        slots += slots_for(s, trd_parts_for(p, s, part_steps));
    }
    slots_in_run[thread_index()] = slots;
    barrier();
    slots = uvec2(0);
    for (uint i = 0; i < min(thread_index(), runs); i++)
        slots += slots_in_run[i];

    for (uint i = begin; i < end; i++) {
        trd_sequence s = trd_sequence_at(p, i);
        uvec3 share = uvec3(slots, trd_parts_for(p, s, part_steps));
        [[unroll]] for (uint field = 0; field < TRD_SHARE_INTS; field++)
            Word(element(p.schedule, TRD_I32, TRD_SHARE_INTS * i + field)).bits = share[field];
        slots += slots_for(s, share.z);
    }
}
