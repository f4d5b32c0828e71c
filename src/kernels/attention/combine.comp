// Merges the partial results of a call. A group owns TILE_M rows of the result, and a thread takes
// every LANES-th quad of one.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/attention/params.h"

STORED_PARAMS(trd_combine_params);
#define p stored.block.call
#define shown stored.block

#define trd_int_at(address, index, otherwise)                                                      \
    load_optional_int(address, index, otherwise, uint64_t(stored))
#include "kernels/attention/work.h"
#include "kernels/merge/parts.glsl"

const uint LANES = THREADS / TILE_M;

trd_combination c;

Part part_at(uint part, uint column)
{
    uint64_t row = trd_partial_address(p.partials, c.partial + part * c.partial_step, value_width);
    vec2 totals = uintBitsToFloat(Word2(row + trd_totals_offset(value_width)).bits);
    return Part(load_quad(element(row, TRD_F32, column), TRD_F32), totals.x, totals.y);
}

void show_partitions(uint column)
{
    for (uint i = 0; i < c.parts; i++) {
        Part part = part_at(i, column);
        uint64_t results = trd_query_address(shown.results, c.sequence, i, c.head);
        store(dense_row(results, value_width, out_type, false), column, part.quad);
        if (column == 0) {
            store_one(trd_query_address(shown.tops, c.sequence, i, c.head), TRD_F32, part.top);
            store_one(trd_query_address(shown.totals, c.sequence, i, c.head), TRD_F32, part.total);
        }
    }
}

void main()
{
    c = trd_find_combination(p.batch, group_index() * TILE_M + thread_index() / LANES);
    if (!c.wanted)
        return;
    uint64_t address = trd_query_address(p.result, c.sequence, c.token, c.head);
    for (uint column = thread_index() % LANES * 4; column < value_width; column += 4 * LANES) {
        Part whole = merge_parts(c.parts, column);
        store(dense_row(address, value_width, out_type, QUADS), column, whole.quad);
        if (with_lse != 0 && column == 0)
            store_one(trd_query_address(p.lse, c.sequence, c.token, c.head), TRD_F32, lse_of(whole));
        if (p.batch.partitions != 0)
            show_partitions(column);
    }
}
