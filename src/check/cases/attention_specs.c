// The cases of dense attention: sequences across several tiles and steps of keys, contexts long
// enough to be split, and neighbours that must not leak.
#include "check/cases/attention.h"
#include "check/suite.h"

static const trd_packing mixed = {3, 5, 7, {150, 1, 0, 37, 64, 9, 130}};
static const trd_packing tiles = {0, 0, 4, {128, 64, 256, 321}};
static const trd_packing brief = {1, 2, 5, {7, 20, 0, 33, 3}};
static const trd_packing many = {0, 0, 70000, {1, 2, 0, 1, 3, 1, 1, 2}};
static const trd_packing none = {0, 4, 0, {0}};
// Against each other: fewer queries than keys, more, no key, no query.
static const trd_packing asking = {2, 1, 7, {2, 70, 5, 0, 1, 140, 9}};
static const trd_packing cached = {0, 9, 7, {4, 200, 0, 6, 131, 66, 9}};
// Likewise, with one context 100 times longer than the rest.
static const trd_packing stepping = {1, 1, 6, {1, 2, 3, 0, 1, 9}};
static const trd_packing skewed = {2, 3, 6, {25, 0, 2600, 17, 1, 26}};
static const trd_packing crowd = {0, 1, 300, {1, 1, 0, 2, 1, 1, 5, 1}};
static const trd_packing crowded = {0, 1, 300, {3, 40, 7, 0, 1100, 12, 2, 33}};
// For batches.
static const trd_packing three_1 = {0, 0, 3, {1}};
static const trd_packing three_2 = {0, 0, 3, {2}};
static const trd_packing three_9 = {0, 0, 3, {9}};
static const trd_packing three_70 = {0, 0, 3, {70}};
static const trd_packing three_live = {0, 7, 3, {17, 193, 64}};
static const trd_packing three_long = {0, 5, 3, {1500, 0, 700}};
static const trd_packing ten_3 = {0, 0, 10, {3}};
static const trd_packing ten_70 = {0, 0, 10, {70}};
static const trd_packing just_0 = {0, 0, 1, {0}};
static const trd_packing just_1 = {0, 0, 1, {1}};
static const trd_packing just_3 = {0, 0, 1, {3}};
static const trd_packing just_9 = {0, 0, 1, {9}};
static const trd_packing just_200 = {0, 0, 1, {200}};
static const trd_packing just_1300 = {0, 0, 1, {1300}};
static const trd_packing just_8192 = {0, 0, 1, {8192}};
static const trd_packing just_13001 = {0, 0, 1, {13001}};

// clang-format off
// Neighbours with the same types, widths and kind of mask share their pipelines.
static const spec quick[] = {
    // queries, keys,        heads, kv_heads, width, value_width, q, kv, out, lse
    {&mixed,    NULL,        2,  1, 128, 128, BF16,          BF16,          BF16,         0,
     .options = CAUSAL | FUSED | SPOILED},
    {&three_2,  &three_long, 7,  1, 128, 128, BF16 | PADDED, BF16,          BF16,         0,
     .options = BATCH | HEAD_MAJOR | LENGTHS | ALIBI | RISING, .window = 1200},
    {&asking,   &cached,     2,  1, 128, 128, BF16,          BF16,          BF16,         0,
     .options = CAUSAL | JUNK_STARTS | JUNK_LENGTHS},
    {&asking,   &cached,     3,  1, 64,  56,  F16,           F16,           F16,          F32,
     .options = RISING | LENGTHS, .window = 150},
    {&stepping, &skewed,     2,  1, 64,  56,  BF16,          BF16,          BF16,         F32,
     .options = TILED | CAUSAL | RISING},
    {&asking,   &cached,     4,  2, 32,  40,  F16 | PADDED,  F16 | PADDED,  F16,          F32 | ODD,
     .options = SHARP | CAPPED | ALIBI,                 .mask = {BOOL | ASKEW, "hqk", SCATTERED}},
    {&just_3,   &just_13001, 2,  1, 32,  40,  F16,           F16,           F16,          F32,
     .options = NO_STARTS | CAUSAL | CAPPED,            .mask = {BOOL, "qk", BLOCKS}},
    {&stepping, &skewed,     4,  2, 32,  40,  F16,           F16,           F16,          F32,
     .options = SPLIT_KEYS | HIGH_CAP | RISING,         .mask = {BOOL | PADDED, "s11k", BLOCKS}},
    {&asking,   &cached,     3,  1, 20,  13,  F32 | ASKEW,   F32 | ASKEW,   F32 | ASKEW,  F32,
     .options = CAUSAL | STARTS | NEGATIVE,             .mask = {F32 | ASKEW, "s1qk", LOWEST}},
    {&stepping, &skewed,     3,  1, 20,  13,  F32 | ASKEW,   F32 | ASKEW,   F32 | ASKEW,  F32,
     .options = CAUSAL | LENGTHS,                       .mask = {F32 | ASKEW, "qk", LOWEST}},
};

static const spec full[] = {
    // Widths, on packed sequences that attend to themselves.
    {&tiles,    NULL,        4,  2, 128, 128, BF16,          BF16,          BF16,         0,
     .options = CAUSAL | FUSED | SHARP},
    {&tiles,    NULL,        2,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = RISING},
    {&mixed,    NULL,        2,  2, 32,  32,  F16,           F16,           F16,          0,
     .options = FUSED | SPOILED},
    {&mixed,    NULL,        2,  2, 80,  80,  F16,           F16,           F16,          0,
     .options = CAUSAL | FUSED},
    {&mixed,    NULL,        3,  1, 96,  96,  BF16,          BF16,          BF16,         F32,
     .options = ALIBI | HEAD_MAJOR, .window = 33},
    {&mixed,    NULL,        2,  1, 112, 112, F16,           F16,           F16 | PADDED, 0,
     .options = CAUSAL | STARTS | SPOILED | LENGTHS},
    {&mixed,    NULL,        2,  1, 120, 120, BF16,          BF16,          BF16,         0,
     .options = CAUSAL | NEGATIVE | RISING},
    {&mixed,    NULL,        2,  1, 256, 256, BF16,          BF16,          F32,          F32,
     .options = HIGH_CAP},
    {&mixed,    NULL,        2,  1, 64,  64,  F32,           F32,           F32,          F32,
     .options = CAUSAL | SHARP | SPOILED},
    {&brief,    NULL,        28, 4, 64,  64,  F16,           F16,           F16,          0,
     .options = ALIBI},
    {&brief,    NULL,        2,  1, 256, 256, F32,           F32,           BF16,         0,
     .options = CAUSAL},
    {&brief,    NULL,        3,  3, 8,   8,   BF16,          BF16,          BF16,         0,
     .options = CAUSAL | FLAT},
    {&brief,    NULL,        2,  2, 64,  64,  F16 | SHIFTED, F16,           F16,          0,
     .options = CAUSAL},
    {&brief,    NULL,        2,  2, 64,  64,  F16,           F16 | SHIFTED, F16,          0,
     .options = 0, .window = 1},
    {&brief,    NULL,        2,  2, 64,  64,  F16,           F16,           F16 | ASKEW,  0,
     .options = CAUSAL},
    {&brief,    NULL,        2,  1, 1,   33,  F32,           F32,           F32,          0,
     .options = 0},

    // Keys of their own.
    {&asking,   &cached,     2,  1, 192, 128, BF16,          BF16,          BF16,         0,
     .options = CAUSAL},
    {&asking,   &cached,     2,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = SPOILED | STARTS | ALIBI},
    {&asking,   &cached,     2,  1, 32,  96,  F16 | PADDED,  F16 | PADDED,  F16,          0,
     .options = STARTS, .window = 70},
    {&asking,   &cached,     2,  1, 36,  36,  F32,           BF16,          F32,          F32,
     .options = CAUSAL | FLAT, .window = INT64_MAX},
    {&stepping, &skewed,     8,  2, 128, 128, BF16,          BF16,          BF16,         0,
     .options = CAUSAL | RISING | SPOILED},
    {&stepping, &skewed,     4,  2, 192, 192, F16,           F16,           F16,          F32,
     .options = LENGTHS | ALIBI | NEGATIVE, .window = 1100},
    {&crowd,    &crowded,    2,  1, 8,   8,   BF16,          BF16,          BF16,         0,
     .options = CAUSAL},
    {&crowd,    &crowded,    6,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = CAUSAL | RISING},
    {&just_200, NULL,        2,  1, 128, 128, BF16,          BF16,          BF16,         0,
     .options = NO_STARTS | CAUSAL | LENGTHS},
    {&just_200, &just_1300,  2,  1, 64,  64,  F16,           F16,           F16,          0,
     .options = NO_STARTS | CAUSAL | RISING},
    {&just_1,   &just_1300,  40, 1, 128, 128, BF16,          BF16,          BF16,         0,
     .options = NO_STARTS | CAUSAL},
    {&just_3,   &just_200,   150, 1, 64, 64,  F16,           F16,           F16,          0,
     .options = NO_STARTS | CAUSAL | ALIBI},
    {&just_9,   &just_1300,  4,  4, 64,  64,  F16 | ODD,     F16 | ODD,     F16,          0,
     .options = NO_STARTS | CAUSAL | STARTS},
    {&just_9,   &just_8192,  2,  1, 128, 128, F16,           F16,           F16,          F32,
     .options = NO_STARTS | LARGE},
    {&just_9,   &just_13001, 2,  1, 128, 128, F16,           F16,           F16,          F32,
     .options = NO_STARTS | SINK},
    {&just_9,   &just_13001, 2,  1, 64,  64,  F32,           F32,           F32,          F32,
     .options = NO_STARTS | SINK | TILED},
    {&just_1,   &just_8192,  2,  1, 64,  64,  F32,           F32,           F32,          F32,
     .options = NO_STARTS | RISING},

    // Batches.
    {&three_70, NULL,        4,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = BATCH | FUSED | CAUSAL | SPOILED},
    {&three_70, &three_live, 2,  1, 128, 128, F16 | PADDED,  F16 | PADDED,  F16 | PADDED, F32 | ODD,
     .options = BATCH | HEAD_MAJOR | LENGTHS | CAUSAL},
    {&three_9,  &three_live, 4,  2, 64,  64,  F16,           F16 | REPEATED, F16,         0,
     .options = BATCH | CAUSAL | STARTS},
    {&three_1,  &three_long, 28, 4, 128, 128, BF16,          BF16,          BF16,         0,
     .options = BATCH | HEAD_MAJOR | LENGTHS},
    {&three_2,  &three_long, 2,  1, 256, 256, F16,           F16,           F16,          0,
     .options = BATCH | CAUSAL | RISING},
    {&three_9,  &three_live, 3,  1, 64,  64,  F32 | ASKEW,   F32 | ASKEW,   F32 | ASKEW,  F32 | TRANSPOSED,
     .options = BATCH | HEAD_MAJOR | LENGTHS | HIGH_CAP | ALIBI},
    {&three_2,  &three_live, 2,  1, 80,  80,  BF16,          F16,           F16,          0,
     .options = BATCH | LARGE | CAPPED},

    // Each method, on the work that it is meant for and on the others'.
    {&stepping, &skewed,     4,  1, 128, 128, F16,           F16,           F16,          F32,
     .options = TILED | CAUSAL},
    {&stepping, &skewed,     4,  1, 128, 128, F16,           F16,           F16,          F32,
     .options = ONE_PASS | CAUSAL | RISING},
    {&stepping, &skewed,     4,  1, 128, 128, F16,           F16,           F16,          F32,
     .options = SPLIT_KEYS | CAUSAL},
    {&mixed,    NULL,        2,  1, 64,  64,  F32,           F32,           F32,          F32,
     .options = ONE_PASS | CAUSAL},
    {&tiles,    NULL,        2,  1, 64,  64,  F32,           F32,           F32,          F32,
     .options = SPLIT_KEYS | CAUSAL},
    {&three_2,  &three_long, 2,  1, 64,  64,  F32,           F32,           F32,          F32,
     .options = SPLIT_KEYS | BATCH | LENGTHS, .window = 100},

    // Masks.
    {&three_70, &three_live, 4,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = BATCH,                                  .mask = {BOOL | PADDED, "shqk", SCATTERED}},
    {&three_70, &three_live, 4,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = BATCH | CAUSAL | LENGTHS,               .mask = {BOOL | SHIFTED, "s11k", SCATTERED}},
    {&three_9,  &three_live, 4,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = BATCH,                                  .mask = {BOOL | TRANSPOSED, "hqk", SCATTERED}},
    {&three_9,  &three_live, 4,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = BATCH,                                  .mask = {BOOL, "q1", SCATTERED}},
    {&asking,   &cached,     4,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = 0,                                      .mask = {BOOL, "s159", SCATTERED}},
    {&just_200, &just_1300,  2,  1, 64,  64,  F16,           F16,           F16,          F32,
     .options = NO_STARTS | RISING,                     .mask = {BOOL, "qk", BLOCKS}},
    {&three_2,  &three_long, 4,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = BATCH,                                  .mask = {BOOL | ASKEW, "sh1k", BLOCKS}},
    {&just_9,   &just_13001, 2,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = NO_STARTS | ONE_PASS,                   .mask = {BOOL, "k", BLOCKS}},
    {&just_9,   &just_13001, 2,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = NO_STARTS | TILED, .window = 11111,     .mask = {BOOL, "hqk", BLOCKS}},
    {&mixed,    NULL,        2,  1, 128, 128, BF16,          BF16,          BF16,         0,
     .options = CAPPED | ALIBI | NEGATIVE, .window = 90, .mask = {BF16 | ASKEW, "hqk", SCATTERED}},
    {&stepping, &skewed,     2,  1, 128, 128, BF16,          BF16,          BF16,         0,
     .options = CAPPED | CAUSAL,                        .mask = {BF16 | SPREAD, "s1qk", BLOCKS}},
    {&three_70, &three_live, 2,  1, 64,  64,  F16,           F16,           F16,          0,
     .options = BATCH | FLAT,                           .mask = {F16 | REPEATED, "shqk", SCATTERED}},
    {&three_9,  &three_long, 2,  1, 64,  64,  F16,           F16,           F16,          F32,
     .options = BATCH | CAUSAL | LENGTHS,               .mask = {F32, "qk", LOWEST}},
    {&just_200, &just_1300,  1,  1, 32,  32,  F32,           F32,           F32,          F32,
     .options = NO_STARTS | CAUSAL,                     .mask = {F32 | PADDED, "qk", BLOCKS}},

    // Nothing, very much, and nonsense.
    {&just_9,   &just_0,     2,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = NO_STARTS},
    {&just_0,   &just_9,     2,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = NO_STARTS},
    {&none,     NULL,        2,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = 0},
    {&none,     NULL,        2,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = BATCH},
    {&many,     NULL,        1,  1, 8,   8,   BF16,          BF16,          BF16,         0,
     .options = CAUSAL},
    {&mixed,    NULL,        2,  2, 32,  32,  F16,           F16,           F16,          0,
     .options = FUSED | JUNK_STARTS},
    {&stepping, &skewed,     4,  2, 64,  64,  F16,           F16,           F16,          F32,
     .options = CAUSAL | JUNK_STARTS,                   .mask = {BOOL, "s1qk", SCATTERED}},
    {&asking,   &cached,     2,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = CAUSAL | JUNK_LENGTHS},
    {&ten_3,    &ten_70,     2,  2, 64,  64,  F16,           F16,           F16,          0,
     .options = BATCH | CAUSAL | JUNK_LENGTHS},
};

static const spec large[] = {
    {&just_3,   NULL,        2,  2, 64,  64,  F16 | FAR,     F16 | FAR,     F16 | FAR,    0,
     .options = 0},
    {&three_9,  &three_70,   2,  1, 64,  64,  F16 | FAR,     F16 | FAR,     F16 | FAR,    F32 | FAR,
     .options = BATCH | CAUSAL,                         .mask = {BOOL | FAR, "s1qk", SCATTERED}},
    {&just_9,   &just_9,     3,  3, 64,  64,  BF16 | FAR,    BF16 | FAR,    BF16 | FAR,   0,
     .options = NO_STARTS | HEAD_MAJOR},
};
// clang-format on

static trd_masking pick_mask(trd_case *c)
{
    static const char *const axes[] = {"shqk", "s1qk", "s11k", "hqk", "h1k", "qk", "k"};
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    trd_masking mask = {.form = trd_case_pick_form(c, layouts)};
    if (trd_case_pick(c, 0, 1))
        mask.form = BOOL | (mask.form & layouts);
    mask.axes = axes[trd_case_pick(c, 0, TRD_COUNT(axes) - 1)];
    mask.pattern = trd_case_pick(c, 0, 1) ? SCATTERED : BLOCKS;
    return mask;
}

// Half of the cases have a model's types and widths, so that the fastest variants take them.
static void pick_tensors(trd_case *c, spec *s)
{
    bool tidy = trd_case_pick(c, 0, 1);
    s->kv_heads = trd_case_pick(c, 1, 2);
    s->heads = s->kv_heads * trd_case_pick(c, 1, 3);
    s->width = tidy ? 8 * trd_case_pick(c, 2, 16) : trd_case_pick(c, 1, 100);
    s->value_width = tidy ? s->width : trd_case_pick(c, 16, 100);
    s->q = tidy ? (trd_form)trd_case_pick(c, F16, BF16) : trd_case_pick_form(c, PADDED | ASKEW);
    s->kv = tidy ? s->q : trd_case_pick_form(c, PADDED | ASKEW);
    s->out = tidy ? s->q : trd_case_pick_form(c, PADDED | ASKEW);
    s->lse = trd_case_pick(c, 0, 1) ? F32 | ASKEW : 0;
}

static bool build_random(trd_case *c)
{
    bool decoding = trd_case_pick(c, 0, 1);
    trd_packing queries = {.before = trd_case_pick(c, 0, 2)}, keys = {.after = 2};
    queries.count = keys.count = trd_case_pick(c, 1, 4);
    for (int64_t i = 0; i < queries.count; i++) {
        queries.lengths[i] = trd_case_pick(c, i == 0, decoding ? 9 : 140);
        keys.lengths[i] = trd_case_pick(c, i == 0, decoding ? 1600 : 140);
    }
    spec s = {.queries = &queries, .keys = decoding || trd_case_pick(c, 0, 1) ? &keys : NULL};
    pick_tensors(c, &s);
    s.options = trd_case_pick_scoring(c);
    s.options |=
        (CAUSAL | STARTS | BATCH | LENGTHS | HEAD_MAJOR) & (unsigned)trd_random_bits(&c->random);
    s.window = trd_case_pick(c, 0, 2) ? 0 : trd_case_pick(c, 1, keys.lengths[0]);
    if (trd_case_pick(c, 0, 1))
        s.mask = pick_mask(c);
    return trd_build_attention(c, &s);
}

const trd_suite trd_attention_suite = {
    .kind = TRD_OP_ATTENTION,
    .desc_size = sizeof(trd_attention_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = trd_build_attention,
    .build_random = build_random,
};
