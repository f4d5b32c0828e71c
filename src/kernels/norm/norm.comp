// result = (x - mean) / sqrt(variance + epsilon) * weight + bias in f32, where RMSNorm takes the
// mean as 0. A group owns TILE_M rows, and a team reads its row again for each step; the cache
// serves all but the first.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/rows.glsl"
#include "kernels/norm/params.h"

STORED_PARAMS(trd_norm_params);
#define p stored.block

const uint LANES = THREADS / TILE_M;
#include "kernels/glsl/teams.glsl"

void main()
{
    uint row = group_index() * TILE_M + team_index();
    uint width = row < p.space.count ? p.space.width : 0;
    float per_entry = 1.0 / p.space.width;
    Row x = row_at(p.x, p.space, row, x_type);

    // A large mean is too coarse in f32 to subtract in one go. So a first estimate is subtracted,
    // and then the mean of what is left.
    float estimate = 0;
    if (centred != 0) {
        vec4 sums = vec4(0);
        for (uint i = 4 * lane_index(); i < width; i += 4 * LANES)
            sums += load(x, i);
        estimate = team_sum(sum_of(sums)) * per_entry;
    }
    vec4 sums = vec4(0), squares = vec4(0);
    for (uint i = 4 * lane_index(); i < width; i += 4 * LANES) {
        vec4 rest = mix(vec4(0), load(x, i) - estimate, within(x, i));
        sums += rest;
        squares += rest * rest;
    }
    vec2 means = team_sum(vec4(sum_of(squares), sum_of(sums), 0, 0)).xy * per_entry;
    float mean = centred != 0 ? means.y : 0;
    float variance = means.x - mean * mean;
    float scale = inversesqrt((variance < 0 ? 0 : variance) + p.epsilon);

    Row result = row_at(p.result, p.space, row, out_type);
    Row copy = row_at(p.copy, p.space, row, copy_type);
    Row weight = dense_row(p.weight, width, weight_type, QUADS);
    Row bias = dense_row(p.bias, width, bias_type, QUADS);
    for (uint i = 4 * lane_index(); i < width; i += 4 * LANES) {
        precise vec4 rest = load(x, i) - estimate - mean;
        vec4 value = rest * scale;
        if (weight_type != TRD_NONE)
            value *= load(weight, i);
        if (bias_type != TRD_NONE)
            value += load(bias, i);
        store(result, i, value);
        if (copy_type != TRD_NONE)
            store(copy, i, value);
    }
}
