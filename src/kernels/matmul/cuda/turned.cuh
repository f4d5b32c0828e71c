// Products that are turned: the weights are the matrix units' first operand, so they can be decoded
// into its registers, and x is the second. Lines go in blocks of 16. In a block, the lanes of
// group g (see mma.cuh) have two neighbouring outputs as their rows g and g + 8. In a gated product
// a block has 8 outputs: an even group has a pair of W, and the next group that pair of U.
#pragma once

#include "kernels/matmul/cuda/tiles.cuh"

constexpr uint32_t BLOCK_LINES = 16;

// The first output of a group of lanes, counted from the tile's.
INLINE uint32_t output_of(uint32_t block, uint32_t group)
{
    return gated ? block * 8 + (group & 6) : block * 16 + group * 2;
}

INLINE bool has_up(uint32_t group)
{
    return gated && group % 2;
}

// Weights of another type than f16 are brought into its range by their matrix's scale.
INLINE bool rescales()
{
    return x_type == TRD_F16 && w_type != TRD_F16;
}

// That scale, for this lane's weights.
INLINE float weight_gain(const trd_matmul_params &p)
{
    return !rescales() ? 1 : has_up(threadIdx.x / 4) ? p.up_f16_scale : p.w.f16_scale;
}

// Finishes a warp's sums for BLOCKS blocks from `first_block` on, each by HEIGHT rows of x.
template <uint32_t BLOCKS, uint32_t HEIGHT, bool ALIGNED>
INLINE void finish_turned(const trd_matmul_params &p, const float *sums, Spot corner,
                          uint32_t first_block)
{
    constexpr uint32_t PIECES = HEIGHT / 2 / PIECE; // of a block
    uint32_t group = threadIdx.x % WARP / 4;
    float loss = 1 / weight_gain(p);
    auto take = [&](uint32_t index) {
        Piece piece = piece_of<BLOCKS * PIECES>(sums, index), turned;
        apply(turned,
              [&](float, uint32_t i) { return piece.sums[i & 12 | i % 2 * 2 | i / 2 % 2]; });
        if (rescales())
            apply(turned, [&](float sum, uint32_t) { return sum * loss; });
        return turned;
    };
#pragma unroll 1
    for (uint32_t index = 0; index < BLOCKS * PIECES; index += gated ? 2 : 1) {
        Piece piece = take(index), ups = {};
        if (gated) { // the lanes with W finish this piece, and those with U the next
            ups = take(index + 1);
#pragma unroll
            for (uint32_t i = 0; i < PIECE; i++) {
                float got = __shfl_xor_sync(ALL_LANES, group % 2 ? piece.sums[i] : ups.sums[i], 4);
                piece.sums[i] = group % 2 ? got : piece.sums[i];
                ups.sums[i] = group % 2 ? ups.sums[i] : got;
            }
        }
        uint32_t row = corner.row + (index % PIECES + has_up(group)) * 32 + threadIdx.x % 4 * 2;
        uint32_t output = corner.output + output_of(first_block + index / PIECES, group);
        finish<ALIGNED>(p, piece, ups, [&](uint32_t i) {
            return Spot{row + i / 2 * 8 + i % 2, output};
        });
    }
}
