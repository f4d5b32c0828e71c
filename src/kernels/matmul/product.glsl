// What the kernels of a product share: where a group's tile lies, and the epilogue.
#include "kernels/glsl/activations.glsl"
#include "kernels/matmul/params.h"

PUSHED_PARAMS(trd_matmul_params);

// A tile has TILE_N lines of weights. They are rows of W, or in a gated product rows of W and then
// the same rows of U.
const uint TILE_OUTPUTS = gated != 0 ? TILE_N / 2 : TILE_N;

// Groups that run together should share rows of x and of W, so that the cache serves most loads. So
// the order goes down a band of this many tiles before it moves across.
#ifndef BAND
#define BAND 8
#endif

// The first row and the first output of the group's tile.
uvec2 tile_corner()
{
    uint down = ceil_div(p.rows, TILE_M), across = ceil_div(p.outputs, TILE_OUTPUTS);
    uint top = group_index() / (BAND * across) * BAND, within = group_index() % (BAND * across);
    uint height = min(BAND, down - top);
    return uvec2((top + within % height) * TILE_M, within / height * TILE_OUTPUTS);
}

// Past the edge, these two give the last row: its products are computed and never stored.
uint64_t x_address(uint row)
{
    return element(p.x, x_type, uint64_t(min(row, p.rows - 1)) * p.x_stride);
}

uint64_t line_address(uint first_output, uint line)
{
    uint row = min(first_output + line % TILE_OUTPUTS, p.outputs - 1);
    return element(line < TILE_OUTPUTS ? p.w.address : p.up, w_type, uint64_t(row) * p.w.stride);
}

Row x_row(uint row)
{
    return Row(x_address(row), uint64_t(p.x_step) * size_of(x_type), p.inputs, x_type, QUADS);
}

Row line_row(uint first_output, uint line)
{
    return Row(line_address(first_output, line), uint64_t(p.w.step) * size_of(w_type), p.inputs,
               w_type, QUADS);
}

Row output_row(uint64_t address, uint stride, uint step, uint row, uint type)
{
    return Row(element(address, type, uint64_t(row) * stride), uint64_t(step) * size_of(type),
               p.outputs, type, (EXPECTS & TRD_OUT_ALIGNED) != 0 || p.out_quads != 0);
}

// Stores the results for four outputs from `first` on, if they are in the matrix. `ups` are the
// sums with U.
void finish(uint row, uint first, vec4 sums, vec4 ups)
{
    if (row >= p.rows || first >= p.outputs)
        return;
    if (scaled != 0) {
        float scale = load_one(element(p.row_scales, TRD_F32, row), TRD_F32);
        sums *= scale;
        ups *= scale;
    }
    if (bias_type != TRD_NONE)
        sums += load(output_row(p.bias, 0, 1, 0, bias_type), first);
    sums = activate(sums, activation);
    if (gated != 0)
        sums *= ups;
    if (residual_type != TRD_NONE)
        sums += load(output_row(p.residual, p.residual_stride, p.residual_step, row, residual_type),
                     first);
    store(output_row(p.result, p.result_stride, p.result_step, row, out_type), first, sums);
}
