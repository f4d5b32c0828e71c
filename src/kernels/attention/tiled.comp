// Attention for many queries in plain f32 arithmetic, for any types, widths and alignment.
//
// A team of 16 lanes owns four rows. For each step of TILE_K (64) keys, a lane holds their scores
// with one quad of keys, summed from slabs of q and k in shared memory. The weights then go to
// shared memory, and a lane adds up every 16th quad of the values' columns from slabs of v.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/attention/tiles.glsl"
#include "kernels/attention/quads.glsl"
#include "kernels/attention/steps.glsl"

const uint LANES = 16;
#include "kernels/glsl/teams.glsl"

const uint DEPTH_QUADS = 8; // of q and k in a slab
const uint DEPTH_PITCH = DEPTH_QUADS + 1, LINES_AT_ONCE = THREADS / DEPTH_QUADS;
const uint OWNED = (value_width + 4 * LANES - 1) / (4 * LANES); // quads of each row's results
const uint VALUE_QUADS = OWNED * LANES;
const uint SLAB_KEYS = OWNED <= 2 ? 16 : 8; // of v in a slab

const uint QK_SLAB = (TILE_M + TILE_K) * DEPTH_PITCH, V_SLAB = SLAB_KEYS * VALUE_QUADS;
shared vec4 slab[QK_SLAB > V_SLAB ? QK_SLAB : V_SLAB];
shared vec4 weights[TILE_M / 4 * TILE_K]; // a team's four rows, for each key

// Line `lane + 16 j` holds the key `4 lane + j`, so that neighbouring lanes read neighbouring
// lines.
void fill_slab(Step step, uint depth)
{
    uint quad = thread_index() % DEPTH_QUADS, first_line = thread_index() / DEPTH_QUADS;
    [[unroll]] for (uint i = 0; i < TILE_M; i += LINES_AT_ONCE)
        slab[(first_line + i) * DEPTH_PITCH + quad] = query_quad(first_line + i, depth + 4 * quad);
    [[unroll]] for (uint i = 0; i < TILE_K; i += LINES_AT_ONCE) {
        uint line = first_line + i;
        Head key = head_at(p.k, step.first + line % LANES * 4 + line / LANES);
        slab[(TILE_M + line) * DEPTH_PITCH + quad] = key_quad(key, depth + 4 * quad);
    }
}

// Column j holds the team's rows' scores with the lane's key j.
mat4 score(Step step)
{
    mat4 products = mat4(0);
    for (uint depth = 0; depth < width; depth += 4 * DEPTH_QUADS) {
        fill_slab(step, depth);
        barrier(); // the slab is written
        for (uint quad = 0; quad < DEPTH_QUADS; quad++) {
            mat4 q;
            [[unroll]] for (uint i = 0; i < 4; i++)
                q[i] = slab[(4 * team_index() + i) * DEPTH_PITCH + quad];
            [[unroll]] for (uint j = 0; j < 4; j++)
                products[j] += slab[(TILE_M + lane_index() + LANES * j) * DEPTH_PITCH + quad] * q;
        }
        barrier(); // and read
    }
    mat4 rows = transpose(products);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        rows[i] = score_of(rows[i], p.scale);
        if (has_bias(step)) {
            vec4 bias = bias_of(query_at(4 * team_index() + i), step.first + 4 * lane_index());
            rows[i] = biased(rows[i], bias);
        }
    }
    return transpose(rows);
}

// Column i holds row i's part of the result.
mat4 sums[OWNED];

// A step's values are added up on their own first, which keeps a long sum accurate.
void add_values(Step step, vec4 shrink)
{
    mat4 added[OWNED];
    [[unroll]] for (uint c = 0; c < OWNED; c++)
        added[c] = mat4(0);
    for (uint key = 0; key < TILE_K && step.first + key < work.end; key += SLAB_KEYS) {
        for (uint i = thread_index(); i < V_SLAB; i += THREADS)
            slab[i] = value_quad(head_at(p.v, step.first + key + i / VALUE_QUADS),
                                 i % VALUE_QUADS * 4);
        barrier(); // the slab and the weights are written
        for (uint j = 0; j < SLAB_KEYS; j++) {
            vec4 weight = weights[team_index() * TILE_K + key + j];
            [[unroll]] for (uint c = 0; c < OWNED; c++)
                added[c] += outerProduct(slab[j * VALUE_QUADS + c * LANES + lane_index()], weight);
        }
        barrier(); // and read
    }
    [[unroll]] for (uint c = 0; c < OWNED; c++)
        [[unroll]] for (uint i = 0; i < 4; i++)
            sums[c][i] = sums[c][i] * shrink[i] + added[c][i];
}

void main()
{
    if (!find_work())
        return;
    [[unroll]] for (uint c = 0; c < OWNED; c++)
        sums[c] = mat4(0);
    vec4 top = vec4(LOWEST), total = vec4(0); // for each row; the total is the lane's share

    find_common_keys();
    Step step = first_step();
    while_in_part (step) {
        mat4 scores = score(step);
        vec4 old_top = top;
        top = max(top, team_max(max(max(scores[0], scores[1]), max(scores[2], scores[3]))));
        vec4 shrink = weight_of(old_top, top);
        vec4 added = vec4(0);
        [[unroll]] for (uint j = 0; j < 4; j++) {
            vec4 weight = weight_of(scores[j], top);
            weights[team_index() * TILE_K + 4 * lane_index() + j] = weight;
            added += weight;
        }
        total = total * shrink + added;
        add_values(step, shrink);
        step = step_after(step);
    }

    total = team_sum(total);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint row = 4 * team_index() + i;
        if (row >= work.rows)
            break;
        if (lane_index() == 0)
            store_totals(row, top[i], total[i]);
        uint64_t address = result_address(row);
        [[unroll]] for (uint c = 0; c < OWNED; c++)
            store_result(address, 4 * (c * LANES + lane_index()),
                         sums[c][i] * result_factor(total[i], 1));
    }
}
