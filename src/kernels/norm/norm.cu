// result = (x - mean) / sqrt(variance + epsilon) * weight + bias in f32, where RMSNorm takes the
// mean as 0. A group owns tile_m rows, and a team each row. A thread keeps its first HELD quads in
// registers, and reads any others again for each step.
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/norm/params.h"

// The build sets QUADS: strided loads, eight times over, would make the text slow to compile.
constexpr uint32_t HELD = QUADS ? 8 : 1;

// A thread's share of a row.
struct Share {
    Row x;
    uint32_t first, step, end;
    Quad held[HELD];

    template <class Function> INLINE void each(Function function) const
    {
#pragma unroll
        for (uint32_t i = 0; i < HELD; i++)
            if (first + i * step < end)
                function(first + i * step, held[i]);
#pragma unroll 1
        for (uint32_t column = first + HELD * step; column < end; column += step)
            function(column, x.load(column));
    }
};

KERNEL(512) norm_rows(PARAMS(trd_norm_params) p)
{
    auto [lanes, team, lane] = team_of_row();
    uint32_t row = blockIdx.x * tile_m + team;
    Row weight = dense_row(p.weight, p.space.width, weight_type, QUADS);
    Row bias = dense_row(p.bias, p.space.width, bias_type, QUADS);
    Row result = row_at(p.result, p.space, row, out_type, QUADS);
    Row copy = row_at(p.copy, p.space, row, copy_type, QUADS);
    Share share = {row_at(p.x, p.space, row, x_type, QUADS), lane * 4, 4 * lanes,
                   row < p.space.count ? p.space.width : 0};
    // A model's matrices have long since pushed the weights out of the cache.
    if (blockIdx.x == 0 && weight_type != TRD_NONE && 32 * threadIdx.x < p.space.width)
        prefetch(element(p.weight, weight_type, 32 * threadIdx.x));
    take_turn();
#pragma unroll
    for (uint32_t i = 0, column = share.first; i < HELD; i++, column += share.step)
        share.held[i] = column < share.end ? share.x.load(column) : 0;

    // A large mean is too coarse in f32 to subtract in one go. So a first estimate is subtracted,
    // and then the mean of what is left.
    float per_entry = 1.0F / p.space.width, estimate = 0, sum = 0, squares = 0;
    if (centred) {
        share.each([&](uint32_t, Quad quad) { estimate += sum_of(quad); });
        estimate = team_sum(estimate, lanes) * per_entry;
    }
    share.each([&](uint32_t column, Quad quad) {
        Quad rest = centred ? share.x.within(column, quad - estimate, 0) : quad;
        sum += sum_of(rest);
        squares += sum_of(rest * rest);
    });
    float mean = centred ? team_sum(sum, lanes) * per_entry : 0;
    float variance = team_sum(squares, lanes) * per_entry - mean * mean;
    float scale = rsqrtf((variance < 0 ? 0 : variance) + p.epsilon);

    share.each([&](uint32_t column, Quad quad) {
        quad = (centred ? quad - estimate - mean : quad) * scale;
        if (weight_type != TRD_NONE)
            quad *= weight.load(column);
        if (bias_type != TRD_NONE)
            quad += bias.load(column);
        result.store(column, quad);
        if (copy_type != TRD_NONE)
            copy.store(column, quad);
    });
}
