// result = function(a, b) in f32. A group owns TILE_M rows by TILE_N columns, and each row is
// shared by LANES threads that take a quad at a time.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/elementwise/params.h"
#include "kernels/glsl/activations.glsl"
#include "kernels/glsl/bits.glsl"
#include "kernels/glsl/divide.glsl"
#include "kernels/glsl/rows.glsl"

STORED_PARAMS(trd_elementwise_params);
#define p stored.block

const uint LANES = THREADS / TILE_M;
const uint STEPS = TILE_N / (4 * LANES);

vec4 apply(vec4 a, vec4 b)
{
    switch (function) {
    case TRD_FUNCTION_ADD: return a + b;
    case TRD_FUNCTION_MUL: return a * b;
    case TRD_FUNCTION_SCALE: return a * p.scale;
    case TRD_FUNCTION_UNSCALE: return divide(a, p.scale, out_type);
    case TRD_FUNCTION_SILU: return activate(a, TRD_ACTIVATION_SILU);
    case TRD_FUNCTION_GELU: return activate(a, TRD_ACTIVATION_GELU);
    case TRD_FUNCTION_GELU_TANH: return activate(a, TRD_ACTIVATION_GELU_TANH);
    case TRD_FUNCTION_SILU_MUL: return activate(a, TRD_ACTIVATION_SILU) * b;
    default: return a;
    }
}

void main()
{
    uint across = ceil_div(p.space.width, TILE_N);
    uint row = group_index() / across * TILE_M + thread_index() / LANES;
    uint first = group_index() % across * TILE_N + thread_index() % LANES * 4;
    if (row >= p.space.count)
        return;
    Row a = row_at(p.a, p.space, row, a_type), b = row_at(p.b, p.space, row, b_type);
    Row result = row_at(p.result, p.space, row, out_type);

    if (function == TRD_FUNCTION_COPY && a_type == out_type) {
        for (uint i = 0; i < STEPS && first + 4 * LANES * i < result.width; i++)
            store_bits(result, first + 4 * LANES * i, load_bits(a, first + 4 * LANES * i));
        return;
    }
    vec4 values[STEPS]; // all are loaded before any is stored, so that the loads overlap
    [[unroll]] for (uint i = 0; i < STEPS; i++) {
        uint column = first + 4 * LANES * i;
        if (column < result.width)
            values[i] = apply(load(a, column), b_type != TRD_NONE ? load(b, column) : vec4(0));
    }
    [[unroll]] for (uint i = 0; i < STEPS; i++)
        if (first + 4 * LANES * i < result.width)
            store(result, first + 4 * LANES * i, values[i]);
}
