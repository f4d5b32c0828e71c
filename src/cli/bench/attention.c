// Benchmarks of attention. Dense tensors lie as PyTorch's do, with the heads outside the tokens.
#include "treadle/attention.h"
#include "cli/bench/rig.h"
#include "common/fail.h"
#include "common/numbers.h"

enum { PAGE_SIZE = 16, LONG_SEQUENCE = 100 };

typedef struct sizes {
    int64_t sequences, heads, kv_heads, keys, width;
} sizes;

static sizes sizes_of(const trd_bench *bench)
{
    const int64_t *s = bench->sizes;
    return (sizes){s[0], s[1], s[2], s[3], s[4]};
}

static trd_tensor dense_heads(trd_rig *rig, int64_t sequences, int64_t heads, int64_t tokens)
{
    int64_t shape[] = {sequences, heads, tokens, sizes_of(rig->bench).width};
    return trd_tensor_transpose(trd_rig_tensor(rig, trd_rig_type(rig->bench), 4, shape, NULL), 1,
                                2);
}

// Each turn has keys and values of its own, one after another in their buffers.
static void turn_cache(const trd_rig *rig, trd_op *op, size_t turn)
{
    (void)rig;
    trd_attention_desc *desc = (trd_attention_desc *)op;
    int64_t elements = desc->k.shape[0] * desc->k.strides[0];
    desc->k.offset = desc->v.offset = turn * (uint64_t)elements * trd_type_size(desc->k.type);
}

static trd_attention_desc describe_dense(trd_rig *rig, int64_t queries, size_t turns)
{
    sizes s = sizes_of(rig->bench);
    trd_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_ATTENTION, sizeof desc);
    desc.q = dense_heads(rig, s.sequences, s.heads, queries);
    desc.k = dense_heads(rig, (int64_t)turns * s.sequences, s.kv_heads, s.keys);
    desc.v = dense_heads(rig, (int64_t)turns * s.sequences, s.kv_heads, s.keys);
    desc.k.shape[0] = desc.v.shape[0] = s.sequences;
    desc.out = dense_heads(rig, s.sequences, s.heads, queries);
    return desc;
}

// A boolean mask for all sequences and heads, in which a query sees the keys up to its own.
static trd_tensor triangle(trd_rig *rig, int64_t tokens)
{
    bool *seen = calloc((size_t)tokens, (size_t)tokens);
    if (!seen)
        rig->status = TRD_NO_MEMORY(rig->error);
    for (int64_t query = 0; seen && query < tokens; query++)
        memset(seen + query * tokens, true, (size_t)query + 1);
    trd_tensor mask = trd_rig_tensor(rig, TRD_BOOL, 2, (int64_t[]){tokens, tokens}, seen);
    free(seen);
    return mask;
}

trd_status trd_bench_prefill(const trd_bench *bench, trd_error *error)
{
    sizes s = sizes_of(bench);
    trd_rig rig = {.bench = bench, .error = error};
    trd_attention_desc desc = describe_dense(&rig, s.keys, 1);
    desc.causal = bench->options & TRD_BENCH_CAUSAL;
    if (bench->options & TRD_BENCH_MASKED)
        desc.mask = triangle(&rig, s.keys);
    double scores = (double)(s.sequences * s.heads) * (double)(s.keys * s.keys);
    trd_bench_result result = {.flops = (bench->options ? 2 : 4) * scores * (double)s.width};
    return trd_rig_finish(&rig, &desc.op, NULL, 1, result);
}

static double cache_bytes(sizes s, int64_t tokens, trd_type type)
{
    return 2 * (double)tokens * (double)(s.kv_heads * s.width) * (double)trd_type_size(type);
}

trd_status trd_bench_decode(const trd_bench *bench, trd_error *error)
{
    sizes s = sizes_of(bench);
    trd_bench_result result = {.bytes = cache_bytes(s, s.sequences * s.keys, trd_rig_type(bench))};
    size_t turns = trd_rig_turns(result.bytes);
    trd_rig rig = {.bench = bench, .error = error};
    trd_attention_desc desc = describe_dense(&rig, 1, turns);
    return trd_rig_finish(&rig, &desc.op, turn_cache, turns, result);
}

// The sequences of a paged case. Each turn has a table of its own, over pages of its own.
typedef struct paging {
    int64_t first_length, length; // of the first sequence, and of each of the others
    int64_t tokens, pages, most_pages;
    size_t turns;
} paging;

static paging paging_of(const trd_bench *bench, trd_type type)
{
    sizes s = sizes_of(bench);
    paging p = {.length = s.keys};
    p.first_length = bench->options & TRD_BENCH_UNEVEN ? LONG_SEQUENCE * s.keys : s.keys;
    p.tokens = p.first_length + (s.sequences - 1) * p.length;
    p.turns = trd_rig_turns(cache_bytes(s, p.tokens, type));
    p.most_pages = trd_ceil_div(p.first_length, PAGE_SIZE);
    p.pages =
        (int64_t)p.turns * (p.most_pages + (s.sequences - 1) * trd_ceil_div(s.keys, PAGE_SIZE));
    return p;
}

// Deals the pages out in a random order.
static void deal_pages(trd_rig *rig, const paging *p, int32_t *tables, int32_t *deck)
{
    int64_t sequences = sizes_of(rig->bench).sequences, left = p->pages;
    for (int64_t page = 0; page < p->pages; page++)
        deck[page] = (int32_t)page;
    for (int64_t row = 0; row < (int64_t)p->turns * sequences; row++) {
        int64_t length = row % sequences ? p->length : p->first_length;
        for (int64_t i = 0; i * PAGE_SIZE < length && left > 0; i++) {
            int32_t *drawn = &deck[trd_random_between(&rig->random, 0, --left)];
            tables[row * p->most_pages + i] = *drawn;
            *drawn = deck[left];
        }
    }
}

static void describe_sequences(trd_rig *rig, const paging *p, trd_paged_attention_desc *desc)
{
    int64_t sequences = sizes_of(rig->bench).sequences;
    int64_t shape[] = {(int64_t)p->turns * sequences, p->most_pages};
    int32_t *tables = calloc((size_t)(shape[0] * shape[1]), sizeof *tables);
    int32_t *numbers = calloc((size_t)p->pages, sizeof *numbers);
    if (rig->status == TRD_OK && (!tables || !numbers))
        rig->status = TRD_NO_MEMORY(rig->error);
    if (rig->status == TRD_OK && tables && numbers) {
        deal_pages(rig, p, tables, numbers);
        for (int64_t i = 0; i < sequences; i++)
            numbers[i] = (int32_t)(i ? p->length : p->first_length);
    }
    desc->page_tables =
        trd_tensor_slice(trd_rig_tensor(rig, TRD_I32, 2, shape, tables), 0, 0, sequences);
    desc->kv_lengths = trd_rig_tensor(rig, TRD_I32, 1, &sequences, numbers);
    free(tables);
    free(numbers);
}

static void describe_cache(trd_rig *rig, trd_type type, int64_t pages,
                           trd_paged_attention_desc *desc)
{
    sizes s = sizes_of(rig->bench);
    int64_t run = 16 / (int64_t)trd_type_size(type);
    int64_t token_major[] = {pages, PAGE_SIZE, s.kv_heads, s.width};
    int64_t split_keys[] = {pages, s.kv_heads, s.width / run, PAGE_SIZE, run};
    int64_t split_values[] = {pages, s.kv_heads, s.width, PAGE_SIZE};
    bool split = rig->bench->options & TRD_BENCH_SPLIT;
    desc->k_cache =
        trd_rig_tensor(rig, type, split ? 5 : 4, split ? split_keys : token_major, NULL);
    desc->v_cache = trd_rig_tensor(rig, type, 4, split ? split_values : token_major, NULL);
}

static void turn_tables(const trd_rig *rig, trd_op *op, size_t turn)
{
    (void)rig;
    trd_tensor *tables = &((trd_paged_attention_desc *)op)->page_tables;
    tables->offset = turn * (uint64_t)(tables->shape[0] * tables->strides[0]) * sizeof(int32_t);
}

trd_status trd_bench_paged(const trd_bench *bench, trd_error *error)
{
    sizes s = sizes_of(bench);
    trd_type type = bench->options & TRD_BENCH_FP8 ? TRD_E4M3 : trd_rig_type(bench);
    paging p = paging_of(bench, type);
    trd_rig rig = {.bench = bench, .error = error};
    trd_paged_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_PAGED_ATTENTION, sizeof desc);
    int64_t shape[] = {s.sequences, s.heads, s.width};
    desc.q = trd_rig_tensor(&rig, trd_rig_type(bench), 3, shape, NULL);
    desc.out = trd_rig_tensor(&rig, trd_rig_type(bench), 3, shape, NULL);
    describe_cache(&rig, type, p.pages, &desc);
    describe_sequences(&rig, &p, &desc);
    trd_bench_result result = {.bytes = cache_bytes(s, p.tokens, type)};
    return trd_rig_finish(&rig, &desc.op, turn_tables, p.turns, result);
}
