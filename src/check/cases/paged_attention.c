// The cases of paged attention. Pages are shuffled. Each slot that no query may read is NaN, and
// each table entry that none may follow is junk.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "check/cases/pages.h"
#include "check/cases/planted.h"
#include "check/cases/scores.h"
#include "check/suite.h"

enum {
    PARTITIONS = 1 << 16,
    BAD_PAGES = 1 << 17, // some live table entries name a page that the cache lacks
    TIGHT = 1 << 18,     // no spare pages; else the first, which junk entries name, are all NaN
    SCALED = 1 << 19,    // a key scale of 0.25 and a value scale of 0.5
    TINY = 1 << 20,      // nearly all of an FP8 cache is subnormal, and the scales make up for it
    VAST = 1 << 21,      // it reaches the largest finite value, likewise
};

enum { SPARE_PAGES = 3, SPARE_COLUMNS = 2, PARTITION = 512 };

typedef struct pattern {
    int32_t stride, block, local, head_step, rank;
} pattern;

typedef struct spec {
    const trd_packing *queries; // NULL: one each
    const trd_packing *keys;
    int64_t heads, kv_heads, width, value_width, page_size;
    trd_form q, cache, out, lse;
    unsigned options;
    pattern sparse;
    int64_t window, max_length;
} spec;

static const trd_packing brief = {0, 0, 8, {17, 1, 0, 16, 33, 130, 64, 7}};
static const trd_packing skewed = {0, 0, 6, {25, 0, 2600, 17, 1, 26}}; // one is 100 times the rest
static const trd_packing partly = {0, 0, 5, {1025, 512, 0, 40, 1700}};
static const trd_packing distant = {0, 0, 2, {13001, 300}};
static const trd_packing crowded = {0, 0, 300, {3, 40, 7, 0, 1100, 12, 2, 33}};
static const trd_packing many = {0, 0, 70000, {1, 2, 0, 1, 9, 1, 1, 2}};
static const trd_packing ten = {0, 0, 10, {70}};
static const trd_packing none = {0, 0, 0, {0}};
static const trd_packing empty = {0, 0, 2, {0, 0}};
static const trd_packing three_pages = {0, 0, 2, {27, 9}}; // of 16
// Against each other: decoding, a whole prompt, a chunk of one, no query, more queries than keys.
static const trd_packing asking = {2, 1, 7, {1, 70, 37, 0, 1, 9, 2}};
static const trd_packing cached = {0, 0, 7, {131, 70, 200, 6, 17, 4, 0}};
// Queries for `skewed`, `distant` and `crowded`.
static const trd_packing stepping = {1, 1, 6, {1, 2, 3, 0, 1, 9}};
static const trd_packing chunking = {0, 2, 6, {1, 0, 70, 1, 1, 26}};
static const trd_packing drafting = {0, 0, 2, {5, 140}};
static const trd_packing crowd = {0, 1, 300, {1, 1, 0, 2, 1, 1, 5, 1}};

// clang-format off
// Neighbours with the same types, widths and layout share their pipelines.
static const spec quick[] = {
    // queries, keys,     heads, kv_heads, width, value_width, page_size, q, cache, out, lse
    {&asking,   &cached,  4,  2, 64,  64,  16,  BF16,         BF16,                 BF16, 0,
     .options = BAD_PAGES | ALIBI},
    {&asking,   &cached,  3,  1, 64,  64,  8,   BF16,         BF16,                 BF16, 0,
     .options = BAD_PAGES},
    {NULL,      &skewed,  7,  1, 64,  64,  8,   BF16 | PADDED, BF16 | PADDED,       BF16, 0,
     .options = RISING | TIGHT, .window = 2100},
    {&stepping, &skewed,  2,  1, 64,  64,  32,  BF16,         BF16,                 BF16, 0,
     .options = JUNK_STARTS | JUNK_LENGTHS},
    {&asking,   &cached,  4,  2, 32,  48,  8,   F16,          E4M3 | SPLIT,         F16,  F32,
     .options = SCALED | CAPPED | SHARP | BAD_PAGES, .window = 50, .sparse = {3, 16, 2, 1, 1}},
    {NULL,      &distant, 4,  2, 32,  48,  32,  F16,          E4M3 | SPLIT,         F16,  F32 | ODD,
     .options = TINY | CAPPED,                          .sparse = {5, 256, 1, -2, 1}},
    {&stepping, &skewed,  4,  2, 32,  48,  16,  F16,          E4M3 | SPLIT,         F16,  F32,
     .options = SPLIT_KEYS | VAST | HIGH_CAP | ALIBI,   .sparse = {2, 64, 3, 0, 0}},
    {NULL,      &partly,  3,  1, 20,  13,  16,  F32 | ASKEW,  E5M2 | ASKEW,  F32 | ASKEW, F32,
     .options = PARTITIONS | SCALED | ALIBI | BAD_PAGES, .window = 1100},
};

static const spec full[] = {
    // Widths and sizes of pages, in both layouts.
    {NULL,      &brief,   2,  2, 32,  32,  8,   F16,          F16 | SPLIT,          F16,  0,
     .options = TIGHT},
    {NULL,      &brief,   28, 4, 64,  64,  16,  F16,          F16 | SPLIT,          F16,  0,
     .options = ALIBI},
    {&asking,   &cached,  2,  1, 80,  80,  32,  BF16,         BF16 | SPLIT,         BF16, F32,
     .options = NEGATIVE},
    {&asking,   &cached,  3,  1, 96,  96,  256, F16,          F16,                  F16,  0,
     .options = SCALED, .window = 33},
    {NULL,      &skewed,  4,  1, 112, 112, 256, BF16,         BF16 | SPLIT | PADDED, BF16, 0,
     .options = RISING},
    {&asking,   &cached,  2,  2, 120, 120, 8,   F16,          F16 | SPLIT,          F16,  0,
     .options = HIGH_CAP | BAD_PAGES},
    {NULL,      &skewed,  28, 4, 128, 128, 16,  BF16,         BF16,                 BF16, 0,
     .options = 0},
    {&chunking, &skewed,  2,  1, 128, 128, 16,  BF16,         BF16,                 BF16, 0,
     .options = RISING | BAD_PAGES},
    {&stepping, &skewed,  2,  1, 192, 128, 32,  BF16,         BF16,                 F32,  F32,
     .options = SHARP},
    {&asking,   &cached,  2,  1, 256, 256, 16,  F16,          F16 | SPLIT,          F16,  0,
     .options = FLAT, .window = 1},
    {&stepping, &skewed,  4,  2, 64,  64,  16,  F32,          F32 | SPLIT,          F32,  F32,
     .options = ALIBI | BAD_PAGES, .max_length = 2001},
    {&asking,   &cached,  2,  1, 256, 256, 8,   F32,          F32,                  F32,  0,
     .options = CAPPED, .window = INT64_MAX},
    {&asking,   &cached,  2,  1, 40,  33,  8,   F32 | ASKEW,  F16 | SPLIT | ASKEW,  BF16 | ASKEW, F32 | TRANSPOSED,
     .options = 0, .window = 21},
    {NULL,      &brief,   2,  1, 64,  64,  16,  F16,          F16 | SHIFTED,        F16,  0,
     .options = 0},
    {NULL,      &brief,   2,  1, 1,   7,   8,   F32,          BF16,                 F32,  0,
     .options = 0},

    // FP8, in decoding and in prefill.
    {&chunking, &skewed,  2,  1, 128, 128, 16,  F16,          E4M3,                 F16,  F32,
     .options = SCALED},
    {NULL,      &skewed,  8,  2, 128, 128, 32,  F16,          E4M3,                 F16,  F32,
     .options = TINY | BAD_PAGES},
    {&asking,   &cached,  2,  1, 128, 128, 8,   F16,          E4M3,                 F16,  F32,
     .options = VAST, .window = 40},
    {&asking,   &cached,  2,  1, 64,  64,  16,  F16,          E4M3 | SPLIT,         F16,  0,
     .options = SCALED | RISING},
    {&asking,   &cached,  2,  1, 120, 120, 16,  BF16,         E4M3,                 BF16, F32,
     .options = TINY},
    {&chunking, &skewed,  4,  2, 32,  48,  16,  BF16,         E4M3 | SPLIT,         BF16, F32,
     .options = SCALED | CAPPED,                        .sparse = {3, 16, 2, -1, 1}},
    {NULL,      &brief,   2,  1, 120, 120, 8,   BF16,         E4M3,                 BF16, F32,
     .options = VAST},
    {&asking,   &cached,  2,  1, 80,  80,  8,   F16,          E5M2 | SPLIT,         F16,  F32,
     .options = TINY},
    {NULL,      &skewed,  4,  1, 80,  80,  256, F16,          E5M2 | SPLIT,         F16,  F32,
     .options = VAST},
    {&asking,   &cached,  2,  1, 256, 256, 32,  BF16,         E5M2 | PADDED,        BF16, 0,
     .options = TINY},
    {&stepping, &skewed,  2,  1, 256, 256, 16,  BF16,         E5M2,                 BF16, 0,
     .options = SCALED | ALIBI},
    {&asking,   &cached,  2,  1, 64,  64,  16,  F32,          E4M3 | SPLIT,         F32,  F32,
     .options = TINY},

    // Each method, on the work that it is meant for and on the others'.
    {&stepping, &skewed,  4,  1, 64,  64,  16,  F16,          F16,                  F16,  F32,
     .options = TILED},
    {&chunking, &skewed,  2,  1, 64,  64,  16,  F16,          F16,                  F16,  F32,
     .options = ONE_PASS | RISING},
    {&asking,   &cached,  4,  1, 64,  64,  16,  F16,          F16,                  F16,  F32,
     .options = SPLIT_KEYS},
    {NULL,      &distant, 4,  2, 64,  64,  16,  F32,          F32 | SPLIT,          F32,  F32,
     .options = SPLIT_KEYS, .window = 700},

    // Sparse patterns: stride, block, local, head_step, rank.
    {NULL,      &skewed,  8,  2, 64,  64,  16,  F16,          F16 | SPLIT,          F16,  F32,
     .options = ALIBI,                                  .sparse = {8, 64, 4, 1, 0}},
    {NULL,      &skewed,  8,  2, 64,  64,  32,  F16,          F16 | SPLIT,          F16,  F32,
     .options = BAD_PAGES,                              .sparse = {3, 24, 0, -1, 2}},
    {&drafting, &distant, 2,  2, 64,  64,  16,  F16,          F16 | SPLIT,          F16,  F32,
     .options = RISING,                                 .sparse = {40, 256, 1, 0, 0}},
    {&drafting, &distant, 2,  1, 64,  64,  8,   F16,          F16 | SPLIT,          F16,  F32,
     .options = TILED, .window = 11111,                 .sparse = {50, 128, 1, 7, 3}},
    {NULL,      &distant, 4,  2, 64,  64,  256, F16,          F16 | SPLIT,          F16,  F32,
     .options = ONE_PASS,                               .sparse = {7, 64, 2, -3, 0}},
    {&asking,   &cached,  6,  2, 32,  32,  8,   F32,          F32,                  F32,  F32,
     .options = 0,                                      .sparse = {4, 8, 0, INT32_MAX, 1000}},
    {NULL,      &brief,   2,  1, 64,  64,  16,  F16,          F16 | SPLIT,          F16,  0,
     .options = 0,                                      .sparse = {1, 16, 0, 1, 0}},

    // The outputs for each partition.
    {NULL,      &partly,  8,  2, 128, 128, 16,  F16,          F16 | SPLIT,          F16,  0,
     .options = PARTITIONS | ALIBI},
    {NULL,      &partly,  2,  2, 128, 128, 32,  F16,          F16 | SPLIT,          F16 | PADDED, 0,
     .options = PARTITIONS | SPLIT_KEYS, .max_length = 1030},
    {NULL,      &brief,   2,  1, 128, 128, 8,   F16,          F16 | SPLIT,          F16,  0,
     .options = PARTITIONS, .max_length = 130},
    {NULL,      &partly,  4,  2, 64,  64,  256, BF16,         E4M3,                 BF16, F32,
     .options = PARTITIONS | SCALED | CAPPED,           .sparse = {4, 512, 1, 1, 0}},

    // Nothing, very much, and nonsense.
    {NULL,      &none,    2,  2, 64,  64,  16,  F16,          F16,                  F16,  0,
     .options = 0},
    {NULL,      &empty,   2,  2, 64,  64,  16,  F16,          F16,                  F16,  F32,
     .options = TIGHT},
    {&crowd,    &crowded, 2,  1, 8,   8,   8,   BF16,         BF16,                 BF16, 0,
     .options = 0},
    {NULL,      &many,    1,  1, 8,   8,   8,   BF16,         BF16,                 BF16, 0,
     .options = 0},
    {NULL,      &ten,     2,  1, 64,  64,  16,  F16,          F16,                  F16,  F32,
     .options = JUNK_LENGTHS},
    {&stepping, &skewed,  2,  1, 64,  64,  16,  F16,          F16,                  F16,  F32,
     .options = JUNK_LENGTHS, .max_length = 1500},
    {&asking,   &cached,  2,  1, 64,  64,  16,  F16,          F16 | SPLIT,          F16,  F32,
     .options = JUNK_STARTS},
};

static const spec large[] = {
    {NULL, &three_pages,  4,  2, 64,  64,  16,  F16,          F16 | FAR,            F16,  0,
     .options = TIGHT},
    {NULL, &three_pages,  4,  2, 64,  64,  16,  F16,          F16 | SPLIT | FAR,    F16,  0,
     .options = TIGHT},
    {NULL, &three_pages,  4,  2, 64,  64,  16,  BF16 | FAR,   E4M3 | FAR,     BF16 | FAR, F32 | FAR,
     .options = TIGHT | SCALED},
};
// clang-format on

typedef struct operands {
    trd_reference_cache cache;
    trd_operand *q, *k, *v, *tables, *lengths, *q_starts, *slopes;
    trd_operand *out, *lse, *partition_max, *partition_sums, *partition_out;
} operands;

static int64_t columns_of(const spec *s)
{
    return trd_ceil_div(trd_packing_longest(s->keys), s->page_size) + SPARE_COLUMNS;
}

static int64_t limit_of(const spec *s)
{
    return s->max_length ? s->max_length : columns_of(s) * s->page_size;
}

static int64_t given_length(const spec *s, int64_t sequence)
{
    return s->options & JUNK_LENGTHS ? (int64_t)trd_junk(sequence)
                                     : trd_packing_length(s->keys, sequence);
}

// The tokens of a sequence that some query may read.
typedef struct span {
    int64_t first, end;
} span;

static span live_tokens(const spec *s, int64_t sequence)
{
    int64_t length = trd_clamp(given_length(s, sequence), 0, limit_of(s));
    int64_t queries = s->queries ? trd_packing_length(s->queries, sequence) : 1;
    int64_t before = trd_max(length - queries + 1, 0); // the first query's position, plus 1
    return (span){s->window ? trd_max(before - s->window, 0) : 0, length};
}

static int64_t spare_pages(const spec *s)
{
    return s->options & TIGHT ? 0 : SPARE_PAGES;
}

static trd_reference_cache cache_of(const spec *s)
{
    int64_t pages = spare_pages(s);
    for (int64_t sequence = 0; sequence < s->keys->count; sequence++)
        pages += trd_ceil_div(live_tokens(s, sequence).end, s->page_size);
    return (trd_reference_cache){pages,    s->page_size,   s->kv_heads,
                                 s->width, s->value_width, trd_cache_x(s->cache)};
}

static void declare_inputs(trd_case *c, const spec *s, int64_t queries, operands *o)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    int64_t sequences = s->keys->count;
    o->cache = cache_of(s);
    o->q = trd_case_input(c, "q", &desc->q, s->q, trd_heads(queries, s->heads, s->width));
    o->k = trd_case_input(c, "k_cache", &desc->k_cache, s->cache, trd_key_pages(&o->cache));
    o->v = trd_case_input(c, "v_cache", &desc->v_cache, s->cache, trd_value_pages(&o->cache));
    o->tables = trd_case_constant(c, "page_tables", &desc->page_tables, I32 | ASKEW,
                                  trd_matrix(sequences, columns_of(s)));
    o->lengths =
        trd_case_constant(c, "kv_lengths", &desc->kv_lengths, I32 | SHIFTED, trd_vector(sequences));
    o->q_starts = trd_case_constant(c, "q_starts", &desc->q_starts, s->queries ? I32 | SHIFTED : 0,
                                    trd_vector(sequences + 1));
    o->slopes = trd_case_constant(c, "alibi_slopes", &desc->alibi_slopes,
                                  s->options & ALIBI ? F32 | SHIFTED : 0, trd_vector(s->heads));
}

static void declare_outputs(trd_case *c, const spec *s, int64_t queries, operands *o)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    o->out = trd_case_output(c, "out", &desc->out, s->out,
                             trd_heads(queries, s->heads, s->value_width), NULL);
    o->lse = trd_case_statistic(c, "lse", &desc->lse, s->lse, trd_matrix(queries, s->heads));

    // With `max_length`, there is one more partition than it needs.
    int64_t partitions = trd_ceil_div(limit_of(s), PARTITION) + (s->max_length > 0);
    trd_form form = s->options & PARTITIONS ? s->out : 0;
    trd_form statistics = form ? F32 | (form & ~TYPE_BITS) : 0;
    trd_shape shape = {3, {queries, s->heads, partitions, s->value_width}};
    o->partition_max =
        trd_case_statistic(c, "partition_max", &desc->partition_max, statistics, shape);
    o->partition_sums =
        trd_case_statistic(c, "partition_sums", &desc->partition_sums, statistics, shape);
    shape.rank = 4;
    o->partition_out = trd_case_output(c, "partition_out", &desc->partition_out, form, shape, NULL);
}

static void set_scales(trd_case *c, const spec *s)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    bool e4m3 = (s->cache & TYPE_BITS) == E4M3;
    if (!(s->options & (SCALED | TINY | VAST)))
        return;
    desc->k_scale = s->options & TINY   ? (e4m3 ? 150.0F : 40000.0F)
                    : s->options & VAST ? (e4m3 ? 0.005F : 0.00004F)
                                        : 0.25F;
    desc->v_scale = desc->k_scale * (s->options & SCALED ? 2 : 1.1F);
    trd_case_note(c, "k_scale %g, v_scale %g", desc->k_scale, desc->v_scale);
}

static void set_pattern(trd_case *c, const pattern *p)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    if (!p->stride)
        return;
    desc->sparse_stride = p->stride;
    desc->sparse_block = p->block;
    desc->sparse_local = p->local;
    desc->sparse_head_step = p->head_step;
    desc->sparse_rank = p->rank;
    trd_case_note(c, "sparse stride %d block %d local %d head_step %d rank %d", p->stride, p->block,
                  p->local, p->head_step, p->rank);
}

static void set_options(trd_case *c, const spec *s)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    trd_scoring scoring = trd_case_scoring(c, s->options, s->width);
    desc->scale = scoring.scale;
    desc->softcap = scoring.softcap;
    desc->method = scoring.method;
    desc->window = s->window;
    desc->max_length = s->max_length;
    set_scales(c, s);
    set_pattern(c, &s->sparse);
    if (s->window)
        trd_case_note(c, "window %" PRId64, s->window);
    if (s->max_length)
        trd_case_note(c, "max_length %" PRId64, s->max_length);
    if (s->options & BAD_PAGES)
        trd_case_note(c, "bad page ids");
    if (s->queries)
        trd_case_note_lengths(c, "queries", s->queries);
    if (!(s->options & JUNK_LENGTHS))
        trd_case_note_lengths(c, "keys", s->keys);
}

// What the entries stand for is of order 1, whatever the scales.
static void plant_token(trd_case *c, const spec *s, const operands *o, int64_t slot, double along)
{
    const trd_paged_attention_desc *desc = &c->desc.paged;
    for (int64_t head = 0; head < s->kv_heads; head++) {
        for (int64_t i = 0; i < s->width; i++) {
            bool rises = s->options & RISING && i == s->width - 1;
            double entry = rises ? trd_rising_entry(o->q, along) : trd_random_normal(&c->random);
            o->k->values[trd_reference_key_index(&o->cache, slot, head, i)] = entry / desc->k_scale;
        }
        for (int64_t i = 0; i < s->value_width; i++)
            o->v->values[trd_reference_value_index(&o->cache, slot, head, i)] =
                trd_random_normal(&c->random) / desc->v_scale;
    }
}

// The pages after the spare ones are handed out in `order`, and `used` counts them.
static void plant_sequence(trd_case *c, const spec *s, const operands *o, int64_t sequence,
                           const int64_t *order, int64_t *used)
{
    const double bad[] = {-1, (double)o->cache.pages, INT32_MAX, INT32_MIN, 1 << 30};
    double *table = o->tables->values + sequence * o->tables->view.shape[1];
    span live = live_tokens(s, sequence);
    o->lengths->values[sequence] = (double)given_length(s, sequence);
    for (int64_t column = live.first / s->page_size; column * s->page_size < live.end; column++) {
        int64_t n = (*used)++, page = spare_pages(s) + order[n], start = column * s->page_size;
        if (s->options & BAD_PAGES && n % 4 == 2) {
            table[column] = bad[(size_t)n % TRD_COUNT(bad)];
            continue;
        }
        table[column] = (double)page;
        for (int64_t t = trd_max(start, live.first); t < trd_min(start + s->page_size, live.end);
             t++)
            plant_token(c, s, o, page * s->page_size + t - start, (double)t / (double)live.end);
    }
}

static bool plant_pages(trd_case *c, const spec *s, const operands *o)
{
    int64_t *order = trd_shuffled(c, o->cache.pages - spare_pages(s)), used = 0;
    if (!order)
        return false;
    trd_fill(o->k->values, o->k->count, NAN);
    trd_fill(o->v->values, o->v->count, -NAN);
    trd_plant_junk(o->tables, 0);
    for (int64_t sequence = 0; sequence < s->keys->count; sequence++)
        plant_sequence(c, s, o, sequence, order, &used);
    free(order);
    return true;
}

static void plant_queries(const spec *s, const operands *o)
{
    if (s->options & RISING)
        trd_plant_rising_queries(o->q);
    if (s->queries) {
        trd_packing_starts(s->queries, o->q_starts->values);
        trd_packing_poison(s->queries, o->q);
    }
    if (s->options & JUNK_STARTS)
        trd_plant_junk(o->q_starts, 0);
    trd_plant_slopes(o->slopes, trd_packing_longest(s->keys));
}

static void expect(const trd_case *c, const spec *s, const operands *o)
{
    if (s->options & JUNK_STARTS) {
        trd_fill(o->out->values, o->out->count, TRD_ANYTHING);
        trd_fill(o->lse->values, o->lse->count, TRD_ANYTHING);
        return;
    }
    trd_reference_paged_data data = {
        .q = o->q->values,
        .k_cache = o->k->values,
        .v_cache = o->v->values,
        .page_tables = o->tables->values,
        .kv_lengths = o->lengths->values,
        .q_starts = o->q_starts->values,
        .alibi_slopes = o->slopes->values,
        .out = o->out->values,
        .lse = o->lse->values,
        .partition_max = o->partition_max->values,
        .partition_sums = o->partition_sums->values,
        .partition_out = o->partition_out->values,
    };
    trd_reference_paged_attention(&c->desc.paged, &data);
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    int64_t queries = s->queries ? trd_packing_tokens(s->queries) : s->keys->count;
    operands o;
    set_options(c, s);
    declare_inputs(c, s, queries, &o);
    declare_outputs(c, s, queries, &o);
    if (!trd_case_allocate(c) || !plant_pages(c, s, &o))
        return false;
    plant_queries(s, &o);
    trd_case_store(c);
    expect(c, s, &o);
    return true;
}

// Half of the cases have a model's types and widths, so that the fastest variants take them.
static void pick_tensors(trd_case *c, spec *s)
{
    bool tidy = trd_case_pick(c, 0, 1), split = trd_case_pick(c, 0, 1);
    s->kv_heads = trd_case_pick(c, 1, 2);
    s->heads = s->kv_heads * trd_case_pick(c, 1, 4);
    s->width = tidy || split ? 16 * trd_case_pick(c, 1, 8) : trd_case_pick(c, 1, 100);
    s->value_width = tidy ? s->width : trd_case_pick(c, 16, 100);
    s->page_size = 8 << trd_case_pick(c, 0, 4);
    s->q = tidy ? (trd_form)trd_case_pick(c, F16, BF16) : trd_case_pick_form(c, PADDED | ASKEW);
    s->cache = tidy ? s->q : trd_case_pick_form(c, PADDED | ASKEW);
    if (trd_case_pick(c, 0, 1))
        s->cache = (s->cache & ~TYPE_BITS) | (trd_form)trd_case_pick(c, E4M3, E5M2);
    s->cache |= split ? SPLIT : 0;
    s->out = tidy ? s->q : trd_case_pick_form(c, PADDED | ASKEW);
    s->lse = trd_case_pick(c, 0, 1) ? F32 | ASKEW : 0;
}

static pattern pick_pattern(trd_case *c)
{
    pattern p = {.stride = (int32_t)trd_case_pick(c, 2, 6)};
    p.block = 8 * (int32_t)trd_case_pick(c, 1, 16);
    p.local = (int32_t)trd_case_pick(c, 0, 3);
    p.head_step = (int32_t)trd_case_pick(c, -2, 2);
    p.rank = (int32_t)trd_case_pick(c, 0, 3);
    return p;
}

static bool build_random(trd_case *c)
{
    bool prefill = trd_case_pick(c, 0, 2) == 0;
    trd_packing queries = {.before = trd_case_pick(c, 0, 2), .after = 1}, keys = {0};
    queries.count = keys.count = trd_case_pick(c, 1, 4);
    for (int64_t i = 0; i < queries.count; i++) {
        queries.lengths[i] = trd_case_pick(c, i == 0, prefill ? 90 : 4);
        keys.lengths[i] = trd_case_pick(c, i == 0, prefill ? 200 : 1600);
    }
    spec s = {.queries = prefill || trd_case_pick(c, 0, 1) ? &queries : NULL, .keys = &keys};
    pick_tensors(c, &s);
    s.options = trd_case_pick_scoring(c);
    // Large scores would put the sums of a partition beyond f32's accuracy.
    unsigned allowed = s.queries || s.options & (RISING | SHARP) ? 0 : PARTITIONS;
    s.options |= (allowed | BAD_PAGES | TIGHT | SCALED) & (unsigned)trd_random_bits(&c->random);
    s.window = trd_case_pick(c, 0, 2) ? 0 : trd_case_pick(c, 1, keys.lengths[0]);
    if (trd_case_pick(c, 0, 2) == 0)
        s.sparse = pick_pattern(c);
    return build(c, &s);
}

const trd_suite trd_paged_attention_suite = {
    .kind = TRD_OP_PAGED_ATTENTION,
    .desc_size = sizeof(trd_paged_attention_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
