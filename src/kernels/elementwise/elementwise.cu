// result = function(a, b) in f32. A group owns tile_m rows by tile_n columns, and each row is
// shared by a team of threads that take up to four quads each.
#include "kernels/cuda/activations.cuh"
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/elementwise/params.h"

constexpr uint32_t STEPS = 4;

INLINE Quad apply(Quad a, Quad b, float scale)
{
    uint32_t kind = function == TRD_FUNCTION_GELU        ? TRD_ACTIVATION_GELU
                    : function == TRD_FUNCTION_GELU_TANH ? TRD_ACTIVATION_GELU_TANH
                                                         : TRD_ACTIVATION_NONE;
    bool gates = function == TRD_FUNCTION_SILU_MUL;
    a = activate(a, gates || function == TRD_FUNCTION_SILU ? TRD_ACTIVATION_SILU : kind);
    if (function == TRD_FUNCTION_ADD)
        return a + b;
    if (function == TRD_FUNCTION_UNSCALE)
        return a / scale;
    return gates || function == TRD_FUNCTION_MUL ? a * b
           : function == TRD_FUNCTION_SCALE      ? a * scale
                                                 : a;
}

KERNEL(256) elementwise(PARAMS(trd_elementwise_params) p)
{
    take_turn();
    auto [lanes, team, lane] = team_of_row();
    uint32_t across = tiles_across(p.space.width);
    uint32_t row = blockIdx.x / across * tile_m + team;
    uint32_t left = blockIdx.x % across * tile_n, end = min(left + tile_n, p.space.width);
    uint32_t first = left + lane * 4;
    if (row >= p.space.count)
        return;
    Row a = row_at(p.a, p.space, row, a_type), b = row_at(p.b, p.space, row, b_type);
    Row result = row_at(p.result, p.space, row, out_type);

    uint4 as[STEPS] = {}, bs[STEPS] = {}; // all are loaded before any is stored, to overlap
#pragma unroll
    for (uint32_t i = 0, column = first; i < STEPS; i++, column += 4 * lanes) {
        if (column < end)
            as[i] = a.load_bits(column);
        if (column < end && b_type != TRD_NONE)
            bs[i] = b.load_bits(column);
    }
#pragma unroll
    for (uint32_t i = 0, column = first; i < STEPS; i++, column += 4 * lanes) {
        if (function != TRD_FUNCTION_COPY || a_type != out_type)
            as[i] = to_bits(apply(from_bits(as[i], a_type), from_bits(bs[i], b_type), p.scale),
                            out_type);
        if (column < end)
            result.store_bits(column, as[i]);
    }
}
