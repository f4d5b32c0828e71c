// What the products on KHR cooperative matrices share: reading x and W as chunks of operands.
#include "kernels/glsl/matrices.glsl"
#include "kernels/matmul/product.glsl"

// Weights of another type are brought into f16's range by their matrix's scale.
const bool RESCALED = OPERAND_TYPE == TRD_F16 && w_type != TRD_F16;

// The eight inputs from `first` on, of the row at `address`.
uvec4 load_x(uint64_t address, uint first)
{
    return Constant4(element(address, OPERAND_TYPE, first)).bits;
}

float weight_scale(uint line)
{
    return !RESCALED ? 1 : line < TILE_OUTPUTS ? p.w.f16_scale : p.up_f16_scale;
}

// The same for a tile's `line` of weights.
uvec4 load_weights(uint64_t address, uint first, uint line)
{
    address = element(address, w_type, first);
    if (w_type == OPERAND_TYPE)
        return Constant4(address).bits;
    float scale = weight_scale(line);
    vec4 low = load_quad(address, w_type), high = load_quad(element(address, w_type, 4), w_type);
    return uvec4(pack_quad(low * scale, OPERAND_TYPE), pack_quad(high * scale, OPERAND_TYPE));
}

// As `finish`, for sums with the weights that `load_weights` gives.
void finish_operands(uint row, uint first, vec4 sums, vec4 ups, Addends addends)
{
    finish(row, first, RESCALED ? sums / p.w.f16_scale : sums,
           RESCALED ? ups / p.up_f16_scale : ups, addends);
}
