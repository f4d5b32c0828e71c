// result = exp(s - max s) / sum exp(s - max s), with s = scale * x, in f32. A group owns tile_m
// rows, and a team reads its row three times; the cache serves the last two.
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/softmax/params.h"

// The entries times the scale's sign, so that the largest comes first whatever that is. Entries of
// -inf, and those past the end, stay -inf.
INLINE Quad signed_entries(Row x, uint32_t first, float scale)
{
    Quad entries = x.within(first, x.load(first), -INFINITY);
    return quad_of([&](uint32_t i) {
        return scale < 0 && entries[i] != -INFINITY ? -entries[i] : entries[i];
    });
}

// Scaling the difference, not the entries, keeps the weights exact when the entries are large.
INLINE Quad weights_of(Row x, uint32_t first, float scale, float top)
{
    Quad entries = signed_entries(x, first, scale);
    return quad_of([&](uint32_t i) {
        return entries[i] == -INFINITY ? 0
               : scale == 0            ? 1
                                       : __expf((entries[i] - top) * fabsf(scale));
    });
}

KERNEL(256) softmax(PARAMS(trd_softmax_params) p)
{
    take_turn();
    auto [lanes, team, lane] = team_of_row();
    uint32_t row = blockIdx.x * tile_m + team;
    uint32_t first = lane * 4, width = row < p.space.count ? p.space.width : 0;
    Row x = row_at(p.x, p.space, row, x_type), result = row_at(p.result, p.space, row, out_type);

    float top = -INFINITY, sum = 0;
    for (uint32_t i = first; i < width; i += 4 * lanes)
        top = fmaxf(top, max_of(signed_entries(x, i, p.scale)));
    top = team_max(top, lanes);
    for (uint32_t i = first; i < width; i += 4 * lanes)
        sum += sum_of(weights_of(x, i, p.scale, top));
    sum = team_sum(sum, lanes);
    float inverse = sum == 0 ? 0 : 1 / sum;
    for (uint32_t i = first; i < width; i += 4 * lanes)
        result.store(i, weights_of(x, i, p.scale, top) * inverse);
}
