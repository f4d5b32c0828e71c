// Merges the partial results of a call. A group owns TILE_M rows of the result, and each of LANES
// threads takes every LANES-th quad of one. A group with a single row has several such teams, which
// share out the parts, since each load is a wait that nothing else hides.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/attention/params.h"

STORED_PARAMS(trd_combine_params);
#define p stored.block.call
#define shown stored.block

#include "kernels/attention/batch.glsl"
#include "kernels/merge/parts.glsl"

const uint LANES = 32, TEAMS = THREADS / TILE_M / LANES;
shared Part team_parts[THREADS];

#define team_index() (thread_index() / LANES % TEAMS)

trd_combination c;

void show_partition(uint part, uint column, vec4 results, vec2 totals)
{
    uint64_t address = trd_query_address(shown.results, c.sequence, part, c.head);
    store(dense_row(address, value_width, out_type, false), column, results);
    if (column == 0) {
        store_one(trd_query_address(shown.tops, c.sequence, part, c.head), TRD_F32, totals.x);
        store_one(trd_query_address(shown.totals, c.sequence, part, c.head), TRD_F32, totals.y);
    }
}

Part join_my_parts(uint column)
{
    Part whole = NO_PART;
    for (uint i = team_index(); i < c.parts; i += TEAMS) {
        uint64_t row = trd_partial_address(p.partials, c.partial + i * c.partial_step, value_width);
        vec4 results = uintBitsToFloat(Constant4(element(row, TRD_F32, column)).bits);
        vec2 totals = uintBitsToFloat(Constant2(row + trd_totals_offset(value_width)).bits);
        whole = joined(whole, part_of(results, totals.x, totals.y));
        if (p.batch.partitions != 0)
            show_partition(i, column, results, totals);
    }
    return whole;
}

// The first team gets the whole.
Part join_teams(Part mine)
{
    team_parts[thread_index()] = mine;
    barrier(); // every team's part is written
    [[unroll]] for (uint team = 1; team < TEAMS; team++)
        mine = joined(mine, team_parts[thread_index() % LANES + team * LANES]);
    barrier(); // and read
    return mine;
}

void main()
{
    c = trd_find_combination(known_batch(), group_index() * TILE_M + thread_index() / LANES / TEAMS);
    if (!c.wanted)
        return;
    uint64_t address = trd_query_address(p.result, c.sequence, c.token, c.head);
    for (uint first = 0; first < value_width; first += 4 * LANES) {
        uint column = first + thread_index() % LANES * 4;
        Part whole = column < value_width ? join_my_parts(column) : NO_PART;
        if (TEAMS > 1)
            whole = join_teams(whole);
        if (team_index() != 0 || column >= value_width)
            continue;
        store(dense_row(address, value_width, out_type, QUADS), column, results_of(whole));
        if (with_lse != 0 && column == 0)
            store_one(trd_query_address(p.lse, c.sequence, c.token, c.head), TRD_F32, lse_of(whole));
    }
}
