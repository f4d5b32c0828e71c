// Attention in plain f32 arithmetic, for any types, widths and alignment, with a running softmax.
//
// A team of 16 lanes owns four queries. For each TILE_N (64) keys, a lane holds their scores with
// one quad of keys, summed from slabs of q and k in shared memory. The weights then go to shared
// memory, and a lane adds up every 16th quad of the values' columns from slabs of v.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/attention/tiles.glsl"

const uint LANES = 16;
#include "kernels/glsl/teams.glsl"

const uint DEPTH_QUADS = 8; // of q and k in a slab
const uint DEPTH_PITCH = DEPTH_QUADS + 1;
const uint OWNED =
    (value_width + 4 * LANES - 1) / (4 * LANES); // quads of the result, for each query
const uint VALUE_QUADS = OWNED * LANES;
const uint SLAB_KEYS = OWNED <= 2 ? 16 : 8; // of v in a slab

const uint QK_SLAB = (TILE_M + TILE_N) * DEPTH_PITCH, V_SLAB = SLAB_KEYS * VALUE_QUADS;
shared vec4 slab[QK_SLAB > V_SLAB ? QK_SLAB : V_SLAB];
shared vec4 weights[TILE_M / 4 * TILE_N]; // a team's four queries, for each key

vec4 quad_of(uint64_t first, uint64_t stride, uint token, uint tokens, uint row_width, uint column)
{
    if (token >= tokens || column >= row_width)
        return vec4(0);
    return load(dense_row(first + stride * token, row_width, qkv_type, QUADS), column);
}

// Column j holds the team's queries' scores with key `first + lane + 16 j`.
mat4 score(Work work, uint first)
{
    mat4 scores = mat4(0);
    for (uint depth = 0; depth < width; depth += 4 * DEPTH_QUADS) {
        for (uint i = thread_index(); i < (TILE_M + TILE_N) * DEPTH_QUADS; i += THREADS) {
            uint line = i / DEPTH_QUADS, column = depth + i % DEPTH_QUADS * 4;
            slab[line * DEPTH_PITCH + i % DEPTH_QUADS] =
                line < TILE_M ? quad_of(work.q, p.q.token_stride, line, work.queries, width, column)
                              : quad_of(work.k, p.k.token_stride, first + line - TILE_M, work.keys,
                                        width, column);
        }
        barrier(); // the slab is written
        for (uint quad = 0; quad < DEPTH_QUADS; quad++) {
            mat4 q;
            [[unroll]] for (uint i = 0; i < 4; i++)
                q[i] = slab[(4 * team_index() + i) * DEPTH_PITCH + quad];
            [[unroll]] for (uint j = 0; j < 4; j++)
                scores[j] += slab[(TILE_M + lane_index() + LANES * j) * DEPTH_PITCH + quad] * q;
        }
        barrier(); // and read
    }
    [[unroll]] for (uint j = 0; j < 4; j++)
        [[unroll]] for (uint i = 0; i < 4; i++)
            scores[j][i] =
                sees(work.keys, work.reach, 4 * team_index() + i, first + lane_index() + LANES * j)
                    ? scores[j][i] * p.scale
                    : -INFINITY;
    return scores;
}

// Column i holds query i's part of the result.
mat4 sums[OWNED];

void add_values(Work work, uint first)
{
    for (uint key = 0; key < TILE_N && first + key < work.keys; key += SLAB_KEYS) {
        for (uint i = thread_index(); i < V_SLAB; i += THREADS)
            slab[i] = quad_of(work.v, p.v.token_stride, first + key + i / VALUE_QUADS, work.keys,
                              value_width, i % VALUE_QUADS * 4);
        barrier(); // the slab and the weights are written
        for (uint j = 0; j < SLAB_KEYS; j++) {
            vec4 weight = weights[team_index() * TILE_N + key + j];
            [[unroll]] for (uint c = 0; c < OWNED; c++)
                sums[c] += outerProduct(slab[j * VALUE_QUADS + c * LANES + lane_index()], weight);
        }
        barrier(); // and read
    }
}

void main()
{
    Work work = find_work();
    if (work.queries == 0)
        return;
    [[unroll]] for (uint c = 0; c < OWNED; c++)
        sums[c] = mat4(0);
    vec4 top = vec4(-INFINITY), total = vec4(0); // for each query; the total is the lane's share

    for (uint first = 0; first < work.keys; first += TILE_N) {
        mat4 scores = score(work, first);
        vec4 old_top = top;
        top = max(top, team_max(max(max(scores[0], scores[1]), max(scores[2], scores[3]))));
        vec4 origin = vec4(origin_of(top.x), origin_of(top.y), origin_of(top.z), origin_of(top.w));
        vec4 shrink = exp(old_top - origin);
        total *= shrink;
        [[unroll]] for (uint j = 0; j < 4; j++) {
            vec4 weight = exp(scores[j] - origin);
            weights[team_index() * TILE_N + lane_index() + LANES * j] = weight;
            total += weight;
        }
        [[unroll]] for (uint c = 0; c < OWNED; c++)
            [[unroll]] for (uint i = 0; i < 4; i++)
                sums[c][i] *= shrink[i];
        add_values(work, first);
    }

    total = team_sum(total);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint query = 4 * team_index() + i;
        Row result =
            dense_row(work.result + p.result.token_stride * query, value_width, out_type, QUADS);
        [[unroll]] for (uint c = 0; c < OWNED; c++) {
            uint column = 4 * (c * LANES + lane_index());
            if (query < work.queries && column < value_width)
                store(result, column, total[i] == 0 ? vec4(0) : sums[c][i] / total[i]);
        }
    }
}
