// The partial results of a call, and merging them.
#include "kernels/merge/parts.glsl"

// A kernel that reads those of its own other groups defines this as their coherence. On
// the blocks themselves, glslang (16) would drop it.
#ifndef PARTIAL_MEMORY
#define PARTIAL_MEMORY
#endif
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Partial {
    PARTIAL_MEMORY vec4 quad;
};

layout(buffer_reference, std430, buffer_reference_align = 8) buffer Totals {
    PARTIAL_MEMORY vec2 pair;
};

// The parts of one row of the result: `count` partial rows, `step` apart.
struct Parts {
    uint first, step, count;
};

uint64_t part_address(Parts parts, uint part)
{
    return trd_partial_address(p.partials, parts.first + part * parts.step, value_width);
}

#define partial_results(address, column) Partial(element(address, TRD_F32, column)).quad
#define partial_totals(address) Totals((address) + trd_totals_offset(value_width)).pair

const uint PARTS_AT_ONCE = EMULATED != 0 ? 2 : 16; // since each load is a wait

Part join_some(Parts parts, uint first, uint column)
{
    vec4 results[PARTS_AT_ONCE];
    vec2 totals[PARTS_AT_ONCE];
    [[unroll]] for (uint i = 0; i < PARTS_AT_ONCE; i++) {
        uint64_t address = part_address(parts, min(first + i, parts.count - 1));
        results[i] = partial_results(address, column);
        totals[i] = partial_totals(address);
    }
    Part some = NO_PART;
    [[unroll]] for (uint i = 0; i < PARTS_AT_ONCE; i++)
        some.top = max(some.top, totals[i].x);
    [[unroll]] for (uint i = 0; i < PARTS_AT_ONCE; i++) {
        float weight =
            first + i < parts.count ? totals[i].y * exp(below(totals[i].x, some.top)) : 0;
        some.sums += weight * results[i];
        some.total += weight;
    }
    return some;
}

// Stores four columns of the row at `result`, and with the first of them its lse.
void merge_quad(Parts parts, uint column, uint64_t result, uint64_t lse)
{
    Part whole = NO_PART;
    if (parts.count > 0) // for lavapipe: see while_in_part
        for (uint first = 0; first < parts.count; first += PARTS_AT_ONCE)
            whole = joined(whole, join_some(parts, first, column));
    store(dense_row(result, value_width, out_type, QUADS), column, results_of(whole));
    if (with_lse != 0 && column == 0)
        store_one(lse, TRD_F32, lse_of(whole));
}
