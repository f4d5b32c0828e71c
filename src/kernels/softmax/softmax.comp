// result = exp(s - max s) / sum exp(s - max s), with s = scale * x, in f32. A group owns TILE_M
// rows, and a team reads its row three times; the cache serves the last two.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/rows.glsl"
#include "kernels/softmax/params.h"

STORED_PARAMS(trd_softmax_params);
#define p stored.block

const uint LANES = THREADS / TILE_M;
#include "kernels/glsl/teams.glsl"

// The entries times the scale's sign, so that the largest comes first whatever that is. Entries of
// -inf, and those past the end, stay -inf.
vec4 signed_entries(Row x, uint first)
{
    vec4 entries = mix(vec4(-INFINITY), load(x, first), within(x, first));
    return mix(p.scale < 0 ? -entries : entries, entries, equal(entries, vec4(-INFINITY)));
}

// Scaling the difference, not the entries, keeps the weights exact when the entries are large.
vec4 weights_of(Row x, uint first, float top)
{
    vec4 entries = signed_entries(x, first);
    vec4 weights = p.scale == 0 ? vec4(1) : exp(below(entries, vec4(top)) * abs(p.scale));
    return mix(weights, vec4(0), equal(entries, vec4(-INFINITY)));
}

void main()
{
    uint row = group_index() * TILE_M + team_index();
    uint width = row < p.space.count ? p.space.width : 0;
    Row x = row_at(p.x, p.space, row, x_type), result = row_at(p.result, p.space, row, out_type);

    float top = -INFINITY;
    for (uint i = 4 * lane_index(); i < width; i += 4 * LANES)
        top = max(top, max_of(signed_entries(x, i)));
    top = team_max(top);

    vec4 sums = vec4(0);
    for (uint i = 4 * lane_index(); i < width; i += 4 * LANES)
        sums += weights_of(x, i, top);
    float sum = team_sum(sum_of(sums));

    float inverse = sum == 0 ? 0 : 1 / sum;
    for (uint i = 4 * lane_index(); i < width; i += 4 * LANES)
        store(result, i, weights_of(x, i, top) * inverse);
}
