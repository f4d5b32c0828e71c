// How the kernels on matrix units get their operands. Keys and values are fetched into registers
// in chunks of 8 entries, and later put in shared memory as operands, so that other work can hide
// the wait. What does not exist becomes zeros.

const bool FP8 = kv_type == TRD_E4M3 || kv_type == TRD_E5M2;

const uint DEEP = (width + MATRIX_SIZE - 1) / MATRIX_SIZE; // matrices across a query or a key
const uint WIDE = (value_width + MATRIX_SIZE - 1) / MATRIX_SIZE;
const uint BLOCKS = TILE_K / MATRIX_SIZE; // matrices of keys in a step
const uint K_CHUNKS = DEEP * MATRIX_CHUNKS, V_CHUNKS = WIDE * MATRIX_CHUNKS;

// Shared memory has a line for each key and then for each value; from a split cache, a line for
// each column of the values. A chunk to spare in each puts a matrix's rows in different banks.
const uint K_PITCH = K_CHUNKS + 1, V_PITCH = (SPLIT_CACHE ? TILE_K / 8 : V_CHUNKS) + 1;
const uint VALUES_AT = TILE_K * K_PITCH;
shared uvec4 heads[VALUES_AT + (SPLIT_CACHE ? 8 * V_CHUNKS : TILE_K) * V_PITCH];

// The threads form a grid of TOKENS by ACROSS chunks. RUN neighbours take chunks that lie side by
// side in memory, and a thread has few tokens, so it looks up few pages.
const uint SIDE_BY_SIDE = SPLIT_CACHE ? (FP8 ? 2 : 1) : K_CHUNKS <= 4 ? 4 : 8;
const uint TOKENS = THREADS / SIDE_BY_SIDE < TILE_K ? THREADS / SIDE_BY_SIDE : TILE_K;
const uint ACROSS = THREADS / TOKENS, RUN = SPLIT_CACHE ? SIDE_BY_SIDE : ACROSS;
#define my_token(round) (thread_index() / RUN % TOKENS + (round)*TOKENS)
#define my_chunk(turn) (thread_index() / (RUN * TOKENS) * RUN + thread_index() % RUN + (turn)*ACROSS)

// A split cache's chunks of values are 8 tokens of one column.
const uint COLUMNS = THREADS / (TILE_K / 8);
#define my_eighth() (thread_index() % (TILE_K / 8))
#define my_column(turn) (thread_index() / (TILE_K / 8) + (turn)*COLUMNS)

const uint ROUNDS = TILE_K / TOKENS;
const uint K_TURNS = (K_CHUNKS + ACROSS - 1) / ACROSS, V_TURNS = (V_CHUNKS + ACROSS - 1) / ACROSS;
const uint COLUMN_TURNS = (8 * V_CHUNKS + COLUMNS - 1) / COLUMNS;
uvec4 k_chunks[ROUNDS * K_TURNS], v_chunks[SPLIT_CACHE ? COLUMN_TURNS : ROUNDS * V_TURNS];

uvec4 load_chunk(uint64_t address, bool present)
{
    uvec4 bits = uvec4(0);
    if (present)
        bits = FP8 ? uvec4(Word2(address).bits, 0, 0) : Word4(address).bits;
    return bits;
}

// The operands are the cache's numbers divided by widened_scale(kv_type).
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

void fetch_keys(Step step)
{
    [[unroll]] for (uint round = 0; round < ROUNDS; round++) {
        Head key = head_at(p.k, step.first + my_token(round), 1);
        [[unroll]] for (uint turn = 0; turn < K_TURNS; turn++) {
            uint byte = 8 * size_of(kv_type) * my_chunk(turn);
            uint64_t offset = SPLIT_CACHE ? p.k.column_stride * (byte / 16) + byte % 16 : byte;
            bool within = width % (8 * ACROSS) == 0 || 8 * my_chunk(turn) < width;
            k_chunks[round * K_TURNS + turn] =
                load_chunk(key.address + offset, key.present && within);
        }
    }
}

void put_keys()
{
    [[unroll]] for (uint i = 0; i < ROUNDS * K_TURNS; i++)
        if (K_CHUNKS % ACROSS == 0 || my_chunk(i % K_TURNS) < K_CHUNKS)
            heads[my_token(i / K_TURNS) * K_PITCH + my_chunk(i % K_TURNS)] = as_operands(k_chunks[i]);
}

void fetch_values(Step step)
{
    if (SPLIT_CACHE) {
        Head eight = head_at(p.v, step.first + 8 * my_eighth(), 8);
        [[unroll]] for (uint turn = 0; turn < COLUMN_TURNS; turn++) {
            bool within = value_width % COLUMNS == 0 && 8 * V_CHUNKS == value_width ||
                          my_column(turn) < value_width;
            v_chunks[turn] = load_chunk(eight.address + p.v.column_stride * my_column(turn),
                                        eight.present && within);
        }
        return;
    }
    [[unroll]] for (uint round = 0; round < ROUNDS; round++) {
        Head value = head_at(p.v, step.first + my_token(round), 1);
        [[unroll]] for (uint turn = 0; turn < V_TURNS; turn++) {
            bool within = value_width % (8 * ACROSS) == 0 || 8 * my_chunk(turn) < value_width;
            v_chunks[round * V_TURNS + turn] = load_chunk(
                element(value.address, kv_type, 8 * my_chunk(turn)), value.present && within);
        }
    }
}

// The bits of a chunk of 8 tokens from `key` on that belong to the group's keys.
uvec4 present_bits(uint key)
{
    uvec4 pairs = key + uvec4(0, 2, 4, 6) - work.begin, count = uvec4(work.end - work.begin);
    return uvec4(lessThan(pairs, count)) * 0xFFFFu | uvec4(lessThan(pairs + 1, count)) * 0xFFFF0000u;
}

void put_values(Step step)
{
    if (SPLIT_CACHE) {
        uvec4 present = present_bits(step.first + 8 * my_eighth());
        [[unroll]] for (uint turn = 0; turn < COLUMN_TURNS; turn++)
            if (8 * V_CHUNKS % COLUMNS == 0 || my_column(turn) < 8 * V_CHUNKS)
                heads[VALUES_AT + my_column(turn) * V_PITCH + my_eighth()] =
                    as_operands(v_chunks[turn]) & present;
        return;
    }
    [[unroll]] for (uint i = 0; i < ROUNDS * V_TURNS; i++)
        if (V_CHUNKS % ACROSS == 0 || my_chunk(i % V_TURNS) < V_CHUNKS)
            heads[VALUES_AT + my_token(i / V_TURNS) * V_PITCH + my_chunk(i % V_TURNS)] =
                as_operands(v_chunks[i]);
}

Left q[DEEP];

// Takes one matrix's height of rows, from the subgroup's `first_row` on, by way of the keys' place.
void take_queries(uint first_row)
{
    const uint ROWS = TILE_M < TILE_K ? TILE_M : TILE_K;
    const uint LOADS = (ROWS * K_CHUNKS + THREADS - 1) / THREADS;
    for (uint first = 0; first < TILE_M; first += ROWS) {
        uvec4 chunks[LOADS];
        [[unroll]] for (uint i = 0; i < LOADS; i++) {
            uint at = thread_index() + i * THREADS, row = first + at / K_CHUNKS;
            chunks[i] = uvec4(0);
            if (row < work.rows && at % K_CHUNKS * 8 < width)
                chunks[i] = Word4(row_address(p.q, row) + at % K_CHUNKS * 16).bits;
        }
        [[unroll]] for (uint i = 0; i < LOADS; i++) {
            uint at = thread_index() + i * THREADS;
            if (at < ROWS * K_CHUNKS)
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
    if (SPLIT_CACHE)
        coopMatLoad(v, heads, VALUES_AT + c * MATRIX_SIZE * V_PITCH + block * MATRIX_CHUNKS, V_PITCH,
                    BY_COLUMNS);
    else
        coopMatLoad(v, heads, VALUES_AT + block * MATRIX_SIZE * V_PITCH + c * MATRIX_CHUNKS, V_PITCH,
                    BY_ROWS);
    return v;
}
