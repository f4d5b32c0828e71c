// The cases of paged attention: both layouts, FP8, sparse patterns, and the outputs of partitions.
#include "check/cases/paged_attention.h"
#include "check/suite.h"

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
    return trd_build_paged_attention(c, &s);
}

const trd_suite trd_paged_attention_suite = {
    .kind = TRD_OP_PAGED_ATTENTION,
    .desc_size = sizeof(trd_paged_attention_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = trd_build_paged_attention,
    .build_random = build_random,
};
