// Attention on KHR cooperative matrices, with a running softmax in f32.
//
// Each of the PARTS_M subgroups owns one matrix's height of queries, and keeps them and their
// results in matrices. The group copies TILE_N keys to shared memory, and later their values to the
// same place. Which thread holds which entry of a matrix is the driver's secret, so the scores pass
// through the subgroup's own shared memory, where a team takes each query and turns them into
// weights.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/matrices.glsl"
#include "kernels/attention/tiles.glsl"

const uint LANES = SUBGROUP_SIZE / MATRIX_SIZE;
#include "kernels/glsl/teams.glsl"

const uint DEEP = (width + MATRIX_SIZE - 1) / MATRIX_SIZE; // matrices across a query or a key
const uint WIDE = (value_width + MATRIX_SIZE - 1) / MATRIX_SIZE;
const uint BLOCKS = TILE_N / MATRIX_SIZE; // matrices of keys

// Rows in shared memory have one chunk to spare, which puts a matrix's rows in different banks.
const uint PITCH = (DEEP > WIDE ? DEEP : WIDE) * MATRIX_CHUNKS + 1;
const uint SCORE_PITCH = TILE_N / 4 + 1;
const uint WEIGHT_PITCH = TILE_N / 8 + 1;
const uint MY_CHUNKS = TILE_N / 8 / LANES; // of weights, for a lane

shared uvec4 heads[TILE_N * PITCH];
shared vec4 scores[TILE_M * SCORE_PITCH];
shared uvec4 weights[TILE_M * WEIGHT_PITCH];

#define first_row() (gl_SubgroupID * MATRIX_SIZE)

// Copies TILE_N heads to shared memory, with zeros for the tokens and columns that do not exist.
void copy_heads(uint64_t address, uint64_t stride, uint first, uint tokens, uint row_width,
                uint matrices)
{
    barrier(); // the heads before these have been read
    uint chunks = matrices * MATRIX_CHUNKS;
    [[unroll]] for (uint step = 0; step < TILE_N * chunks; step += THREADS) {
        uint row = (step + thread_index()) / chunks, chunk = (step + thread_index()) % chunks;
        uvec4 bits = uvec4(0);
        if (row < TILE_N && first + row < tokens && 8 * chunk < row_width)
            bits = Word4(address + stride * (first + row) + 16 * chunk).bits;
        if (row < TILE_N)
            heads[row * PITCH + chunk] = bits;
    }
    barrier(); // these are written
}

Left q[DEEP];
Sums sums[WIDE];

void load_queries(Work work)
{
    for (uint first = 0; first < TILE_M; first += TILE_N) {
        copy_heads(work.q, p.q.token_stride, first, work.queries, width, DEEP);
        if (first_row() - first < TILE_N)
            [[unroll]] for (uint d = 0; d < DEEP; d++)
                coopMatLoad(q[d], heads, (first_row() - first) * PITCH + d * MATRIX_CHUNKS, PITCH,
                            BY_ROWS);
    }
}

void score()
{
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
        Sums products = Sums(0);
        [[unroll]] for (uint d = 0; d < DEEP; d++) {
            Right k;
            coopMatLoad(k, heads, block * MATRIX_SIZE * PITCH + d * MATRIX_CHUNKS, PITCH,
                        BY_COLUMNS);
            products = coopMatMulAdd(q[d], k, products);
        }
        coopMatStore(products, scores, first_row() * SCORE_PITCH + block * MATRIX_SIZE / 4,
                     SCORE_PITCH, BY_ROWS);
    }
    subgroupBarrier(); // the scores are written
}

// Multiplies each query's sums by its team's `factor`, through a matrix of them in place of the
// scores.
void scale_sums(float factor)
{
    subgroupBarrier(); // the scores have been read
    for (uint quad = lane_index(); quad < MATRIX_SIZE / 4; quad += LANES)
        scores[team_index() * SCORE_PITCH + quad] = vec4(factor);
    subgroupBarrier(); // the factors, and any weights, are written
    Sums factors;
    coopMatLoad(factors, scores, first_row() * SCORE_PITCH, SCORE_PITCH, BY_ROWS);
    [[unroll]] for (uint c = 0; c < WIDE; c++)
        sums[c] *= factors;
}

float top = -INFINITY; // the team's query's best score so far, in powers of two
float total = 0;       // the lane's share of its weights

void weigh(Work work, uint first)
{
    uint query = team_index(), first_quad = 2 * MY_CHUNKS * lane_index();
    vec4 mine[2 * MY_CHUNKS];
    float old_top = top;
    [[unroll]] for (uint i = 0; i < 2 * MY_CHUNKS; i++) {
        mine[i] = scores[query * SCORE_PITCH + first_quad + i] * (p.scale * LOG2_E);
        if (needs_mask(work, first))
            [[unroll]] for (uint j = 0; j < 4; j++)
                if (!sees(work.keys, work.reach, query, first + 4 * (first_quad + i) + j))
                    mine[i][j] = -INFINITY;
        top = max(top, max_of(mine[i]));
    }
    top = team_max(top);

    float shrink = exp2(old_top - origin_of(top));
    total *= shrink;
    [[unroll]] for (uint i = 0; i < MY_CHUNKS; i++) {
        vec4 low = exp2(mine[2 * i] - origin_of(top)),
             high = exp2(mine[2 * i + 1] - origin_of(top));
        total += sum_of(low + high);
        weights[query * WEIGHT_PITCH + first_quad / 2 + i] =
            uvec4(pack_quad(low, OPERAND_TYPE), pack_quad(high, OPERAND_TYPE));
    }
    scale_sums(shrink);
}

void add_values()
{
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
        Left weight;
        coopMatLoad(weight, weights, first_row() * WEIGHT_PITCH + block * MATRIX_CHUNKS,
                    WEIGHT_PITCH, BY_ROWS);
        [[unroll]] for (uint c = 0; c < WIDE; c++) {
            Right v;
            coopMatLoad(v, heads, block * MATRIX_SIZE * PITCH + c * MATRIX_CHUNKS, PITCH, BY_ROWS);
            sums[c] = coopMatMulAdd(weight, v, sums[c]);
        }
    }
}

void store_results(Work work)
{
    uint query = team_index();
    total = team_sum(total);
    Row result =
        dense_row(work.result + p.result.token_stride * query, value_width, out_type, true);
    [[unroll]] for (uint c = 0; c < WIDE; c++) {
        subgroupBarrier(); // the scores' place is free
        coopMatStore(sums[c], scores, first_row() * SCORE_PITCH, SCORE_PITCH, BY_ROWS);
        subgroupBarrier(); // and holds these sums
        for (uint quad = lane_index(); quad < MATRIX_SIZE / 4; quad += LANES)
            if (query < work.queries && c * MATRIX_SIZE + 4 * quad < value_width)
                store(result, c * MATRIX_SIZE + 4 * quad,
                      total == 0 ? vec4(0) : scores[query * SCORE_PITCH + quad] / total);
    }
}

void main()
{
    Work work = find_work();
    if (work.queries == 0)
        return;
    load_queries(work);
    [[unroll]] for (uint c = 0; c < WIDE; c++)
        sums[c] = Sums(0);
    for (uint first = 0; first < work.keys; first += TILE_N) {
        copy_heads(work.k, p.k.token_stride, first, work.keys, width, DEEP);
        score();
        weigh(work, first);
        copy_heads(work.v, p.v.token_stride, first, work.keys, value_width, WIDE);
        add_values();
    }
    store_results(work);
}
