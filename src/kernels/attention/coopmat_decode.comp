// Attention for one matrix's height of rows, on cooperative matrices. It is bound by memory, so a
// whole step of keys and values is on its way while the one before is worked on. The PARTS_K
// subgroups share out the keys for the scores, and then the columns of the values.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/matrices.glsl"
#include "kernels/attention/tiles.glsl"
#include "kernels/attention/scores.glsl"
#include "kernels/attention/staging.glsl"
#include "kernels/attention/softmax.glsl"

const uint MY_BLOCKS = (BLOCKS + PARTS_K - 1) / PARTS_K, MY_WIDE = (WIDE + PARTS_K - 1) / PARTS_K;
#define my_matrix(i) (gl_SubgroupID + (i)*PARTS_K)

const uint WEIGHT_PITCH = STEP_QUADS + 2, FACTOR_PITCH = MATRIX_SIZE / 4 + 1;
shared uvec2 weight_operands[TILE_M * WEIGHT_PITCH];
shared vec4 factors[TILE_M * FACTOR_PITCH]; // a matrix, with one number all along each row

Sums sums[MY_WIDE];

void score()
{
    [[unroll]] for (uint i = 0; i < MY_BLOCKS; i++) {
        if (BLOCKS % PARTS_K != 0 && my_matrix(i) >= BLOCKS)
            break;
        Sums block = Sums(0);
        [[unroll]] for (uint d = 0; d < DEEP; d++)
            block = coopMatMulAdd(q[d], key_matrix(my_matrix(i), d), block);
        coopMatStore(block, products, my_matrix(i) * MATRIX_SIZE / 4, PRODUCT_PITCH, BY_ROWS);
    }
}

void put_weights(float shrink)
{
    [[unroll]] for (uint i = 0; i < MY_QUADS; i++)
        if (has_quads())
            weight_operands[team_index() * WEIGHT_PITCH + my_quad(i)] =
                pack_quad(weights[i], OPERAND_TYPE);
    if (lane_index() < MATRIX_SIZE / 4)
        factors[team_index() * FACTOR_PITCH + lane_index()] = vec4(shrink);
}

void add_values()
{
    Sums shrink;
    coopMatLoad(shrink, factors, 0, FACTOR_PITCH, BY_ROWS);
    [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
        sums[i] *= shrink;
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
        Left left;
        coopMatLoad(left, weight_operands, block * MATRIX_SIZE / 4, WEIGHT_PITCH, BY_ROWS);
        [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
            sums[i] = coopMatMulAdd(left, value_matrix(block, min(my_matrix(i), WIDE - 1)), sums[i]);
    }
}

// The sums reach the teams through the place of the keys and values.
void store_results()
{
    const uint PITCH = WIDE * MATRIX_SIZE / 4 + 1;
    float factor = end_softmax(widened_scale(kv_type));
    [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
        if (my_matrix(i) < WIDE)
            coopMatStore(sums[i], heads, my_matrix(i) * MATRIX_SIZE / 4, PITCH, BY_ROWS);
    barrier(); // the sums are written
    if (team_index() >= work.rows)
        return;
    uint64_t address = result_address(team_index());
    for (uint quad = lane_index(); 4 * quad < value_width; quad += LANES)
        store_result(address, 4 * quad,
                     uintBitsToFloat(heads[team_index() * PITCH + quad]) * factor);
}

void main()
{
    work = trd_find_work(p.batch, group_index());
    if (work.rows == 0)
        return;
    Step step = first_step();
    if (step.first < work.end) {
        fetch_keys(step);
        fetch_values(step);
    }
    take_queries(0);
    begin_softmax();
    [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
        sums[i] = Sums(0);

    float scale = p.scale * widened_scale(kv_type);
    [[dont_unroll]] while (step.first < work.end) {
        Step next = step_after(step);
        put_keys();
        put_values(step);
        fetch_keys(next);
        fetch_values(next);
        barrier(); // the keys and values are written
        score();
        barrier(); // the products are
        put_weights(weigh(step, scale));
        barrier(); // the weights are
        add_values();
        barrier(); // and all have been read
        step = next;
    }
    store_results();
}
