// The cases of dense attention: sequences across several tiles and steps of keys, contexts long
// enough to be split, and neighbours that must not leak. Tokens in no sequence are NaN.
#include <inttypes.h>
#include <math.h>

#include "check/cases/masks.h"
#include "check/cases/scores.h"
#include "check/suite.h"

enum {
    CAUSAL = 1 << 16,
    STARTS = 1 << 17,     // the alignment
    BATCH = 1 << 18,      // each sequence has room for the longest, and `after` more keys
    NO_STARTS = 1 << 19,  // the one packed sequence is implied
    LENGTHS = 1 << 20,    // with kv_lengths, which leave a packed sequence 3/4 of its keys
    FUSED = 1 << 21,      // q, k and v are views into one buffer
    HEAD_MAJOR = 1 << 22, // heads lie outside tokens, as in PyTorch
    SPOILED = 1 << 23,    // the keys and values of every other sequence are NaN and infinities
    LARGE = 1 << 24,      // q and k are all 32 and v is near 100: the sums overflow f16
    SINK = 1 << 25,       // the first key takes nearly all the weight, and the others all the value
};

typedef struct spec {
    const trd_packing *queries;
    const trd_packing *keys; // NULL: as the queries
    int64_t heads, kv_heads, width, value_width;
    trd_form q, kv, out, lse;
    unsigned options;
    int64_t window;
    trd_masking mask;
} spec;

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

typedef struct operands {
    trd_operand *q, *k, *v, *out, *lse, *q_starts, *kv_starts, *kv_lengths, *mask, *slopes;
} operands;

static const trd_packing *keys_of(const spec *s)
{
    return s->keys ? s->keys : s->queries;
}

// The length of the token axis.
static int64_t tokens_of(const spec *s, const trd_packing *packing)
{
    if (s->options & BATCH)
        return trd_packing_longest(packing) + packing->after;
    return trd_packing_tokens(packing);
}

static trd_shape shape_of(const spec *s, int64_t tokens, int64_t heads, int64_t width)
{
    if (s->options & BATCH)
        return (trd_shape){4, {s->queries->count, tokens, heads, width}};
    return trd_heads(tokens, heads, width);
}

static trd_tensor place(trd_case *c, const spec *s, trd_form form, const trd_packing *packing,
                        int64_t heads, int64_t width)
{
    int64_t tokens = tokens_of(s, packing);
    if (!(s->options & HEAD_MAJOR))
        return trd_case_place(c, form, shape_of(s, tokens, heads, width));
    trd_tensor view = trd_case_place(c, form, shape_of(s, heads, tokens, width));
    return trd_tensor_transpose(view, view.rank - 3, view.rank - 2);
}

static void declare_heads(trd_case *c, const spec *s, operands *o)
{
    trd_attention_desc *desc = &c->desc.attention;
    int64_t heads = s->heads, kv_heads = s->kv_heads;
    trd_tensor q, k, v;
    if (s->options & FUSED) {
        trd_tensor all = place(c, s, s->q, s->queries, heads + 2 * kv_heads, s->width);
        q = trd_tensor_slice(all, all.rank - 2, 0, heads);
        k = trd_tensor_slice(all, all.rank - 2, heads, kv_heads);
        v = trd_tensor_slice(all, all.rank - 2, heads + kv_heads, kv_heads);
    } else {
        q = place(c, s, s->q, s->queries, heads, s->width);
        k = place(c, s, s->kv, keys_of(s), kv_heads, s->width);
        v = place(c, s, s->kv, keys_of(s), kv_heads, s->value_width);
    }
    o->q = trd_case_part(c, "q", &desc->q, q);
    o->k = trd_case_part(c, "k", &desc->k, k);
    o->v = trd_case_part(c, "v", &desc->v, v);
    o->out =
        trd_case_part(c, "out", &desc->out, place(c, s, s->out, s->queries, heads, s->value_width));
    o->out->is_output = true;

    trd_shape rows = shape_of(s, tokens_of(s, s->queries), heads, 1);
    rows.rank--;
    o->lse = trd_case_statistic(c, "lse", &desc->lse, s->lse, rows);
}

static void declare_options(trd_case *c, const spec *s, operands *o)
{
    trd_attention_desc *desc = &c->desc.attention;
    int64_t sequences = s->queries->count;
    trd_form starts = s->options & (BATCH | NO_STARTS) ? 0 : I32 | SHIFTED;
    trd_form lengths = s->options & (LENGTHS | JUNK_LENGTHS) ? I32 | SHIFTED : 0;
    o->q_starts =
        trd_case_constant(c, "q_starts", &desc->q_starts, starts, trd_vector(sequences + 1));
    o->kv_starts = trd_case_constant(c, "kv_starts", &desc->kv_starts, s->keys ? starts : 0,
                                     trd_vector(sequences + 1));
    o->kv_lengths =
        trd_case_constant(c, "kv_lengths", &desc->kv_lengths, lengths, trd_vector(sequences));
    o->slopes = trd_case_constant(c, "alibi_slopes", &desc->alibi_slopes,
                                  s->options & ALIBI ? F32 | SHIFTED : 0, trd_vector(s->heads));
    int64_t keys = s->options & BATCH ? tokens_of(s, keys_of(s)) : trd_packing_longest(keys_of(s));
    o->mask =
        trd_case_mask(c, &desc->mask, &s->mask,
                      (int64_t[]){sequences, s->heads, trd_packing_longest(s->queries), keys});
}

static void set_options(trd_case *c, const spec *s)
{
    trd_attention_desc *desc = &c->desc.attention;
    trd_scoring scoring = trd_case_scoring(c, s->options, s->width);
    desc->scale = scoring.scale;
    desc->softcap = scoring.softcap;
    desc->method = scoring.method;
    desc->causal = s->options & CAUSAL;
    desc->alignment = s->options & STARTS ? TRD_ALIGN_STARTS : TRD_ALIGN_ENDS;
    desc->window = s->window;
    trd_case_note(c, "%s%s aligned", desc->causal ? "causal, " : "",
                  s->options & STARTS ? "starts" : "ends");
    if (s->window)
        trd_case_note(c, "window %" PRId64, s->window);
    if (s->options & SPOILED)
        trd_case_note(c, "NaN in odd sequences");
    if (s->options & LARGE)
        trd_case_note(c, "q and k all 32, v near 100");
    if (s->options & SINK)
        trd_case_note(c, "a sink");
    if (!(s->options & BATCH)) {
        trd_case_note_lengths(c, "queries", s->queries);
        trd_case_note_lengths(c, "keys", keys_of(s));
    }
}

// Tokens are counted through the whole tensor, in a batch too.
typedef struct span {
    int64_t first, count;
} span;

static span span_of(const trd_operand *operand, const trd_operand *starts, int64_t sequence)
{
    int64_t tokens = operand->view.shape[operand->view.rank - 3];
    if (!starts->values)
        return (span){sequence * tokens, tokens};
    const double *start = starts->values + sequence;
    return (span){(int64_t)start[0], (int64_t)(start[1] - start[0])};
}

static void fill_tokens(const trd_operand *operand, span tokens, int64_t per_token, double value)
{
    if (operand->values)
        trd_fill(operand->values + tokens.first * per_token, tokens.count * per_token, value);
}

static void fill_keys(const spec *s, const operands *o, span keys, double value)
{
    fill_tokens(o->k, keys, s->kv_heads * s->width, value);
    fill_tokens(o->v, keys, s->kv_heads * s->value_width, -value);
}

static void plant_keys(trd_case *c, const spec *s, const operands *o, int64_t sequence)
{
    span keys = span_of(o->k, s->keys ? o->kv_starts : o->q_starts, sequence);
    for (int64_t row = 0; s->options & RISING && row < keys.count * s->kv_heads; row++)
        o->k->values[(keys.first * s->kv_heads + row + 1) * s->width - 1] =
            trd_rising_entry(o->q, (double)row / (double)(keys.count * s->kv_heads));
    if (s->options & SPOILED && sequence % 2)
        fill_keys(s, o, keys, sequence % 4 == 1 ? NAN : INFINITY);
    if (!o->kv_lengths->values)
        return;

    int64_t length = s->options & JUNK_LENGTHS ? (int64_t)trd_junk(sequence)
                     : s->options & BATCH      ? trd_packing_length(keys_of(s), sequence)
                                               : keys.count - keys.count / 4;
    o->kv_lengths->values[sequence] = (double)length;
    if (sequence < 8)
        trd_case_note(c, "%s%" PRId64, sequence ? "" : "live keys ", length);
    int64_t live = trd_clamp(length, 0, keys.count);
    fill_keys(s, o, (span){keys.first + live, keys.count - live}, NAN);
}

// The first column adds 18 to the first key's score, so the other weights are too small for f16.
static void plant_sink(const spec *s, const operands *o)
{
    for (int64_t i = 0; i < o->q->count; i += s->width)
        o->q->values[i] = sqrt((double)s->width);
    trd_fill(o->k->values, s->kv_heads * s->width, 0);
    for (int64_t i = 0; i < o->k->count; i += s->width)
        o->k->values[i] = i < s->kv_heads * s->width ? 18 : 0;
    for (int64_t i = 0; i < o->v->count; i++)
        o->v->values[i] = i < s->kv_heads * s->value_width ? 0 : o->v->values[i] + 100;
}

static void plant(trd_case *c, const spec *s, const operands *o)
{
    if (o->q_starts->values)
        trd_packing_starts(s->queries, o->q_starts->values);
    if (o->kv_starts->values)
        trd_packing_starts(s->keys, o->kv_starts->values);
    if (s->options & LARGE) {
        trd_fill(o->q->values, o->q->count, 32);
        trd_fill(o->k->values, o->k->count, 32);
        for (int64_t i = 0; i < o->v->count; i++)
            o->v->values[i] += 100;
    }
    if (s->options & SINK)
        plant_sink(s, o);
    if (s->options & RISING)
        trd_plant_rising_queries(o->q);
    for (int64_t sequence = 0; sequence < s->queries->count; sequence++)
        plant_keys(c, s, o, sequence);
    if (!(s->options & BATCH)) {
        trd_packing_poison(s->queries, o->q);
        trd_packing_poison(keys_of(s), o->k);
        trd_packing_poison(keys_of(s), o->v);
    }
    trd_plant_mask(c, o->mask, s->mask.pattern);
    trd_plant_slopes(o->slopes,
                     trd_max(trd_packing_longest(s->queries), trd_packing_longest(keys_of(s))));
    if (s->options & JUNK_STARTS) {
        trd_plant_junk(o->q_starts, 0);
        trd_plant_junk(o->kv_starts, 5);
    }
}

static void expect(const trd_case *c, const spec *s, const operands *o)
{
    if (s->options & JUNK_STARTS) {
        trd_fill(o->out->values, o->out->count, TRD_ANYTHING);
        trd_fill(o->lse->values, o->lse->count, TRD_ANYTHING);
        return;
    }
    trd_reference_attention_data data = {
        .q = o->q->values,
        .k = o->k->values,
        .v = o->v->values,
        .q_starts = o->q_starts->values,
        .kv_starts = o->kv_starts->values,
        .kv_lengths = o->kv_lengths->values,
        .mask = o->mask->values,
        .alibi_slopes = o->slopes->values,
        .out = o->out->values,
        .lse = o->lse->values,
    };
    trd_reference_attention(&c->desc.attention, &data);
    for (int64_t odd = 1; s->options & SPOILED && odd < s->queries->count; odd += 2) {
        span queries = span_of(o->q, o->q_starts, odd);
        fill_tokens(o->out, queries, s->heads * s->value_width, TRD_ANYTHING);
        fill_tokens(o->lse, queries, s->heads, TRD_ANYTHING);
    }
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    operands o;
    set_options(c, s);
    declare_heads(c, s, &o);
    declare_options(c, s, &o);
    if (!trd_case_allocate(c))
        return false;
    plant(c, s, &o);
    trd_case_store(c);
    expect(c, s, &o);
    return true;
}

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
    return build(c, &s);
}

const trd_suite trd_attention_suite = {
    .kind = TRD_OP_ATTENTION,
    .desc_size = sizeof(trd_attention_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
