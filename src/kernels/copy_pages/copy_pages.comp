// to[pairs[i, 1]] = from[pairs[i, 0]]. A group owns TILE_N bytes of one pair, and its threads take
// 16 of them at a time if the pages are aligned for that, and else one.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/copy_pages/params.h"

PUSHED_PARAMS(trd_copy_pages_params);

const bool WIDE = (EXPECTS & TRD_WIDE_PAGES) != 0;
const uint UNIT = WIDE ? 16 : 1;
const uint STEPS = TILE_N / (UNIT * THREADS);

void copy(uint64_t to, uint64_t from, uint bytes)
{
    uvec4 units[STEPS]; // all are loaded before any is stored, so that the loads overlap
    [[unroll]] for (uint i = 0; i < STEPS; i++) {
        uint at = (i * THREADS + thread_index()) * UNIT;
        if (at < bytes)
            units[i] = WIDE ? Word4(from + at).bits : uvec4(uint(Byte(from + at).bits));
    }
    [[unroll]] for (uint i = 0; i < STEPS; i++) {
        uint at = (i * THREADS + thread_index()) * UNIT;
        if (at < bytes && WIDE)
            Word4(to + at).bits = units[i];
        else if (at < bytes)
            Byte(to + at).bits = uint8_t(units[i].x);
    }
}

void main()
{
    uint across = uint((p.page_bytes + TILE_N - 1) / TILE_N);
    uint pair = group_index() / across;
    uint64_t source = load_index(p.pairs, pair_type, 2 * pair);
    uint64_t target = load_index(p.pairs, pair_type, 2 * pair + 1);
    if (source >= p.from.count || target >= p.to.count)
        return;
    uint64_t first = uint64_t(group_index() % across) * TILE_N;
    copy(p.to.address + p.to.stride * target + first,
         p.from.address + p.from.stride * source + first,
         uint(min(p.page_bytes - first, uint64_t(TILE_N))));
}
