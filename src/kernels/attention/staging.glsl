// How the kernels on matrix units get their operands. Keys and values are fetched into registers
// in chunks of 8 entries, and later put in shared memory as operands, so that other work can hide
// the wait. What does not exist becomes zeros.
#extension GL_KHR_shader_subgroup_ballot : require

const bool PAGED = layout_kind != TRD_LAYOUT_DENSE;
const bool FP8 = kv_type == TRD_E4M3 || kv_type == TRD_E5M2;

// The few columns of a narrow head can all nearly cancel, and then weights of 8 bits are too coarse
// for the contract. So what their rounding left out is multiplied by the values too.
const bool REFINED = OPERAND_TYPE == TRD_BF16 && value_width <= 32;

const uint DEEP = (width + MATRIX_SIZE - 1) / MATRIX_SIZE; // matrices across a query or a key
const uint WIDE = (value_width + MATRIX_SIZE - 1) / MATRIX_SIZE;
const uint BLOCKS = TILE_K / MATRIX_SIZE; // matrices of keys in a step
const uint K_CHUNKS = DEEP * MATRIX_CHUNKS, V_CHUNKS = WIDE * MATRIX_CHUNKS;

// Shared memory has a line for each key and for each value; from a split cache, a line for each
// column of the values. A chunk to spare in each puts a matrix's rows in different banks. The kernel
// says whether the values take the place of the keys, with ONE_PLACE.
const uint K_PITCH = K_CHUNKS + 1, V_PITCH = (SPLIT_CACHE ? TILE_K / 8 : V_CHUNKS) + 1;
const uint KEYS_END = TILE_K * K_PITCH, VALUES_AT = ONE_PLACE ? 0 : KEYS_END;
const uint VALUES_END = VALUES_AT + (SPLIT_CACHE ? 8 * V_CHUNKS : TILE_K) * V_PITCH;
shared uvec4 heads[KEYS_END > VALUES_END ? KEYS_END : VALUES_END];

#define THREAD gl_LocalInvocationIndex

// The threads form a grid of TOKENS by ACROSS chunks. RUN neighbours take chunks that lie side by
// side in memory, and a thread's tokens follow each other, so that eight of them share a page.
const uint SIDE_BY_SIDE = SPLIT_CACHE ? (FP8 ? 2 : 1) : K_CHUNKS <= 4 ? 4 : FP8 && K_CHUNKS > 8 ? 16 : 8;
const uint TOKENS = THREADS / SIDE_BY_SIDE < TILE_K ? THREADS / SIDE_BY_SIDE : TILE_K;
const uint ACROSS = THREADS / TOKENS, RUN = SPLIT_CACHE ? SIDE_BY_SIDE : ACROSS;
const uint ROUNDS = TILE_K / TOKENS;
#define my_token(round) (THREAD / RUN % TOKENS * ROUNDS + (round))
#define my_chunk(turn) (THREAD / (RUN * TOKENS) * RUN + THREAD % RUN + (turn)*ACROSS)

// A split cache's chunks of values are 8 tokens of one column.
const uint COLUMNS = THREADS / (TILE_K / 8);
#define my_eighth() (THREAD / (2 * COLUMNS) * 2 + THREAD % 2)
#define my_column(turn) (THREAD / 2 % COLUMNS + (turn)*COLUMNS)

const uint K_TURNS = (K_CHUNKS + ACROSS - 1) / ACROSS, V_TURNS = (V_CHUNKS + ACROSS - 1) / ACROSS;
const uint COLUMN_TURNS = (8 * V_CHUNKS + COLUMNS - 1) / COLUMNS;
uvec4 k_chunks[ROUNDS * K_TURNS], v_chunks[SPLIT_CACHE ? COLUMN_TURNS : ROUNDS * V_TURNS];

// What every step needs of the parameters. They pass through a broadcast, which keeps them in the
// subgroup's own registers: NVIDIA's compiler would else load them again at each step.
struct Source {
    uint64_t address;
    uint token_stride, page_stride, column_stride;
};
Source keys, values;
uint64_t table;
uint page_shift, page_count;
float scale; // of products with the keys as operands

#define pinned(value) subgroupBroadcastFirst(uint(value))
#define pinned_address(address) (uint64_t(pinned((address) >> 32)) << 32 | pinned(address))

Source source_of(trd_cache cache)
{
    uint64_t address =
        trd_cache_address(cache, PAGED ? 0 : work.sequence, work.first_key, work.kv_head);
    return Source(pinned_address(address), pinned(cache.token_stride), pinned(cache.outer_stride),
                  pinned(cache.column_stride));
}

void begin_staging()
{
    keys = source_of(p.k);
    values = source_of(p.v);
    table = pinned_address(p.paging.tables + p.paging.table_stride * work.sequence);
    page_shift = pinned(p.paging.page_shift);
    page_count = pinned(p.paging.pages);
    scale = subgroupBroadcastFirst(p.scale * widened_scale(kv_type));
}

// Of the thread's tokens, in the step that is to be fetched.
uint pages[(ROUNDS + 7) / 8], eighth_page;

#define page_of(key) uint(load_int(table, min(key, work.end - 1) >> page_shift))

void find_pages(Step step)
{
    [[unroll]] for (uint i = 0; PAGED && i < pages.length(); i++)
        pages[i] = page_of(step.first + my_token(8 * i));
    if (SPLIT_CACHE)
        eighth_page = page_of(step.first + 8 * my_eighth());
}

uint64_t token_address(Source source, uint page, uint key)
{
    if (!PAGED)
        return source.address + uint64_t(source.token_stride) * key;
    return source.address + uint64_t(source.page_stride) * page +
           uint64_t(source.token_stride) * (key & (1u << page_shift) - 1);
}

uint64_t round_address(Source source, Step step, uint round)
{
    return token_address(source, pages[round / 8], step.first + my_token(round / 8 * 8)) +
           uint64_t(source.token_stride) * (round % 8);
}

// Whether the group has any of `count` keys in one page.
bool is_present(uint page, uint key, uint count)
{
    uint room = !PAGED || page < page_count ? work.end - work.begin + count - 1 : 0;
    return key + count - 1 - work.begin < room;
}

uvec4 load_chunk(uint64_t address, bool present)
{
    uvec4 bits = uvec4(0);
    if (present)
        bits = FP8 ? uvec4(Constant2(address).bits, 0, 0) : Constant4(address).bits;
    return bits;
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

void fetch_keys(Step step)
{
    [[unroll]] for (uint round = 0; round < ROUNDS; round++) {
        uint key = step.first + my_token(round);
        uint64_t address = round_address(keys, step, round);
        [[unroll]] for (uint turn = 0; turn < K_TURNS; turn++) {
            uint byte = 8 * size_of(kv_type) * my_chunk(turn);
            uint64_t offset = SPLIT_CACHE ? uint64_t(keys.column_stride) * (byte / 16) + byte % 16 : byte;
            bool within = width % (8 * ACROSS) == 0 || 8 * my_chunk(turn) < width;
            k_chunks[round * K_TURNS + turn] =
                load_chunk(address + offset, is_present(pages[round / 8], key, 1) && within);
        }
    }
}

void put_keys()
{
    [[unroll]] for (uint i = 0; i < ROUNDS * K_TURNS; i++)
        if (K_CHUNKS % ACROSS == 0 || my_chunk(i % K_TURNS) < K_CHUNKS)
            heads[my_token(i / K_TURNS) * K_PITCH + my_chunk(i % K_TURNS)] = as_operands(k_chunks[i]);
}

void fetch_columns(Step step)
{
    uint key = step.first + 8 * my_eighth();
    uint64_t address = token_address(values, eighth_page, key);
    [[unroll]] for (uint turn = 0; turn < COLUMN_TURNS; turn++) {
        bool within = COLUMN_TURNS * COLUMNS == value_width || my_column(turn) < value_width;
        v_chunks[turn] = load_chunk(address + uint64_t(values.column_stride) * my_column(turn),
                                    is_present(eighth_page, key, 8) && within);
    }
}

void fetch_values(Step step)
{
    if (SPLIT_CACHE) {
        fetch_columns(step);
        return;
    }
    [[unroll]] for (uint round = 0; round < ROUNDS; round++) {
        uint key = step.first + my_token(round);
        uint64_t address = round_address(values, step, round);
        [[unroll]] for (uint turn = 0; turn < V_TURNS; turn++) {
            bool within = value_width % (8 * ACROSS) == 0 || 8 * my_chunk(turn) < value_width;
            v_chunks[round * V_TURNS + turn] =
                load_chunk(element(address, kv_type, 8 * my_chunk(turn)),
                           is_present(pages[round / 8], key, 1) && within);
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
                    (FP8 ? swap_middles(as_operands(v_chunks[turn])) : v_chunks[turn]) & present;
        return;
    }
    [[unroll]] for (uint i = 0; i < ROUNDS * V_TURNS; i++)
        if (V_CHUNKS % ACROSS == 0 || my_chunk(i % V_TURNS) < V_CHUNKS)
            heads[VALUES_AT + my_token(i / V_TURNS) * V_PITCH + my_chunk(i % V_TURNS)] =
                as_operands(v_chunks[i]);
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
    if (SPLIT_CACHE)
        coopMatLoad(v, heads, VALUES_AT + c * MATRIX_SIZE * V_PITCH + block * MATRIX_CHUNKS, V_PITCH,
                    BY_COLUMNS);
    else
        coopMatLoad(v, heads, VALUES_AT + block * MATRIX_SIZE * V_PITCH + c * MATRIX_CHUNKS, V_PITCH,
                    BY_ROWS);
    return v;
}
