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

Row first_part;
uint64_t first_lse;

Part part_at(uint part, uint column)
{
    Row row = first_part;
    row.address += p.part_stride * part;
    return Part(load(row, column), load_one(first_lse + p.part_lse_stride * part, TRD_F32), 1);
}

void main()
{
    uint row = group_index() * TILE_M + thread_index() / LANES;
    if (row >= p.space.count)
        return;
    first_part = row_at(p.parts, p.space, row, parts_type);
    first_lse = row_at(p.part_lse, p.space, row, TRD_F32).address;
    for (uint column = thread_index() % LANES * 4; column < p.space.width; column += 4 * LANES) {
        Part whole = merge_parts(p.count, column);
        store(row_at(p.result, p.space, row, out_type), column, whole.quad);
        if (with_lse != 0 && column == 0)
            store_one(row_at(p.lse, p.space, row, TRD_F32).address, TRD_F32, lse_of(whole));
    }
}
