// The cases of sampling. Each row has settings and a kind of logits of its own, so one call mixes
// them all. A random word is drawn again until rounding could not change its token.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check/cases/planted.h"
#include "check/suite.h"

// What rounding may move a sum of probabilities by.
#define SLACK 1e-6

enum { WORDS = sizeof(trd_sample_settings) / sizeof(int32_t), TRIES = 64 };

typedef struct spec {
    int64_t rows, vocabulary;
    trd_form logits, seen;
} spec;

// clang-format off
static const spec quick[] = {
    // rows, vocabulary
    {200, 1237,   F32 | ODD,      I32 | ASKEW},
    {12,  20480,  F32,            I32},
};

static const spec full[] = {
    {16,  151936, F32,            I32},
    {2,   524288, F32,            0},
    {8,   50257,  F32 | SHIFTED,  I32 | PADDED},
    {600, 513,    F32 | REPEATED, I32},
    {600, 33,     F32,            I32},
    {200, 2,      F32 | PADDED,   0},
    {50,  1,      F32,            I32},
    {0,   100,    F32,            I32},
};

static const spec large[] = {
    {3,   5000,   F32 | FAR,      I32 | FAR},
};
// clang-format on

#define ONE_OF(c, ...)                                                                             \
    ((const double[]){__VA_ARGS__})[trd_case_pick(c, 0, TRD_COUNT(((double[]){__VA_ARGS__})) - 1)]

typedef enum kind {
    FLAT,
    PEAKED,
    TIED,
    CLOSE,
    CROWDED,
    MASKED,
    CLUSTERED,
    LEVEL,
    BROKEN,
    KINDS
} kind;

// `x` is normal.
static double logit_of(trd_case *c, kind of, int64_t token, double x)
{
    switch (of) {
    case PEAKED: return 4 * x + (trd_case_pick(c, 0, 2000) ? 0 : 12);
    case TIED: return round(2 * x) / 2 - 3;
    case CLOSE: return 20 + x * 1e-5;                // a few steps of f32 apart
    case CROWDED: return token ? 9 + x * 1e-3 : 9.5; // several to a bin
    case MASKED: return trd_case_pick(c, 0, 400) ? (token % 3000 < 9 ? -FLT_MAX : -INFINITY) : x;
    case CLUSTERED: return token < 100 ? 15 + 2 * x : x;
    case LEVEL: return copysign(0, x);
    default: return x;
    }
}

static void plant_logits(trd_case *c, double *logits, int64_t vocabulary, kind of)
{
    for (int64_t i = 0; i < vocabulary; i++)
        logits[i] = logit_of(c, of, i, logits[i]);
    if (of != BROKEN)
        return;
    double fault = ONE_OF(c, NAN, -NAN, INFINITY, -INFINITY);
    logits[trd_case_pick(c, 0, vocabulary - 1)] = fault;
    if (fault == -INFINITY)
        trd_fill(logits, vocabulary, fault);
}

// All but the random word. Every fourth slot is one that is not there.
static trd_sample_settings pick_settings(trd_case *c, int64_t row, const spec *s)
{
    double vocabulary = (double)s->vocabulary, any_k = (double)trd_case_pick(c, 1, s->vocabulary);
    trd_sample_settings set = {.unused = UINT32_MAX};
    set.temperature = (float)ONE_OF(c, 0, -1, NAN, 1e-37, 0.05, 0.6, 0.6, 0.7, 1, 1, 1, 1, 1.5, 40);
    set.top_k = (int32_t)ONE_OF(c, 0, 0, 0, -1, INT32_MAX, 1, 2, 20, 20, 50, any_k, vocabulary);
    set.top_p = (float)ONE_OF(c, 1, 1, 1, NAN, -1, 0, 0.1, 0.5, 0.8, 0.9, 0.95, 0.999);
    set.min_p = (float)ONE_OF(c, 0, 0, 0, 0, 0, NAN, 2, 1e-4, 0.05, 1);
    set.penalty = (float)ONE_OF(c, 1, 1, 0, NAN, INFINITY, 0.5, 1.1, 2);
    set.slot = (int32_t)(row % 4 == 1 ? trd_missing_index(row / 4, TRD_I32, s->rows, 0)
                                      : (double)(s->rows - 1 - row));
    return set;
}

// The odds of a row with its limits moved both ways by rounding.
typedef struct bounds {
    double *odds[2];
    int64_t vocabulary;
} bounds;

static bool find_bounds(const bounds *b, trd_sample_settings set, const double *logits,
                        const double *seen)
{
    for (int side = 0; side < 2; side++) {
        trd_sample_settings moved = set;
        double step = side ? SLACK : -SLACK;
        moved.top_p = set.top_p < 1 ? (float)(set.top_p * (1 + step)) : set.top_p;
        moved.min_p = set.min_p < 1 ? (float)(set.min_p * (1 - 10 * step)) : set.min_p;
        if (!trd_reference_sample_odds(&moved, b->vocabulary, logits, seen, b->odds[side]))
            return false;
    }
    return true;
}

// The token that a word draws, or -1 if rounding could make it another.
static int64_t certain_token(const bounds *b, uint32_t random)
{
    double fraction = ldexp(random, -32);
    int64_t token = trd_reference_draw(b->odds[0], b->vocabulary, fraction - SLACK);
    for (int i = 1; i < 4; i++)
        if (trd_reference_draw(b->odds[i / 2], b->vocabulary,
                               fraction + (i % 2 ? SLACK : -SLACK)) != token)
            return -1;
    return token;
}

// Picks a row's settings and returns its token. In a vast flat row no word may be certain, and then
// it starts over with other settings.
static int64_t settle_row(trd_case *c, const spec *s, int64_t row, const bounds *b,
                          const double *logits, const double *seen, trd_sample_settings *set)
{
    for (;;) {
        *set = pick_settings(c, row, s);
        bool has_slot = seen && set->slot >= 0 && set->slot < s->rows;
        const double *own = has_slot ? seen + set->slot * trd_ceil_div(s->vocabulary, 32) : NULL;
        if (!find_bounds(b, *set, logits, own))
            return -1;
        for (int i = 0; i < TRIES; i++) {
            double any = (uint32_t)trd_random_bits(&c->random);
            set->random = (uint32_t)ONE_OF(c, 0, UINT32_MAX, any, any, any, any, any, any);
            int64_t token = certain_token(b, set->random);
            if (token >= 0)
                return token;
        }
    }
}

typedef struct operands {
    trd_operand *logits, *settings, *seen, *seen_after, *tokens;
} operands;

static void expect_row(const spec *s, const operands *o, int64_t row,
                       const trd_sample_settings *set, int64_t token)
{
    int32_t words[WORDS];
    memcpy(words, set, sizeof words);
    for (int i = 0; i < WORDS; i++)
        o->settings->values[row * WORDS + i] = words[i];
    o->tokens->values[row] = (double)token;
    if (s->seen && token >= 0 && set->slot >= 0 && set->slot < s->rows) {
        int64_t at = set->slot * trd_ceil_div(s->vocabulary, 32) + token / 32;
        o->seen_after->values[at] = (int32_t)o->seen->values[at] | (int32_t)(1U << token % 32);
    }
}

static bool expect(trd_case *c, const spec *s, const operands *o)
{
    double *odds = calloc(2 * (size_t)s->vocabulary, sizeof *odds);
    if (!odds)
        return false;
    bounds b = {{odds, odds + s->vocabulary}, s->vocabulary};
    for (int64_t row = 0; row < s->rows; row++) {
        trd_sample_settings set;
        const double *logits = o->logits->values + row * s->vocabulary;
        int64_t token = settle_row(c, s, row, &b, logits, o->seen->values, &set);
        expect_row(s, o, row, &set, token);
    }
    free(odds);
    return true;
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_sample_desc *desc = &c->desc.sample;
    trd_shape bitmaps = trd_matrix(s->rows, trd_ceil_div(s->vocabulary, 32));
    operands o;
    o.logits =
        trd_case_input(c, "logits", &desc->logits, s->logits, trd_matrix(s->rows, s->vocabulary));
    o.settings = trd_case_constant(c, "settings", &desc->settings, I32 | SHIFTED,
                                   trd_matrix(s->rows, WORDS));
    o.seen = trd_case_constant(c, "seen", &desc->seen, s->seen, bitmaps);
    o.seen_after = trd_case_output(c, "seen", &desc->seen, IN_PLACE, bitmaps, o.seen);
    o.tokens = trd_case_output(c, "tokens", &desc->tokens, I32, trd_vector(s->rows), NULL);
    c->exact = true;
    if (!trd_case_allocate(c))
        return false;

    for (int64_t i = 0; i < s->rows; i++) {
        kind of = s->logits & REPEATED ? PEAKED : (kind)((i + i / KINDS) % KINDS);
        plant_logits(c, o.logits->values + i * s->vocabulary, s->vocabulary, of);
    }
    for (int64_t i = 0; i < o.seen->count; i++) {
        uint64_t bits = trd_random_bits(&c->random);
        o.seen->values[i] = (int32_t)(bits & bits >> 32);
    }
    trd_case_store(c); // rounds the logits, which the settings are then picked for
    if (!expect(c, s, &o))
        return false;
    trd_case_store(c);
    return true;
}

static bool build_random(trd_case *c)
{
    spec s = {.rows = trd_case_pick(c, 8, 40), .logits = F32};
    s.vocabulary = trd_case_pick(c, 1, 1 << trd_case_pick(c, 4, 14));
    s.logits |= trd_case_pick_form(c, PADDED | ASKEW) & ~TYPE_BITS;
    s.seen = trd_case_pick(c, 0, 3) ? I32 : 0;
    return build(c, &s);
}

const trd_suite trd_sample_suite = {
    .kind = TRD_OP_SAMPLE,
    .desc_size = sizeof(trd_sample_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
