// What the products of few rows in plain arithmetic share. Each result is finished by one thread.
#pragma once

#include "kernels/cuda/activations.cuh"
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/memory.cuh"
#include "kernels/matmul/params.h"

INLINE bool is_normed()
{
    return x_form == TRD_X_NORMED;
}

// Past the edge, this gives the last row.
INLINE Row x_row(const trd_matmul_params &p, uint32_t row)
{
    return {element(p.x, x_type, uint64_t(min(row, p.rows - 1)) * p.x_stride),
            uint64_t(p.x_step) * size_of(x_type), p.inputs, x_type, expects_quads()};
}

INLINE Row norm_weights(const trd_matmul_params &p)
{
    return dense_row(p.x_factors, p.inputs, TRD_F32, expects_quads());
}

// Has L2 fetch them, which would else be a wait for memory just when the group can begin.
INLINE void prefetch_norm_weights(const trd_matmul_params &p)
{
    uint32_t line = blockIdx.x * tile_threads + threadIdx.x;
    if (is_normed() && line < ceil_div(p.inputs, 32))
        prefetch(p.x_factors + 128 * line);
}

// What the sums of a row of x are multiplied by, given the sum of its squares.
INLINE float norm_factor(const trd_matmul_params &p, float squares)
{
    return is_normed() ? rsqrtf(__fdividef(squares, float(max(p.inputs, 1U))) + p.epsilon) : 1;
}

// One entry of the result, if it is in the matrix. What is added to it is loaded at once, to be
// there by the time that the sums are.
struct Result {
    const trd_matmul_params &p;
    uint32_t row, output;
    bool exists;
    float bias = 0, residual = 0;

    INLINE Result(const trd_matmul_params &p, uint32_t row, uint32_t output, bool mine)
        : p(p), row(row), output(output), exists(mine && row < p.rows && output < p.outputs)
    {
        if (exists && bias_type != TRD_NONE)
            bias = load_one(element(p.bias, bias_type, output), bias_type);
        if (exists && residual_type != TRD_NONE)
            residual = load_one(in(p.residual, residual_type, p.residual_stride, p.residual_step),
                                residual_type);
    }

    // From the sums with W and with U.
    INLINE void finish(float sum, float up, float factor) const
    {
        float value = activate(fmaf(sum, factor, bias), activation);
        value = gated ? value * (up * factor) : value;
        if (exists)
            store_one(in(p.result, out_type, p.result_stride, p.result_step), out_type,
                      value + residual);
    }

  private:
    INLINE uint64_t in(uint64_t address, uint32_t type, uint32_t stride, uint32_t step) const
    {
        return element(address, type, uint64_t(row) * stride + uint64_t(output) * step);
    }
};

// Adds up each of COUNT values over the lanes that are a multiple of NEAREST apart. Lane l gets the
// total of value l * COUNT / WARP: while it has several, it hands half of them on at each exchange.
template <uint32_t NEAREST, uint32_t COUNT> INLINE float spread_sums(float (&values)[COUNT])
{
#pragma unroll
    for (uint32_t apart = WARP / 2, half = COUNT / 2; apart >= NEAREST; apart /= 2, half /= 2) {
        bool upper = threadIdx.x & apart;
        EACH (i, half)
            values[i] = (upper ? values[half + i] : values[i]) +
                        __shfl_xor_sync(ALL_LANES, upper ? values[i] : values[half + i], apart);
        if (half == 0)
            values[0] += __shfl_xor_sync(ALL_LANES, values[0], apart);
    }
    return values[0];
}

// The sum of what each of the group's warps has left, `pitch` floats apart.
INLINE float over_warps(const float *parts, uint32_t pitch)
{
    float total = parts[0];
#pragma unroll
    for (uint32_t warp = 1; warp < 16; warp++)
        if (warp < tile_threads / WARP)
            total += parts[warp * pitch];
    return total;
}
