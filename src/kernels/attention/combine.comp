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

#include "kernels/attention/batch.glsl"
#include "kernels/attention/partials.glsl"

const uint LANES = THREADS / TILE_M;

void show_partitions(trd_combination c, Parts parts, uint column)
{
    for (uint i = 0; i < parts.count; i++) {
        uint64_t part = part_address(parts, i);
        uint64_t results = trd_query_address(shown.results, c.sequence, i, c.head);
        store(dense_row(results, value_width, out_type, false), column,
              partial_results(part, column));
        if (column != 0)
            continue;
        vec2 totals = partial_totals(part);
        store_one(trd_query_address(shown.tops, c.sequence, i, c.head), TRD_F32, totals.x);
        store_one(trd_query_address(shown.totals, c.sequence, i, c.head), TRD_F32, totals.y);
    }
}

void main()
{
    uint row = group_index() * TILE_M + thread_index() / LANES;
    trd_combination c = trd_find_combination(known_batch(), row);
    if (!c.wanted)
        return;
    Parts parts = Parts(c.partial, c.partial_step, c.parts);
    for (uint column = thread_index() % LANES * 4; column < value_width; column += 4 * LANES) {
        merge_quad(parts, column, trd_query_address(p.result, c.sequence, c.token, c.head),
                   trd_query_address(p.lse, c.sequence, c.token, c.head));
        if (p.batch.partitions != 0 && parts.count > 0)
            show_partitions(c, parts, column);
    }
}
