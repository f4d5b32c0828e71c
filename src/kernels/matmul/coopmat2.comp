// A product on NV's workgroup matrices, for operands that need no converting. The group holds its
// whole tile of sums as one matrix, or in a gated product as one for W and one for U.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/tensors.glsl"
#include "kernels/matmul/product.glsl"

#define Tile GroupOf(float, TILE_M, TILE_OUTPUTS)
#define NarrowTile GroupOf(operand, TILE_M, TILE_OUTPUTS)

// The driver overlaps loads with products only within straight code, so this many steps are unrolled.
#ifndef UNROLL
#define UNROLL 8
#endif

Tile sums, ups;
Operands x, w, up;

#define STEP(x_tensor, w_tensor, first)                                                            \
    {                                                                                              \
        GroupLeft(TILE_M, TILE_K) left;                                                            \
        GroupRight(TILE_K, TILE_OUTPUTS) right;                                                    \
        coopMatLoadTensorNV(left, x.at, 0, sliceTensorLayoutNV(x_tensor, 0, TILE_M, first, TILE_K)); \
        coopMatLoadTensorNV(right, w.at, 0,                                                        \
                            sliceTensorLayoutNV(w_tensor, 0, TILE_OUTPUTS, first, TILE_K), TRANSPOSED); \
        sums = coopMatMulAdd(left, right, sums);                                                   \
        if (gated != 0) {                                                                          \
            coopMatLoadTensorNV(right, up.at, 0,                                                   \
                                sliceTensorLayoutNV(w_tensor, 0, TILE_OUTPUTS, first, TILE_K), TRANSPOSED); \
            ups = coopMatMulAdd(left, right, ups);                                                 \
        }                                                                                          \
    }

void multiply_whole(uint inputs)
{
    Unbounded x_tensor = unbounded(TILE_M, inputs, p.x_stride, OPERAND_TYPE);
    Unbounded w_tensor = unbounded(TILE_OUTPUTS, inputs, p.w.stride, OPERAND_TYPE);
    uint first = 0;
    [[dont_unroll]] for (uint left_over = inputs / (UNROLL * TILE_K); left_over > 0; left_over--)
        [[unroll]] for (uint i = 0; i < UNROLL; i++, first += TILE_K)
            STEP(x_tensor, w_tensor, first)
    [[dont_unroll]] for (; first < inputs; first += TILE_K)
        STEP(x_tensor, w_tensor, first)
}

void multiply_edge(uvec2 size, uint inputs)
{
    Bounded x_tensor = bounded(size.x, inputs, p.x_stride, OPERAND_TYPE);
    Bounded w_tensor = bounded(size.y, inputs, p.w.stride, OPERAND_TYPE);
    [[dont_unroll]] for (uint first = 0; first < inputs; first += TILE_K)
        STEP(x_tensor, w_tensor, first)
}

// The tile of an f32 or 16-bit matrix that is laid out like the result.
Tile load_tile(uint64_t address, uint stride, uint type, uvec2 corner, uvec2 size)
{
    address = element(address, type, uint64_t(corner.x) * stride + corner.y);
    Bounded tensor = sliceTensorLayoutNV(bounded(size.x, size.y, stride, type), 0, TILE_M, 0, TILE_OUTPUTS);
    if (type == TRD_F32) {
        Tile wide;
        coopMatLoadTensorNV(wide, Floats(address).at, 0, tensor);
        return wide;
    }
    NarrowTile narrow;
    coopMatLoadTensorNV(narrow, Operands(address).at, 0, tensor);
    return Tile(narrow);
}

void store_tile(uvec2 corner, uvec2 size)
{
    uint64_t address = element(p.result, out_type, uint64_t(corner.x) * p.result_stride + corner.y);
    Bounded tensor = sliceTensorLayoutNV(bounded(size.x, size.y, p.result_stride, out_type), 0, TILE_M,
                                         0, TILE_OUTPUTS);
    if (out_type == TRD_F32)
        coopMatStoreTensorNV(sums, Floats(address).at, 0, tensor);
    else
        coopMatStoreTensorNV(NarrowTile(sums), Operands(address).at, 0, tensor);
}

float activate_entry(const in uint row, const in uint column, const in float sum)
{
    return activate(sum, activation);
}

float bias_entry(const in uint row, const in uint column, const in float sum, const in uint first)
{
    return load_one(element(p.bias, bias_type, min(first + column, p.outputs - 1)), bias_type);
}

void main()
{
    uvec2 corner = tile_corner();
    uvec2 size = min(uvec2(p.rows, p.outputs) - corner, uvec2(TILE_M, TILE_OUTPUTS));
    uint inputs = ceil_div(p.inputs, TRD_PADDED_INPUTS) * TRD_PADDED_INPUTS;
    x = Operands(x_address(corner.x));
    w = Operands(line_address(corner.y, 0));
    up = Operands(line_address(corner.y, TILE_OUTPUTS));

    sums = ups = Tile(0);
    if (bias_type != TRD_NONE)
        coopMatPerElementNV(sums, sums, bias_entry, corner.y);
    if (size == uvec2(TILE_M, TILE_OUTPUTS))
        multiply_whole(inputs);
    else
        multiply_edge(size, inputs);

    if (activation != TRD_ACTIVATION_NONE)
        coopMatPerElementNV(sums, sums, activate_entry);
    if (gated != 0)
        sums *= ups;
    if (residual_type != TRD_NONE)
        sums += load_tile(p.residual, p.residual_stride, residual_type, corner, size);
    store_tile(corner, size);
}
