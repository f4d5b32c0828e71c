// Reduces a sequence's tokens to one row, in f32. A group owns TILE_N columns of one sequence. Its
// threads form SLICES rows of a quad each; a slice takes every SLICES-th token, and shared memory
// combines the slices.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/pool/params.h"

PUSHED_PARAMS(trd_pool_params);

const uint LANES = TILE_N / 4;
const uint SLICES = THREADS / LANES;

shared vec4 partial[THREADS];

vec4 combine(vec4 a, vec4 b)
{
    if (pooling != TRD_POOL_MAX)
        return a + b;
    return mix(mix(max(a, b), a, isnan(a)), b, isnan(b)); // max() may drop a NaN
}

// What the combined tokens are divided by. Token j of the sequence weighs j + 1 in a weighted mean.
float divisor(float skipped, float count)
{
    switch (pooling) {
    case TRD_POOL_MEAN: return count;
    case TRD_POOL_MEAN_SQRT: return sqrt(count);
    case TRD_POOL_WEIGHTED_MEAN: return count * (skipped + (count + 1) / 2);
    default: return 1;
    }
}

void main()
{
    uint across = ceil_div(p.width, TILE_N), sequence = group_index() / across;
    uint column = group_index() % across * TILE_N + thread_index() % LANES * 4;
    int start = clamp(load_int(p.starts, sequence), 0, int(p.tokens));
    int end = clamp(load_int(p.starts, sequence + 1), start, int(p.tokens));
    int begin = start + clamp(load_optional_int(p.skip, sequence, 0, p.starts), 0, end - start);
    if (pooling == TRD_POOL_FIRST)
        end = begin + min(end - begin, 1);
    if (pooling == TRD_POOL_LAST)
        begin = max(begin, end - 1);

    vec4 total = vec4(pooling == TRD_POOL_MAX ? -INFINITY : 0);
    for (uint token = begin + thread_index() / LANES; column < p.width && token < end;
         token += SLICES) {
        vec4 quad = load(Row(p.x + p.x_stride * token, p.x_step, p.width, x_type, QUADS), column);
        total =
            combine(total, pooling == TRD_POOL_WEIGHTED_MEAN ? quad * (token - start + 1) : quad);
    }
    partial[thread_index()] = total;
    barrier(); // every slice has its total
    if (thread_index() >= LANES || column >= p.width)
        return;
    for (uint slice = 1; slice < SLICES; slice++)
        total = combine(total, partial[slice * LANES + thread_index()]);
    store(Row(p.result + p.result_stride * sequence, p.result_step, p.width, out_type, QUADS),
          column, end > begin ? total / divisor(begin - start, end - begin) : vec4(0));
}
