// A thread takes every LANES-th quad of one of the group's rows.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/rows.glsl"
#include "kernels/merge/params.h"
#include "kernels/merge/parts.glsl"

STORED_PARAMS(trd_merge_params);
#define p stored.block

const uint LANES = THREADS / TILE_M;

void main()
{
    uint row = group_index() * TILE_M + thread_index() / LANES;
    if (row >= p.space.count)
        return;
    uint64_t first_lse = row_at(p.part_lse, p.space, row, TRD_F32).address;
    for (uint column = thread_index() % LANES * 4; column < p.space.width; column += 4 * LANES) {
        Row part = row_at(p.parts, p.space, row, parts_type);
        Part whole = NO_PART;
        for (uint i = 0; i < p.count; i++, part.address += p.part_stride) {
            float lse = load_one(first_lse + p.part_lse_stride * i, TRD_F32);
            whole = joined(whole, part_of(load(part, column), lse, 1));
        }
        store(row_at(p.result, p.space, row, out_type), column, results_of(whole));
        if (with_lse != 0 && column == 0)
            store_one(row_at(p.lse, p.space, row, TRD_F32).address, TRD_F32, lse_of(whole));
    }
}
