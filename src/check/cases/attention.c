// The cases of attention: sequences across several tiles of 64 and 128 tokens, both causal
// alignments, grouped heads, and neighbours that must not leak. Tokens in no sequence are NaN.
#include <inttypes.h>
#include <math.h>

#include "check/suite.h"

enum {
    END = 1,
    START = 2,
    CAUSAL_BITS = 3,

    PACKED = 1 << 2,    // q, k and v are views into one buffer
    NO_STARTS = 1 << 3, // the one sequence is implied
    SHARP = 1 << 4,     // a scale that leaves a few keys most of the weight
    FLAT = 1 << 5,      // a scale of 0
    SPOILED = 1 << 6,   // the keys and values of every other sequence are NaN and infinities
    LARGE = 1 << 7,     // q and k are all 32 and v is near 100: the sums overflow f16
    JUNK = 1 << 8,      // starts of any size and sign
};

static const char *const causal_names[] = {"none", "end", "start"};

typedef struct spec {
    const trd_packing *queries;
    const trd_packing *keys; // NULL: as the queries
    int64_t heads, kv_heads, width, value_width;
    trd_form qkv, out;
    unsigned options;
} spec;

static const trd_packing mixed = {3, 5, 7, {150, 1, 0, 37, 64, 9, 130}};
static const trd_packing tiles = {0, 0, 4, {128, 64, 256, 321}};
static const trd_packing brief = {1, 2, 5, {7, 20, 0, 33, 3}};
// Against each other: fewer queries than keys, more, no key, no query.
static const trd_packing asking = {2, 1, 7, {2, 70, 5, 0, 1, 140, 9}};
static const trd_packing cached = {0, 9, 7, {4, 200, 0, 6, 131, 66, 9}};
static const trd_packing many = {0, 0, 70000, {1, 2, 0, 1, 3, 1, 1, 2}};
static const trd_packing none = {0, 4, 0, {0}};
static const trd_packing just_0 = {0, 0, 1, {0}};
static const trd_packing just_1 = {0, 0, 1, {1}};
static const trd_packing just_3 = {0, 0, 1, {3}};
static const trd_packing just_9 = {0, 0, 1, {9}};
static const trd_packing just_200 = {0, 0, 1, {200}};
static const trd_packing just_8192 = {0, 0, 1, {8192}};

// clang-format off
static const spec quick[] = {
    // queries, keys, heads, kv_heads, width, value_width
    {&mixed,    NULL,       2,  1, 128, 128, BF16,         BF16,         END | PACKED},
    {&mixed,    NULL,       2,  2, 32,  32,  F16,          F16,          PACKED | SPOILED},
    {&asking,   &cached,    2,  1, 64,  64,  F16 | PADDED, F32,          END | SHARP},
    {&asking,   &cached,    3,  1, 20,  13,  F32 | ASKEW,  F32 | ASKEW,  START},
    {&mixed,    NULL,       2,  2, 32,  32,  F16,          F16,          PACKED | JUNK},
};

static const spec full[] = {
    {&tiles,    NULL,       4,  2, 128, 128, BF16,         BF16,         END | PACKED | SHARP},
    {&tiles,    NULL,       2,  2, 64,  64,  F16,          F16,          0},
    {&mixed,    NULL,       2,  1, 128, 128, BF16,         BF16,         END | SPOILED},
    {&mixed,    NULL,       2,  1, 128, 128, F16,          F16 | PADDED, START | SPOILED},
    {&mixed,    NULL,       2,  2, 80,  80,  F16,          F16,          END | PACKED},
    {&mixed,    NULL,       2,  1, 256, 256, BF16,         F32,          0},
    {&mixed,    NULL,       2,  1, 64,  64,  F32,          F32,          END | SHARP | SPOILED},
    {&brief,    NULL,       28, 4, 64,  64,  F16,          F16,          0},
    {&brief,    NULL,       2,  1, 256, 256, F32,          BF16,         END},
    {&brief,    NULL,       3,  3, 8,   8,   BF16,         BF16,         END | FLAT},
    {&brief,    NULL,       2,  2, 64,  64,  F16 | SHIFTED, F16,         END},
    {&brief,    NULL,       2,  2, 64,  64,  F16,          F16 | ASKEW,  END},
    {&brief,    NULL,       2,  1, 1,   33,  F32,          F32,          0},
    {&asking,   &cached,    2,  1, 192, 128, BF16,         BF16,         END},
    {&asking,   &cached,    2,  2, 64,  64,  F16,          F16,          SPOILED},
    {&asking,   &cached,    2,  1, 32,  96,  F16 | PADDED, F16,          START},
    {&just_200, NULL,       2,  1, 128, 128, BF16,         BF16,         END | NO_STARTS},
    {&just_1,   &just_200,  8,  2, 128, 128, BF16,         BF16,         END | NO_STARTS},
    {&just_9,   &just_200,  4,  4, 64,  64,  F16 | ODD,    F16,          START | NO_STARTS},
    {&just_9,   &just_8192, 2,  1, 128, 128, F16,          F16,          NO_STARTS | LARGE},
    {&just_9,   &just_0,    2,  2, 64,  64,  F16,          F16,          NO_STARTS},
    {&just_0,   &just_9,    2,  2, 64,  64,  F16,          F16,          NO_STARTS},
    {&none,     NULL,       2,  2, 64,  64,  F16,          F16,          0},
    {&many,     NULL,       1,  1, 8,   8,   BF16,         BF16,         END},
    {&asking,   &cached,    2,  1, 128, 128, BF16,         BF16,         END | JUNK},
};

static const spec large[] = {
    {&just_3,   NULL,       2,  2, 64,  64,  F16 | FAR,    F16 | FAR,    0},
};
// clang-format on

typedef struct operands {
    trd_operand *q, *k, *v, *out, *q_starts, *kv_starts;
} operands;

static operands declare(trd_case *c, const spec *s)
{
    trd_attention_desc *desc = &c->desc.attention;
    int64_t queries = trd_packing_tokens(s->queries);
    int64_t keys = s->keys ? trd_packing_tokens(s->keys) : queries;
    int64_t heads = s->heads, kv_heads = s->kv_heads;
    operands o;
    if (s->options & PACKED) {
        trd_tensor qkv = trd_case_place(c, s->qkv, trd_heads(keys, heads + 2 * kv_heads, s->width));
        o.q = trd_case_part(c, "q", &desc->q, trd_tensor_slice(qkv, 1, 0, heads));
        o.k = trd_case_part(c, "k", &desc->k, trd_tensor_slice(qkv, 1, heads, kv_heads));
        o.v = trd_case_part(c, "v", &desc->v, trd_tensor_slice(qkv, 1, heads + kv_heads, kv_heads));
    } else {
        o.q = trd_case_input(c, "q", &desc->q, s->qkv, trd_heads(queries, heads, s->width));
        o.k = trd_case_input(c, "k", &desc->k, s->qkv, trd_heads(keys, kv_heads, s->width));
        o.v = trd_case_input(c, "v", &desc->v, s->qkv, trd_heads(keys, kv_heads, s->value_width));
    }
    o.out = trd_case_output(c, "out", &desc->out, s->out, trd_heads(queries, heads, s->value_width),
                            NULL);
    trd_form form = s->options & NO_STARTS ? 0 : I32 | SHIFTED;
    trd_shape starts = trd_vector(s->queries->count + 1);
    o.q_starts = trd_case_constant(c, "q_starts", &desc->q_starts, form, starts);
    o.kv_starts = trd_case_constant(c, "kv_starts", &desc->kv_starts, s->keys ? form : 0, starts);
    return o;
}

static void set_options(trd_case *c, const spec *s)
{
    trd_attention_desc *desc = &c->desc.attention;
    desc->causal = s->options & CAUSAL_BITS;
    desc->alignment = s->options & START ? TRD_ALIGN_STARTS : TRD_ALIGN_ENDS;
    trd_case_note(c, "causal %s", causal_names[s->options & CAUSAL_BITS]);
    if (s->options & (SHARP | FLAT)) {
        desc->scale = s->options & SHARP ? 3 / sqrtf((float)s->width) : 0;
        trd_case_note(c, "scale %g", desc->scale);
    }
    if (s->options & SPOILED)
        trd_case_note(c, "NaN in odd sequences");
    if (s->options & LARGE)
        trd_case_note(c, "q and k all 32, v near 100");
    if (s->options & JUNK)
        trd_case_note(c, "junk starts");
    else
        for (int64_t i = 0; i < trd_min(s->queries->count, 8); i++)
            trd_case_note(c, "%s%" PRId64 "x%" PRId64, i ? "" : "queries x keys ",
                          s->queries->lengths[i], (s->keys ? s->keys : s->queries)->lengths[i]);
}

static void fill_odd_sequences(trd_operand *operand, const trd_operand *starts, double value)
{
    int64_t per_token = operand->view.shape[1] * operand->view.shape[2];
    for (int64_t s = 1; s + 1 < starts->count; s += 2) {
        int64_t start = (int64_t)starts->values[s], end = (int64_t)starts->values[s + 1];
        double filling = isinf(value) && s % 4 == 1 ? NAN : value;
        trd_fill(operand->values + start * per_token, (end - start) * per_token, filling);
    }
}

static void plant(const spec *s, const operands *o)
{
    const trd_packing *keys = s->keys ? s->keys : s->queries;
    if (o->q_starts->values)
        trd_packing_starts(s->queries, o->q_starts->values);
    if (o->kv_starts->values)
        trd_packing_starts(keys, o->kv_starts->values);
    if (s->options & LARGE) {
        trd_fill(o->q->values, o->q->count, 32);
        trd_fill(o->k->values, o->k->count, 32);
        for (int64_t i = 0; i < o->v->count; i++)
            o->v->values[i] += 100;
    }
    if (s->options & SPOILED) {
        fill_odd_sequences(o->k, s->keys ? o->kv_starts : o->q_starts, INFINITY);
        fill_odd_sequences(o->v, s->keys ? o->kv_starts : o->q_starts, -INFINITY);
    }
    trd_packing_poison(s->queries, o->q);
    trd_packing_poison(keys, o->k);
    trd_packing_poison(keys, o->v);
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    operands o = declare(c, s);
    set_options(c, s);
    if (!trd_case_allocate(c))
        return false;

    if (s->options & JUNK) {
        for (int64_t i = 0; i < o.q_starts->count; i++)
            o.q_starts->values[i] = trd_junk(i);
        for (int64_t i = 0; i < o.kv_starts->count; i++)
            o.kv_starts->values[i] = trd_junk(i + 5);
        trd_case_store(c);
        trd_fill(o.out->values, o.out->count, TRD_ANYTHING);
        return true;
    }
    plant(s, &o);
    trd_case_store(c);
    trd_reference_attention(&c->desc.attention, o.q->values, o.k->values, o.v->values,
                            o.q_starts->values, o.kv_starts->values, o.out->values);
    if (s->options & SPOILED)
        fill_odd_sequences(o.out, o.q_starts, TRD_ANYTHING);
    return true;
}

// Half of the cases are as a model would ask, so that the fastest variants take them.
static bool build_random(trd_case *c)
{
    trd_packing queries = {.before = trd_case_pick(c, 0, 2), .after = 1}, keys = {.after = 2};
    queries.count = keys.count = trd_case_pick(c, 1, 4);
    for (int64_t i = 0; i < queries.count; i++) {
        queries.lengths[i] = trd_case_pick(c, 0, 140);
        keys.lengths[i] = trd_case_pick(c, 0, 140);
    }
    bool tidy = trd_case_pick(c, 0, 1);
    spec s = {.queries = &queries, .keys = trd_case_pick(c, 0, 1) ? &keys : NULL};
    s.kv_heads = trd_case_pick(c, 1, 2);
    s.heads = s.kv_heads * trd_case_pick(c, 1, 3);
    s.width = tidy ? 8 * trd_case_pick(c, 2, 16) : trd_case_pick(c, 1, 100);
    s.value_width = tidy ? s.width : trd_case_pick(c, 16, 100);
    s.qkv = tidy ? (trd_form)trd_case_pick(c, F16, BF16) : trd_case_pick_form(c, PADDED | ASKEW);
    s.out = tidy ? s.qkv : trd_case_pick_form(c, PADDED | ASKEW);
    s.options = (unsigned)trd_case_pick(c, 0, START);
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
