// How the kernels on matrix units turn fetched chunks into matrices, by way of shared memory.
#include "kernels/attention/fetching.glsl"

const uint BLOCKS = TILE_K / MATRIX_SIZE; // matrices of keys in a step

// The few columns of a narrow head can all nearly cancel, and then weights of 8 bits are too coarse
// for the contract. So what their rounding left out is multiplied by the values too.
const bool REFINED = OPERAND_TYPE == TRD_BF16 && value_width <= 32;

// As operands, weights are this much larger: many keys too light for f16 may add up to something.
const float WEIGHT_GAIN = OPERAND_TYPE == TRD_F16 ? 256 : 1;

// Shared memory has a line for each key and for each value; from a split cache, a line for each
// column of the values. A chunk to spare in each puts a matrix's rows in different banks. The
// kernel says whether the values take the place of the keys, with ONE_PLACE.
const uint K_PITCH = K_CHUNKS + 1, V_PITCH = (SPLIT_CACHE ? TILE_K / 8 : V_CHUNKS) + 1;
const uint KEYS_END = TILE_K * K_PITCH, VALUES_AT = ONE_PLACE ? 0 : KEYS_END;
const uint VALUES_END = VALUES_AT + (SPLIT_CACHE ? 8 * V_CHUNKS : TILE_K) * V_PITCH;
shared uvec4 heads[KEYS_END > VALUES_END ? KEYS_END : VALUES_END];

// Chunks move on to here before they are put, so that more can be fetched meanwhile.
uvec4 k_held[K_LOADS], v_held[V_LOADS];

void hold_keys()
{
    [[unroll]] for (uint i = 0; i < K_LOADS; i++)
        k_held[i] = k_chunks[i];
}

void hold_values()
{
    [[unroll]] for (uint i = 0; i < V_LOADS; i++)
        v_held[i] = v_chunks[i];
}

// Exchanges the middle two of each four entries.
uvec4 swap_middles(uvec4 chunk)
{
    uvec2 lows = bitfieldInsert(chunk.xz, chunk.yw, 16, 16);
    uvec2 highs = bitfieldInsert(chunk.yw, chunk.xz >> 16, 0, 16);
    return uvec4(lows.x, highs.x, lows.y, highs.y);
}

// FP8 numbers come out divided by widened_scale(kv_type), and with their middles exchanged. Rather
// than undo that at each step, the kernels exchange those of the queries and of the results.
uvec4 as_operands(uvec4 bits)
{
    if (!FP8)
        return bits;
    uvec4 pairs = uvec4(widen_fp8(bits.x, kv_type), widen_fp8(bits.y, kv_type));
    if (OPERAND_TYPE == TRD_BF16) {
        [[unroll]] for (uint i = 0; i < 4; i++) {
            uvec2 wide = floatBitsToUint(unpack_pair(pairs[i], TRD_F16));
            pairs[i] = wide.x >> 16 | wide.y & 0xFFFF0000u;
        }
    }
    return pairs;
}

#define in_order(sums) (FP8 && !SPLIT_CACHE ? (sums).xzyw : (sums))

void put_keys()
{
    [[unroll]] for (uint i = 0; i < K_LOADS; i++)
        if (K_CHUNKS % ACROSS == 0 || my_chunk(i % K_TURNS) < K_CHUNKS)
            heads[my_token(i / K_TURNS) * K_PITCH + my_chunk(i % K_TURNS)] = as_operands(k_held[i]);
}

// The bits of a chunk of 8 tokens from `key` on that belong to the group's keys.
uvec4 present_bits(uint key)
{
    uvec4 pairs = key + uvec4(0, 2, 4, 6) - work.begin, count = uvec4(work.end - work.begin);
    return uvec4(lessThan(pairs, count)) * 0xFFFFu |
           uvec4(lessThan(pairs + 1, count)) * 0xFFFF0000u;
}

void put_values(Step step)
{
    if (SPLIT_CACHE) {
        uvec4 present = present_bits(step.first + 8 * my_eighth());
        [[unroll]] for (uint turn = 0; turn < COLUMN_TURNS; turn++)
            if (8 * V_CHUNKS % COLUMNS == 0 || my_column(turn) < 8 * V_CHUNKS)
                heads[VALUES_AT + my_column(turn) * V_PITCH + my_eighth()] =
                    (FP8 ? swap_middles(as_operands(v_held[turn])) : v_held[turn]) & present;
        return;
    }
    [[unroll]] for (uint i = 0; i < ROUNDS * V_TURNS; i++)
        if (V_CHUNKS % ACROSS == 0 || my_chunk(i % V_TURNS) < V_CHUNKS)
            heads[VALUES_AT + my_token(i / V_TURNS) * V_PITCH + my_chunk(i % V_TURNS)] =
                as_operands(v_held[i]);
}

// Chunk `at` of the tile's queries, counted row by row.
uvec4 query_chunk(uint at)
{
    uint row = at / K_CHUNKS, column = at % K_CHUNKS * 8;
    uint64_t address = element(row_address(p.q, min(row, work.rows - 1)), q_type, column);
    uvec4 chunk = uvec4(0);
    if (row < work.rows && column < width)
        chunk = Constant4(address).bits;
    return FP8 ? swap_middles(chunk) : chunk;
}

Left q[DEEP];

// Takes one matrix's height of rows, from the subgroup's `first_row` on, by way of the keys' place.
void take_queries(uint first_row)
{
    const uint ROWS = TILE_M < TILE_K ? TILE_M : TILE_K;
    const uint CHUNKS = ROWS * K_CHUNKS, LOADS = (CHUNKS + THREADS - 1) / THREADS;
    for (uint first = 0; first < TILE_M; first += ROWS) {
        uvec4 chunks[LOADS];
        [[unroll]] for (uint i = 0; i < LOADS; i++)
            chunks[i] = query_chunk(first * K_CHUNKS + THREAD + i * THREADS);
        [[unroll]] for (uint i = 0; i < LOADS; i++) {
            uint at = THREAD + i * THREADS;
            if (CHUNKS % THREADS == 0 || at < CHUNKS)
                heads[at / K_CHUNKS * K_PITCH + at % K_CHUNKS] = chunks[i];
        }
        barrier(); // the queries are written
        if (first_row - first < ROWS)
            [[unroll]] for (uint d = 0; d < DEEP; d++)
                coopMatLoad(q[d], heads, (first_row - first) * K_PITCH + d * MATRIX_CHUNKS, K_PITCH,
                            BY_ROWS);
        barrier(); // and read
    }
}

Right key_matrix(uint block, uint d)
{
    Right k;
    coopMatLoad(k, heads, block * MATRIX_SIZE * K_PITCH + d * MATRIX_CHUNKS, K_PITCH, BY_COLUMNS);
    return k;
}

Right value_matrix(uint block, uint c)
{
    Right v;
    uint line = SPLIT_CACHE ? c : block, across = SPLIT_CACHE ? block : c; // in matrices
    uint at = VALUES_AT + line * MATRIX_SIZE * V_PITCH + across * MATRIX_CHUNKS;
    if (SPLIT_CACHE)
        coopMatLoad(v, heads, at, V_PITCH, BY_COLUMNS);
    else
        coopMatLoad(v, heads, at, V_PITCH, BY_ROWS);
    return v;
}
