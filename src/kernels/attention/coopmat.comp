// Attention for many queries, on cooperative matrices, with a running softmax in f32. Each of the
// PARTS_M subgroups owns one matrix's height of rows, and keeps their scores and sums in matrices.
//
// Which thread holds which entry of a matrix is the driver's secret, so work along a row must go
// through the subgroup's room in shared memory. Three things make that rare:
// - A figure for each row, such as its top score, is a matrix with that figure all along the row.
// - A row's top is raised only when a score passes it by SLACK, so weights may be above 1.
// - The sum of a row's weights is their product with a matrix of ones.
//
// With CONVERTS, the weights become an operand in place, which takes NV_cooperative_matrix2.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_vote : require
#ifdef CONVERTS
#extension GL_NV_cooperative_matrix2 : require
#endif
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/matrices.glsl"
#include "kernels/attention/tiles.glsl"
#include "kernels/attention/steps.glsl"

// A small tile leaves room for a second group, which works while the first waits at its barriers.
const bool ONE_PLACE = PARTS_M <= 4;
#include "kernels/attention/staging.glsl"

const float SLACK = 5; // exp(SLACK) * WEIGHT_GAIN fits f16

// A room holds one matrix of sums. LANES neighbouring lanes share each of its rows.
const uint ROOM_QUADS = MATRIX_SIZE / 4, ROOM_PITCH = ROOM_QUADS + 1;
const uint LANES = SUBGROUP_SIZE / MATRIX_SIZE;
shared vec4 rooms[TILE_M * ROOM_PITCH];

#define first_row() (gl_SubgroupID * MATRIX_SIZE)
#define my_row() (thread_index() / LANES)
#define room(quad) rooms[my_row() * ROOM_PITCH + (quad)]
#define EACH_OF_MINE(i, count)                                                                     \
    [[unroll]] for (uint turn = 0, i = thread_index() % LANES; turn * LANES < (count);             \
                    turn++, i += LANES) if ((count) % LANES == 0 || i < (count))
#define EACH_ENTRY(i, matrix) [[unroll]] for (int i = 0; i < matrix.length(); i++)

// For a loop that takes the first of an array each time. Matrices stay in registers only if each
// index is a constant, and NVIDIA's compiler does not unroll a long loop, even when asked.
#define MOVE_DOWN(array)                                                                           \
    [[unroll]] for (int i = 1; i < array.length(); i++) array[i - 1] = array[i]

void to_room(Sums matrix)
{
    subgroup_sync(); // the room is free
    coopMatStore(matrix, rooms, first_row() * ROOM_PITCH, ROOM_PITCH, BY_ROWS);
    subgroup_sync(); // and holds the matrix
}

Sums from_room()
{
    Sums matrix;
    subgroup_sync(); // the lanes have filled the room
    coopMatLoad(matrix, rooms, first_row() * ROOM_PITCH, ROOM_PITCH, BY_ROWS);
    subgroup_sync(); // and it is free
    return matrix;
}

// The largest entry, or the sum, of the lane's row.
float reduce_row(Sums matrix, bool maximum)
{
    to_room(matrix);
    vec4 all = room(0);
    [[unroll]] for (uint quad = 1; quad < ROOM_QUADS; quad++)
        all = maximum ? max(all, room(quad)) : all + room(quad);
    subgroup_sync(); // the room is free
    return maximum ? max(max(all.x, all.y), max(all.z, all.w)) : (all.x + all.y) + (all.z + all.w);
}

#ifdef CONVERTS
#define as_operand Left
#else
const uint OPERAND_PITCH = MATRIX_CHUNKS + 1;
shared uvec4 operands[TILE_M * OPERAND_PITCH];

Left as_operand(Sums weights)
{
    to_room(weights);
    EACH_OF_MINE (chunk, MATRIX_CHUNKS)
        operands[my_row() * OPERAND_PITCH + chunk] = uvec4(
            pack_quad(room(2 * chunk), OPERAND_TYPE), pack_quad(room(2 * chunk + 1), OPERAND_TYPE));
    subgroup_sync(); // the operand is written
    Left result;
    coopMatLoad(result, operands, first_row() * OPERAND_PITCH, OPERAND_PITCH, BY_ROWS);
    return result;
}
#endif

Sums scores[BLOCKS], sums[WIDE], top;
Sums total;       // of the weights as operands, so that their rounding cancels out of the results
Sums exact_total; // of them before that, for the lse; a row's entries are yet to be added up

void score(Step step)
{
    [[unroll]] for (uint block = 0; block < BLOCKS; block++)
        scores[block] = Sums(0);
    [[unroll]] for (uint d = 0; d < DEEP; d++)
        [[unroll]] for (uint block = 0; block < BLOCKS; block++)
            scores[block] = coopMatMulAdd(q[d], key_matrix(block, d), scores[block]);
    [[unroll]] for (uint block = 0; block < BLOCKS; block++)
        EACH_ENTRY (i, top)
            scores[block][i] = score_of(scores[block][i], scale);
    if (!has_bias(step))
        return;

    Query query = query_at(my_row());
    [[dont_unroll]] for (uint block = 0; block < BLOCKS; block++) {
        EACH_OF_MINE (quad, ROOM_QUADS)
            room(quad) = bias_of(query, step.first + block * MATRIX_SIZE + 4 * quad);
        Sums bias = from_room();
        EACH_ENTRY (i, top)
            bias[i] = biased(scores[0][i], bias[i]);
        MOVE_DOWN(scores);
        scores[BLOCKS - 1] = bias;
    }
}

// Returns the factors that bring the sums so far to the new top.
Sums raise_top()
{
    Sums best = top;
    bool passed = false;
    EACH_ENTRY (i, top) {
        [[unroll]] for (uint block = 0; block < BLOCKS; block++)
            best[i] = max(best[i], scores[block][i]);
        passed = passed || best[i] - top[i] > SLACK;
    }
    if (!subgroupAny(passed))
        return Sums(1);

    float row_best = reduce_row(best, true);
    EACH_OF_MINE (quad, ROOM_QUADS)
        room(quad) = vec4(row_best);
    Sums raised = from_room(), shrink;
    EACH_ENTRY (i, top)
        shrink[i] = weight_of(top[i], raised[i]);
    top = raised;
    return shrink;
}

// This is done at every step: behind a branch, NVIDIA's compiler keeps two copies of the sums.
void scale_sums(Sums shrink)
{
    total *= shrink;
    exact_total *= shrink;
    [[unroll]] for (uint c = 0; c < WIDE; c++)
        sums[c] *= shrink;
}

float rounded_to_bf16(float weight)
{
    uint bits = min(floatBitsToUint(weight), 0x7FFF0000u); // so that NaN does not carry over
    return uintBitsToFloat(bits + 0x8000u & 0xFFFF0000u);
}

void add_values(Left weights, uint block)
{
    total = coopMatMulAdd(weights, Right(1), total);
    [[unroll]] for (uint c = 0; c < WIDE; c++)
        sums[c] = coopMatMulAdd(weights, value_matrix(block, c), sums[c]);
}

// One block's weights are worked out while the matrix units are busy with the one before.
void add_block(uint block)
{
    if (block >= BLOCKS)
        return;
    Sums exact, rounded; // converting a matrix to bf16 need not round, and on an H100 does not
    EACH_ENTRY (i, top) {
        exact[i] = exp2(below(scores[block][i], top[i]) * LOG2_E + log2(WEIGHT_GAIN));
        rounded[i] = OPERAND_TYPE == TRD_BF16 ? rounded_to_bf16(exact[i]) : exact[i];
    }
    exact_total += exact;
    add_values(as_operand(rounded), block);
    if (REFINED)
        add_values(as_operand(exact - rounded), block);
}

void store_results()
{
    bool exists = my_row() < work.rows;
    float row_total = reduce_row(total, true), row_top = reduce_row(top, true);
    float factor = result_factor(row_total, widened_scale(kv_type));
    if (with_lse != 0)
        row_total = reduce_row(exact_total, false);
    if (exists && thread_index() % LANES == 0)
        store_totals(my_row(), row_top, row_total / WEIGHT_GAIN);

    uint64_t address = result_address(my_row());
    [[dont_unroll]] for (uint c = 0; c < WIDE; c++) {
        to_room(sums[0]);
        MOVE_DOWN(sums);
        EACH_OF_MINE (quad, ROOM_QUADS)
            if (exists)
                store_result(address, c * MATRIX_SIZE + 4 * quad, in_order(room(quad)) * factor);
    }
}

void main()
{
    if (!find_work())
        return;
    Step step = first_step();
    begin_fetching();
    find_pages(step);
    fetch_keys(step);
    take_queries(first_row());
    find_common_keys();
    top = Sums(LOWEST);
    total = exact_total = Sums(0);
    [[unroll]] for (uint c = 0; c < WIDE; c++)
        sums[c] = Sums(0);

    while_in_part (step) {
        hold_keys();
        put_keys();
        barrier(); // the keys are written, and the last values have been read
        fetch_values(step);
        Step next = step_after(step);
        find_pages(next);
        score(step);
        scale_sums(raise_top());
        if (ONE_PLACE)
            barrier(); // the keys have been read
        hold_values();
        put_values(step);
        barrier(); // the values are written, and the keys have been read
        fetch_keys(next);
        add_block(0), add_block(1), add_block(2), add_block(3); // a loop might not be unrolled
        if (ONE_PLACE)
            barrier(); // the values have been read
        step = next;
    }
    store_results();
}
