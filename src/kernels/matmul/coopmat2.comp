// A product on NV's workgroup matrices, for operands that need no converting. The group holds its
// whole tile of sums as one matrix, or in a gated product as one for W and one for U.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/tensors.glsl"
#include "kernels/matmul/product.glsl"

#define Tile GroupSums(TILE_M, TILE_OUTPUTS)

// Steps in straight code. On an H100, four make a large product 1.3 times as fast as one.
const uint UNROLL = 4;

uvec2 corner, size; // of the tile, in rows and outputs
Tile sums, ups;
Operands x, w, up;

#define STEP(x_tensor, w_tensor, first)                                                            \
    {                                                                                              \
        GroupLeft(TILE_M, TILE_K) left;                                                            \
        GroupRight(TILE_K, TILE_OUTPUTS) right;                                                    \
        coopMatLoadTensorNV(left, x.at, 0,                                                         \
                            sliceTensorLayoutNV(x_tensor, 0, TILE_M, first, TILE_K));              \
        coopMatLoadTensorNV(right, w.at, 0,                                                        \
                            sliceTensorLayoutNV(w_tensor, 0, TILE_OUTPUTS, first, TILE_K),         \
                            TRANSPOSED);                                                           \
        sums = coopMatMulAdd(left, right, sums);                                                   \
        if (gated != 0) {                                                                          \
            coopMatLoadTensorNV(right, up.at, 0,                                                   \
                                sliceTensorLayoutNV(w_tensor, 0, TILE_OUTPUTS, first, TILE_K),     \
                                TRANSPOSED);                                                       \
            ups = coopMatMulAdd(left, right, ups);                                                 \
        }                                                                                          \
    }

// Takes the steps that lie wholly within the matrices, and returns the first input after them.
uint multiply_whole(uint inputs)
{
    Unbounded x_tensor = unbounded(TILE_M, inputs, p.x_stride, OPERAND_TYPE);
    Unbounded w_tensor = unbounded(TILE_OUTPUTS, inputs, p.w.stride, OPERAND_TYPE);
    uint first = 0;
    [[dont_unroll]] for (uint left_over = inputs / (UNROLL * TILE_K); left_over > 0; left_over--)
        [[unroll]] for (uint i = 0; i < UNROLL; i++, first += TILE_K)
            STEP(x_tensor, w_tensor, first);
    [[dont_unroll]] for (; first + TILE_K <= inputs; first += TILE_K)
        STEP(x_tensor, w_tensor, first);
    return first;
}

void multiply_edge(uint first, uint inputs)
{
    Bounded x_tensor = bounded(size.x, inputs, p.x_stride, OPERAND_TYPE);
    Bounded w_tensor = bounded(size.y, inputs, p.w.stride, OPERAND_TYPE);
    [[dont_unroll]] for (; first < inputs; first += TILE_K)
        STEP(x_tensor, w_tensor, first);
}

// The group's part of a matrix that is laid out like the result.
uint64_t part_address(uint64_t address, uint stride, uint type)
{
    return element(address, type, uint64_t(corner.x) * stride + corner.y);
}

Bounded part_tensor(uint stride, uint type)
{
    return sliceTensorLayoutNV(bounded(size.x, size.y, stride, type), 0, TILE_M, 0, TILE_OUTPUTS);
}

float bias_entry(ENTRY unused)
{
    return load_one(element(p.bias, bias_type, corner.y + min(column, size.y - 1)), bias_type);
}

float activated_entry(ENTRY sum)
{
    return activate(sum, activation);
}

float residual_entry(ENTRY unused)
{
    uint offset = min(row, size.x - 1) * p.residual_stride + min(column, size.y - 1);
    uint64_t part = part_address(p.residual, p.residual_stride, residual_type);
    return load_one(element(part, residual_type, offset), residual_type);
}

// Converting a matrix need not round to nearest, and on an H100 that to bf16 does not.
float rounded_entry(ENTRY sum)
{
    return unpack_pair(pack_pair(vec2(sum), OPERAND_TYPE), OPERAND_TYPE).x;
}

// Only sums of f32 can be loaded whole (see Narrow), and only from rows that do not overlap.
void add_residual()
{
    Tile residual;
    if (residual_type == TRD_F32 && p.residual_stride >= p.outputs)
        coopMatLoadTensorNV(residual,
                            Floats(part_address(p.residual, p.residual_stride, TRD_F32)).at, 0,
                            part_tensor(p.residual_stride, TRD_F32));
    else
        coopMatPerElementNV(residual, sums, residual_entry);
    sums += residual;
}

void store_result()
{
    uint64_t part = part_address(p.result, p.result_stride, out_type);
    Bounded tensor = part_tensor(p.result_stride, out_type);
    if (out_type == TRD_F32) {
        coopMatStoreTensorNV(sums, Floats(part).at, 0, tensor);
        return;
    }
    coopMatPerElementNV(sums, sums, rounded_entry);
    coopMatStoreTensorNV(Narrow(TILE_M, TILE_OUTPUTS)(sums), Operands(part).at, 0, tensor);
}

void main()
{
    corner = tile_corner();
    size = min(uvec2(p.rows, p.outputs) - corner, uvec2(TILE_M, TILE_OUTPUTS));
    uint inputs = padded_inputs();
    x = Operands(x_address(corner.x));
    w = Operands(line_address(corner.y, 0));
    up = Operands(line_address(corner.y, TILE_OUTPUTS));

    sums = ups = Tile(0);
    if (bias_type != TRD_NONE)
        coopMatPerElementNV(sums, sums, bias_entry);
    multiply_edge(size == uvec2(TILE_M, TILE_OUTPUTS) ? multiply_whole(inputs) : 0, inputs);

    if (activation != TRD_ACTIVATION_NONE)
        coopMatPerElementNV(sums, sums, activated_entry);
    if (gated != 0)
        sums *= ups;
    if (residual_type != TRD_NONE)
        add_residual();
    store_result();
}
