// Attention for one matrix's height of rows, on cooperative matrices. It is bound by memory, so a
// whole step of keys and values is on its way while the one before is worked on. The PARTS_K
// subgroups share out the keys for the scores, and then the columns of the values.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/matrices.glsl"
#pragma use_vulkan_memory_model
#define SELF_SUFFICIENT
#define PARTIAL_MEMORY queuefamilycoherent
#include "kernels/attention/tiles.glsl"
#include "kernels/attention/steps.glsl"

// Under Vulkan, all the groups on one unit of an H100 have 48 KiB of shared memory between them.
const bool ONE_PLACE = true;
#include "kernels/attention/staging.glsl"
#include "kernels/attention/softmax.glsl"
#include "kernels/attention/arrival.glsl"

const uint MY_BLOCKS = (BLOCKS + PARTS_K - 1) / PARTS_K, MY_WIDE = (WIDE + PARTS_K - 1) / PARTS_K;
#define my_matrix(i) (gl_SubgroupID + (i)*PARTS_K)

// A line for each row, in pairs of words. It holds the products, and then in their place the
// weights as operands, any remainders, and a matrix's width of the row's factor.
const uint TERMS = REFINED ? 2 : 1, FACTORS_AT = TERMS * STEP_QUADS;
const uint LINE = FACTORS_AT + STEP_QUADS + 2;
shared uvec2 lines[TILE_M * LINE];
#define my_line(pair) lines[team_index() * LINE + (pair)]

vec4 products_at(uint quad)
{
    return uintBitsToFloat(uvec4(my_line(2 * quad), my_line(2 * quad + 1)));
}

Sums sums[MY_WIDE];

void score()
{
    [[unroll]] for (uint i = 0; i < MY_BLOCKS; i++) {
        if (BLOCKS % PARTS_K != 0 && my_matrix(i) >= BLOCKS)
            break;
        Sums block = Sums(0);
        [[unroll]] for (uint d = 0; d < DEEP; d++)
            block = coopMatMulAdd(q[d], key_matrix(my_matrix(i), d), block);
        coopMatStore(block, lines, my_matrix(i) * MATRIX_SIZE / 2, LINE, BY_ROWS);
    }
}

void put_weights(float shrink)
{
    subgroup_sync(); // the products have been read
    [[unroll]] for (uint i = 0; i < MY_QUADS; i++) {
        if (!has_quads())
            continue;
        uvec2 rounded = pack_quad(weights[i] * WEIGHT_GAIN, OPERAND_TYPE);
        my_line(my_quad(i)) = rounded;
        if (REFINED)
            my_line(STEP_QUADS + my_quad(i)) =
                pack_quad(weights[i] - unpack_quad(rounded, OPERAND_TYPE), OPERAND_TYPE);
    }
    [[unroll]] for (uint i = 0; i < (MATRIX_SIZE / 2 + LANES - 1) / LANES; i++)
        if (i * LANES + lane_index() < MATRIX_SIZE / 2)
            my_line(FACTORS_AT + i * LANES + lane_index()) = uvec2(floatBitsToUint(shrink));
}

void add_values()
{
    Sums shrink;
    coopMatLoad(shrink, lines, FACTORS_AT, LINE, BY_ROWS);
    [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
        sums[i] *= shrink;
    [[unroll]] for (uint block = 0; block < TERMS * BLOCKS; block++) {
        Left left;
        coopMatLoad(left, lines, block * MATRIX_SIZE / 4, LINE, BY_ROWS);
        [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
            sums[i] = coopMatMulAdd(left, value_matrix(block % BLOCKS, min(my_matrix(i), WIDE - 1)),
                                    sums[i]);
    }
}

// The sums reach the teams through the place of the keys and values.
void store_results()
{
    const uint PITCH = WIDE * MATRIX_SIZE / 4 + 1;
    float factor = end_softmax(widened_scale(kv_type) / WEIGHT_GAIN);
    [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
        if (my_matrix(i) < WIDE)
            coopMatStore(sums[i], heads, my_matrix(i) * MATRIX_SIZE / 4, PITCH, BY_ROWS);
    barrier(); // the sums are written
    if (team_index() >= work.rows)
        return;
    uint64_t address = result_address(team_index());
    for (uint quad = lane_index(); 4 * quad < value_width; quad += LANES)
        store_result(address, 4 * quad,
                     in_order(uintBitsToFloat(heads[team_index() * PITCH + quad])) * factor);
}

void main()
{
    if (!find_work())
        return;
    Step step = first_step(), next = step_after(step);
    begin_fetching();
    find_pages(step);
    fetch_keys(step);
    fetch_values(step);
    find_pages(next);
    begin_softmax();
    take_queries(0);
    [[unroll]] for (uint i = 0; i < MY_WIDE; i++)
        sums[i] = Sums(0);

    while_in_part (step) {
        Step later = step_after(next);
        hold_keys();
        hold_values();
        fetch_keys(next);
        fetch_values(next);
        find_pages(later);
        subgroup_sync(); // keeps the compiler from moving those loads down
        put_keys();
        barrier(); // the keys are written
        score();
        barrier(); // the products are, and the keys have been read
        put_values(step);
        if (gl_SubgroupID * SUBGROUP_SIZE / LANES < work.rows) // the other rows may hold anything
            put_weights(weigh(step, scale));
        barrier(); // the values and the weights are written
        add_values();
        barrier(); // and all have been read
        step = next;
        next = later;
    }
    store_results();
    merge_if_last();
}
