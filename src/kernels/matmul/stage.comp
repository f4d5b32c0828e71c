// Copies x into the form that matrix units read: see stage_params.h. A team takes each row.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/stage_params.h"

PUSHED_PARAMS(trd_stage_params);

const uint LANES = THREADS / TILE_M;
#include "kernels/glsl/teams.glsl"

// The exponent that leaves the row's largest entry between 2^14 and 2^15, within what f32 can undo.
int excess_of(Row x, uint width)
{
    float largest = 0;
    for (uint i = 4 * lane_index(); i < width; i += 4 * LANES)
        largest = max(largest, max_of(abs(load(x, i))));
    int exponent = int(floatBitsToUint(team_max(largest)) >> 23 & 0xFF) - 127;
    return clamp(exponent - 14, -120, 120);
}

float power_of_two(int exponent)
{
    return uintBitsToFloat(uint(exponent + 127) << 23);
}

void main()
{
    uint row = group_index() * TILE_M + team_index();
    bool exists = row < p.rows;
    uint64_t address = element(p.x, x_type, uint64_t(min(row, p.rows - 1)) * p.x_stride);
    bool quads = p.x_step == 1 && p.inputs % 4 == 0 && address % (4 * size_of(x_type)) == 0;
    Row x = Row(address, uint64_t(p.x_step) * size_of(x_type), p.inputs, x_type, quads);
    int excess = scaled != 0 ? excess_of(x, exists ? p.inputs : 0) : 0;
    if (!exists)
        return;

    Row staged = dense_row(element(p.staged, staged_type, uint64_t(row) * p.padded_inputs),
                           p.padded_inputs, staged_type, true);
    for (uint i = 4 * lane_index(); i < p.padded_inputs; i += 4 * LANES)
        store(staged, i, i < p.inputs ? load(x, i) * power_of_two(-excess) : vec4(0));
    if (scaled != 0 && lane_index() == 0)
        store_one(element(p.row_scales, TRD_F32, row), TRD_F32, power_of_two(excess));
}
