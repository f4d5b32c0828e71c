// What the kernels of a product share: where a group's tile lies, and the epilogue.
#include "kernels/glsl/activations.glsl"
#include "kernels/matmul/params.h"

PUSHED_PARAMS(trd_matmul_params);

const uint CODING = w_coding, BOOKS = gated != 0 ? 2 : 1;
const bool EXACT = false;
#define packed_matrix p.w
#define packed_outputs p.outputs
#define packed_inputs p.inputs
#include "kernels/glsl/packed.glsl"

const bool NORMED = x_form == TRD_X_NORMED;

// A tile has TILE_N lines of weights. They are rows of W, or in a gated product rows of W and then
// the same rows of U.
const uint TILE_OUTPUTS = gated != 0 ? TILE_N / 2 : TILE_N;

// Groups that run together should share rows of x and of W, so that the cache serves most loads. So
// the order goes down a band of this many tiles before it moves across.
const uint BAND = 8;

// The first row and the first output of the group's tile.
uvec2 tile_corner()
{
    if (p.rows <= TILE_M) // spares a brief kernel the divisions
        return uvec2(0, group_index() * TILE_OUTPUTS);
    uint down = ceil_div(p.rows, TILE_M), across = ceil_div(p.outputs, TILE_OUTPUTS);
    uint top = group_index() / (BAND * across) * BAND, within = group_index() % (BAND * across);
    uint height = min(BAND, down - top);
    return uvec2((top + within % height) * TILE_M, within / height * TILE_OUTPUTS);
}

uint padded_inputs()
{
    return ceil_div(p.inputs, TRD_PADDED_INPUTS) * TRD_PADDED_INPUTS;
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

PackedRow packed_line(uint first_output, uint line)
{
    bool is_up = gated != 0 && line >= TILE_OUTPUTS;
    return PackedRow(is_up ? p.up : p.w.address,
                     min(first_output + line % TILE_OUTPUTS, p.outputs - 1), is_up ? 1 : 0);
}

Row x_row(uint row)
{
    return Row(x_address(row), uint64_t(p.x_step) * size_of(x_type), p.inputs, x_type, QUADS);
}

Row norm_weights()
{
    return dense_row(p.x_factors, p.inputs, TRD_F32, QUADS);
}

// What the sums of a row of x are multiplied by, given the sum of its squares.
float norm_factor(float squares)
{
    return inversesqrt(squares / max(p.inputs, 1) + p.epsilon);
}

Row line_row(uint first_output, uint line)
{
    return Row(line_address(first_output, line), uint64_t(p.w.step) * size_of(w_type), p.inputs,
               w_type, QUADS);
}

Row output_row(uint64_t address, uint stride, uint step, uint row, uint type)
{
    return Row(element(address, type, uint64_t(row) * stride), uint64_t(step) * size_of(type),
               p.outputs, type,
               (EXPECTS & TRD_OUT_ALIGNED) != 0 || (p.flags & TRD_OUT_ALIGNED) != 0);
}

struct Addends {
    vec4 bias, residual;
};

// What is added to four outputs from `first` on. It takes no branch, so that a kernel can have many
// of these loads under way at once.
Addends addends_at(uint row, uint first)
{
    row = min(row, p.rows - 1);
    first = min(first, (p.outputs - 1) / 4 * 4);
    Addends addends = Addends(vec4(0), vec4(0));
    if (bias_type != TRD_NONE)
        addends.bias = load(output_row(p.bias, 0, 1, 0, bias_type), first);
    if (residual_type != TRD_NONE)
        addends.residual = load(
            output_row(p.residual, p.residual_stride, p.residual_step, row, residual_type), first);
    return addends;
}

// Stores the results for those outputs, if they are in the matrix. `ups` are the sums with U.
void finish(uint row, uint first, vec4 sums, vec4 ups, Addends addends)
{
    if (x_form == TRD_X_SCALED) {
        float scale = load_one(element(p.x_factors, TRD_F32, min(row, p.rows - 1)), TRD_F32);
        sums *= scale;
        ups *= scale;
    }
    sums = activate(bias_type != TRD_NONE ? sums + addends.bias : sums, activation);
    if (gated != 0)
        sums *= ups;
    if (residual_type != TRD_NONE)
        sums += addends.residual;
    if (row < p.rows && first < p.outputs)
        store(output_row(p.result, p.result_stride, p.result_step, row, out_type), first, sums);
}

void finish(uint row, uint first, vec4 sums, vec4 ups)
{
    if (row < p.rows && first < p.outputs)
        finish(row, first, sums, ups, addends_at(row, first));
}
