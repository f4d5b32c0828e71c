// How the kernels on matrix units fetch a step's keys and values: into registers, in chunks of 8
// entries, so that other work can hide the wait. What does not exist becomes zeros.
#extension GL_KHR_shader_subgroup_ballot : require

const bool PAGED = layout_kind != TRD_LAYOUT_DENSE;
const bool FP8 = kv_type == TRD_E4M3 || kv_type == TRD_E5M2;

const uint DEEP = (width + MATRIX_SIZE - 1) / MATRIX_SIZE; // matrices across a query or a key
const uint WIDE = (value_width + MATRIX_SIZE - 1) / MATRIX_SIZE;
const uint K_CHUNKS = DEEP * MATRIX_CHUNKS, V_CHUNKS = WIDE * MATRIX_CHUNKS;

#define THREAD gl_LocalInvocationIndex

// The threads form a grid of TOKENS by ACROSS chunks. RUN neighbours take chunks that lie side by
// side in memory, if they can a whole cache line. A thread's tokens follow each other, so that
// eight of them share a page.
const uint LINE_CHUNKS = K_CHUNKS <= 4 ? 4 : FP8 && K_CHUNKS > 8 ? 16 : 8;
const uint SIDE_BY_SIDE = !SPLIT_CACHE ? LINE_CHUNKS : FP8 ? 2 : 1;
const uint TOKENS = THREADS / SIDE_BY_SIDE < TILE_K ? THREADS / SIDE_BY_SIDE : TILE_K;
const uint ACROSS = THREADS / TOKENS, RUN = SPLIT_CACHE ? SIDE_BY_SIDE : ACROSS;
const uint ROUNDS = TILE_K / TOKENS;
const uint K_TURNS = (K_CHUNKS + ACROSS - 1) / ACROSS, V_TURNS = (V_CHUNKS + ACROSS - 1) / ACROSS;
#define my_token(round) (THREAD / RUN % TOKENS * ROUNDS + (round))
#define my_chunk(turn) (THREAD / (RUN * TOKENS) * RUN + THREAD % RUN + (turn)*ACROSS)

// A split cache's chunks of values are 8 tokens of one column.
const uint COLUMNS = THREADS / (TILE_K / 8), COLUMN_TURNS = (8 * V_CHUNKS + COLUMNS - 1) / COLUMNS;
#define my_eighth() (THREAD / (2 * COLUMNS) * 2 + THREAD % 2)
#define my_column(turn) (THREAD / 2 % COLUMNS + (turn)*COLUMNS)

const uint K_LOADS = ROUNDS * K_TURNS, V_LOADS = SPLIT_CACHE ? COLUMN_TURNS : ROUNDS * V_TURNS;
uvec4 k_chunks[K_LOADS], v_chunks[V_LOADS];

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

void begin_fetching()
{
    keys = source_of(p.k);
    values = source_of(p.v);
    table = p.paging.tables + p.paging.table_stride * work.sequence;
    table = pinned_address(work.end > 0 ? table : uint64_t(stored)); // else it may have no entry
    page_shift = pinned(p.paging.page_shift);
    page_count = pinned(p.paging.pages);
    scale = subgroupBroadcastFirst(p.scale * widened_scale(kv_type));
}

// Of the thread's tokens, in the step that is to be fetched.
uint pages[(ROUNDS + 7) / 8], eighth_page;

#define page_of(key) uint(load_int(table, min(key, max(work.end, 1) - 1) >> page_shift))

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
    bool readable = (!PAGED || page < page_count) && work.begin < work.end;
    return key + count - 1 - work.begin < (readable ? work.end - work.begin + count - 1 : 0);
}

// On an H100, it pays to let the compiler move the loads of 16-bit chunks, but not those of FP8.
uvec4 load_chunk(uint64_t address, bool present)
{
    uvec4 bits = uvec4(0);
    if (present)
        bits = FP8 ? uvec4(Word2(address).bits, 0, 0) : Constant4(address).bits;
    return bits;
}

void fetch_keys(Step step)
{
    [[unroll]] for (uint round = 0; round < ROUNDS; round++) {
        uint key = step.first + my_token(round);
        uint64_t address = round_address(keys, step, round);
        [[unroll]] for (uint turn = 0; turn < K_TURNS; turn++) {
            uint byte = 8 * size_of(kv_type) * my_chunk(turn);
            uint64_t offset =
                SPLIT_CACHE ? uint64_t(keys.column_stride) * (byte / 16) + byte % 16 : byte;
            bool within = width % (8 * ACROSS) == 0 || 8 * my_chunk(turn) < width;
            k_chunks[round * K_TURNS + turn] =
                load_chunk(address + offset, is_present(pages[round / 8], key, 1) && within);
        }
    }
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
