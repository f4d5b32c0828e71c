// Attention for a few rows in plain f32 arithmetic, for any types, widths and alignment. Keys and
// values go straight from memory to registers, and each serves all TILE_M rows, a multiple of 4.
//
// For the scores, a team takes four keys, and its lanes share out the quads. For the values, a
// thread takes one quad of every SHARES-th key; the shares are added up at the end.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/attention/tiles.glsl"
#include "kernels/attention/quads.glsl"
#include "kernels/attention/steps.glsl"
#include "kernels/attention/softmax.glsl"

const uint K_QUADS = (width + 3) / 4, V_QUADS = (value_width + 3) / 4;
const uint SHARES = THREADS / V_QUADS;

// First the queries, and at the end one row's shares.
shared vec4 quads[TILE_M * K_QUADS > THREADS ? TILE_M *K_QUADS : THREADS];
shared float row_factors[TILE_M];

const uint PRODUCT_PITCH = STEP_QUADS + 1;
shared vec4 products[TILE_M * PRODUCT_PITCH];

vec4 products_at(uint quad)
{
    return products[team_index() * PRODUCT_PITCH + quad];
}

vec4 sums[TILE_M];

// A team takes a quad of neighbouring keys at a time.
void score(Step step)
{
    [[unroll]] for (uint first = 0; first < TILE_K; first += 4 * TILE_M) {
        uint key_quads = first / 4 + team_index();
        Head keys[4];
        [[unroll]] for (uint i = 0; i < 4; i++)
            keys[i] = head_at(p.k, step.first + 4 * key_quads + i);
        vec4 dots[TILE_M];
        [[unroll]] for (uint row = 0; row < TILE_M; row++)
            dots[row] = vec4(0);
        [[unroll]] for (uint turn = 0; turn * LANES < K_QUADS; turn++) {
            uint quad = turn * LANES + lane_index();
            mat4 k;
            [[unroll]] for (uint i = 0; i < 4; i++)
                k[i] = key_quad(keys[i], 4 * quad);
            [[unroll]] for (uint row = 0; row < TILE_M; row++)
                dots[row] += (quad < K_QUADS ? quads[row * K_QUADS + quad] : vec4(0)) * k;
        }
        [[unroll]] for (uint row = 0; row < TILE_M; row++) {
            vec4 sum = team_sum(dots[row]);
            if (lane_index() == 0)
                products[row * PRODUCT_PITCH + key_quads] = sum;
        }
    }
}

void add_values(Step step)
{
    [[unroll]] for (uint row = 0; row < TILE_M; row++)
        sums[row] *= row_factors[row];
    [[unroll]] for (uint turn = 0; turn * SHARES < STEP_QUADS; turn++) {
        uint key_quads = turn * SHARES + thread_index() / V_QUADS;
        if (key_quads >= STEP_QUADS || thread_index() >= SHARES * V_QUADS)
            break;
        mat4 v = value_square(step.first + 4 * key_quads, thread_index() % V_QUADS * 4);
        [[unroll]] for (uint row = 0; row < TILE_M; row++)
            sums[row] += v * products[row * PRODUCT_PITCH + key_quads];
    }
}

void store_results()
{
    float factor = end_softmax(1);
    if (lane_index() == 0)
        row_factors[team_index()] = factor;
    [[unroll]] for (uint row = 0; row < TILE_M; row++) {
        barrier(); // the last row's shares have been read
        quads[thread_index()] = sums[row];
        barrier(); // these are written
        // Threads that parted by a `continue` would not have to meet again for the next barrier.
        if (row < work.rows && thread_index() < V_QUADS) {
            vec4 sum = vec4(0);
            for (uint share = 0; share < SHARES; share++)
                sum += quads[share * V_QUADS + thread_index()];
            store_result(result_address(row), 4 * thread_index(), sum * row_factors[row]);
        }
    }
}

void main()
{
    if (!find_work())
        return;
    for (uint i = thread_index(); i < TILE_M * K_QUADS; i += THREADS)
        quads[i] = query_quad(i / K_QUADS, i % K_QUADS * 4);
    begin_softmax();
    [[unroll]] for (uint row = 0; row < TILE_M; row++)
        sums[row] = vec4(0);
    barrier(); // the queries are written

    Step step = first_step();
    while_in_part (step) {
        score(step);
        barrier(); // the products are written
        float shrink = weigh(step, p.scale);
        [[unroll]] for (uint i = 0; i < MY_QUADS; i++)
            if (has_quads())
                products[team_index() * PRODUCT_PITCH + my_quad(i)] = weights[i];
        if (lane_index() == 0)
            row_factors[team_index()] = shrink;
        barrier(); // the weights have taken their place
        add_values(step);
        barrier(); // and have been read
        step = step_after(step);
    }
    store_results();
}
