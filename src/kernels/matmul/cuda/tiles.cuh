// What the products of many rows share: the order of their tiles, and the epilogue.
#pragma once

#include "kernels/cuda/activations.cuh"
#include "kernels/cuda/memory.cuh"
#include "kernels/matmul/cuda/tiles.h"

// Matrix units take a slice of the inputs at a time, and shared memory holds them in steps.
constexpr uint32_t STEP = TRD_PADDED_INPUTS, SLICE = 16, SLICES = STEP / SLICE;

// A tile has tile_n lines of weights. They are rows of W, or in a gated product half are of U.
INLINE uint32_t tile_outputs()
{
    return gated ? tile_n / 2 : tile_n;
}

struct Spot {
    uint32_t row, output;
};

// Tiles that run together should share rows of x and of W, so that the cache serves most loads. So
// the order goes down a band of tiles before it moves across.
INLINE Spot corner_of(const trd_matmul_params &p, uint32_t tile, uint32_t rows, uint32_t outputs)
{
    constexpr uint32_t BAND = 8;
    uint32_t down = ceil_div(p.rows, rows), across = ceil_div(p.outputs, outputs);
    uint32_t top = tile / (BAND * across) * BAND, within = tile % (BAND * across);
    uint32_t height = min(BAND, down - top);
    return {(top + within % height) * rows, within / height * outputs};
}

// A matrix of the result's shape, or the bias as each of its rows. It is read and written in pairs
// of outputs from an even one on. Past an edge, loads give anything and stores do nothing.
template <bool ALIGNED> struct Outputs {
    const trd_matmul_params &p;
    uint64_t address;
    uint32_t stride, step, type;

    INLINE uint64_t place(uint32_t row, uint32_t output) const
    {
        uint64_t index = uint64_t(row) * stride + uint64_t(output) * (ALIGNED ? 1 : step);
        return address + (index << (type == TRD_F32 ? 2 : 1));
    }

    INLINE float2 load(Spot spot) const
    {
        uint32_t row = min(spot.row, p.rows - 1), last = p.outputs - (ALIGNED ? 2 : 1);
        uint64_t first = place(row, min(spot.output, last));
        if (ALIGNED)
            return type == TRD_F32 ? at<float2>(first) : unpack_pair(at<uint32_t>(first), type);
        uint64_t second = place(row, min(spot.output + 1, last));
        return type == TRD_F32
                   ? float2{at<float>(first), at<float>(second)}
                   : unpack_pair(at<uint16_t>(first) | at<uint16_t>(second) << 16, type);
    }

    // Predicates, unlike the branches that nvcc would make, let a thread's stores overlap.
    INLINE void store(Spot spot, float2 pair) const
    {
        uint32_t halves = pack_pair(pair.x, pair.y, type), end = spot.row < p.rows ? p.outputs : 0;
#define TRD_STORE_IF_WITHIN(i, what, ...)                                                          \
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global." what ";}"                   \
                 :                                                                                 \
                 : "r"(spot.output + i), "r"(end), "l"(place(spot.row, spot.output + i)),          \
                   __VA_ARGS__)
        if (ALIGNED && type == TRD_F32) {
            TRD_STORE_IF_WITHIN(0, "v2.f32 [%2], {%3, %4}", "f"(pair.x), "f"(pair.y));
        } else if (ALIGNED) {
            TRD_STORE_IF_WITHIN(0, "b32 [%2], %3", "r"(halves));
        } else if (type == TRD_F32) {
            TRD_STORE_IF_WITHIN(0, "f32 [%2], %3", "f"(pair.x));
            TRD_STORE_IF_WITHIN(1, "f32 [%2], %3", "f"(pair.y));
        } else {
            TRD_STORE_IF_WITHIN(0, "b16 [%2], %3", "h"(uint16_t(halves)));
            TRD_STORE_IF_WITHIN(1, "b16 [%2], %3", "h"(uint16_t(halves >> 16)));
        }
#undef TRD_STORE_IF_WITHIN
    }
};

template <bool ALIGNED> INLINE Outputs<ALIGNED> residuals(const trd_matmul_params &p)
{
    return {p, p.residual, p.residual_stride, p.residual_step, residual_type};
}

// A thread finishes its sums a piece at a time, in a loop, so that the code for that is there once.
constexpr uint32_t PIECE = 16, PAIRS = PIECE / 2;

struct Piece {
    float sums[PIECE];

    INLINE float2 pair(uint32_t i) const
    {
        return {sums[2 * i], sums[2 * i + 1]};
    }
};

// Piece `index` of the first PIECES. Registers cannot be indexed, so this branches to its moves.
template <uint32_t PIECES> INLINE Piece piece_of(const float *sums, uint32_t index)
{
    if constexpr (PIECES > 1) {
        if (index < PIECES / 2)
            return piece_of<PIECES / 2>(sums, index);
        return piece_of<PIECES / 2>(sums + PIECES / 2 * PIECE, index - PIECES / 2);
    } else {
        Piece piece;
#pragma unroll
        for (uint32_t i = 0; i < PIECE; i++)
            asm volatile("mov.f32 %0, %1;" : "=f"(piece.sums[i]) : "f"(sums[i]));
        return piece;
    }
}

template <class Function> INLINE void apply(Piece &piece, Function function)
{
#pragma unroll
    for (uint32_t i = 0; i < PIECE; i++)
        piece.sums[i] = function(piece.sums[i], i);
}

template <bool ALIGNED, class Where>
INLINE void add(Piece &piece, const Outputs<ALIGNED> &addends, Where where)
{
    float2 pairs[PAIRS];
#pragma unroll
    for (uint32_t i = 0; i < PAIRS; i++)
        pairs[i] = addends.load(where(i));
    apply(piece, [&](float sum, uint32_t i) { return sum + (&pairs[i / 2].x)[i % 2]; });
}

// Makes results of the sums with W and with U. Pair `i` is at where(i).
template <bool ALIGNED, class Where>
INLINE Piece complete(const trd_matmul_params &p, Piece piece, Piece ups, Where where,
                      bool adds_residual = true)
{
    if (x_form == TRD_X_SCALED) {
        auto rescale = [&](float sum, uint32_t i) {
            return sum * at<float>(p.x_factors + 4 * uint64_t(min(where(i / 2).row, p.rows - 1)));
        };
        apply(piece, rescale);
        apply(ups, rescale);
    }
    if (bias_type != TRD_NONE)
        add(piece, Outputs<ALIGNED>{p, p.bias, 0, 1, bias_type}, where);
    if (activation == TRD_ACTIVATION_SILU)
        apply(piece, [](float sum, uint32_t) { return silu(sum); });
    if (activation == TRD_ACTIVATION_GELU)
        apply(piece, [](float sum, uint32_t) { return gelu(sum); });
    if (activation == TRD_ACTIVATION_GELU_TANH)
        apply(piece, [](float sum, uint32_t) { return gelu_tanh(sum); });
    if (activation == TRD_ACTIVATION_RELU)
        apply(piece, [](float sum, uint32_t) { return sum < 0 ? 0 : sum; });
    if (gated)
        apply(piece, [&](float sum, uint32_t i) { return sum * ups.sums[i]; });
    if (residual_type != TRD_NONE && adds_residual)
        add(piece, residuals<ALIGNED>(p), where);
    return piece;
}

// The same, and stores them.
template <bool ALIGNED, class Where>
INLINE void finish(const trd_matmul_params &p, Piece piece, Piece ups, Where where)
{
    piece = complete<ALIGNED>(p, piece, ups, where);
    Outputs<ALIGNED> results = {p, p.result, p.result_stride, p.result_step, out_type};
#pragma unroll
    for (uint32_t i = 0; i < PAIRS; i++)
        results.store(where(i), piece.pair(i));
}
