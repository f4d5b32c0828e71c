// Copies x into the form that matrix units read: see stage_params.h. A group takes one row.
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/matmul/stage_params.h"

// The exponent that leaves the row's largest entry between 2^14 and 2^15, within what f32 can undo.
INLINE int32_t excess_of(const Row &x)
{
    float largest = 0;
    for (uint32_t i = 4 * threadIdx.x; i < x.width; i += 4 * tile_threads) {
        Quad quad = x.load(i);
        largest = fmaxf(largest, max_of(quad_of([&](uint32_t j) { return fabsf(quad[j]); })));
    }
    int32_t exponent = int32_t(__float_as_uint(team_max(largest, tile_threads)) >> 23) - 127;
    return min(max(exponent - 14, -120), 120);
}

INLINE float power_of_two(int32_t exponent)
{
    return __int_as_float((exponent + 127) << 23);
}

KERNEL(256) stage(PARAMS(trd_stage_params) p)
{
    take_turn();
    uint64_t row = blockIdx.x, address = element(p.x, x_type, row * p.x_stride);
    bool quads = p.x_step == 1 && p.inputs % 4 == 0 && address % (4 * size_of(x_type)) == 0;
    Row x = {address, uint64_t(p.x_step) * size_of(x_type), p.inputs, x_type, quads};
    Row staged = dense_row(element(p.staged, staged_type, row * p.padded_inputs), p.padded_inputs,
                           staged_type, true);
    int32_t excess = scaled ? excess_of(x) : 0;
    for (uint32_t i = 4 * threadIdx.x; i < p.padded_inputs; i += 4 * tile_threads)
        staged.store(i, i < p.inputs ? x.load(i) * power_of_two(-excess) : Quad(0));
    if (scaled && threadIdx.x == 0)
        at<float>(element(p.row_scales, TRD_F32, row)) = power_of_two(excess);
}
