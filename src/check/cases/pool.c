// The cases of pooling: every kind, on sequences that are empty, skipped whole, long or nonsense.
#include <math.h>

#include "check/suite.h"

enum { MEAN, FIRST, LAST, MAX, MEAN_SQRT, WEIGHTED }; // trd_pooling, in short

static const char *const pooling_names[] = {"mean", "first",     "last",
                                            "max",  "mean_sqrt", "weighted_mean"};

enum {
    SKIP = 1 << 0,     // sequence s leaves out s % 4 tokens, which are NaN
    HUNDREDS = 1 << 1, // every value is 100, so a long sum overflows f16
    JUNK = 1 << 2,     // starts and skips of any size and sign
};

typedef struct spec {
    const trd_packing *packing;
    int64_t width;
    int pooling;
    trd_form x, out;
    unsigned options;
} spec;

static const trd_packing mixed = {2, 3, 8, {5, 0, 70, 2, 1, 300, 3, 0}};
static const trd_packing one_long = {0, 0, 1, {8192}};
static const trd_packing many = {0, 0, 70000, {1, 2, 0, 1, 3, 1, 1, 2}};
static const trd_packing three = {0, 0, 3, {1, 0, 2}};
static const trd_packing all_empty = {0, 0, 2, {0, 0}};
static const trd_packing none = {0, 4, 0, {0}};

// clang-format off
static const spec quick[] = {
    {&mixed,     384,  MEAN,      F32,              F32,              SKIP},
    {&mixed,     33,   LAST,      F32 | ASKEW,      F16 | ASKEW,      0},
    {&mixed,     96,   MAX,       BF16 | PADDED,    F32,              SKIP},
    {&mixed,     384,  MEAN,      F32,              F32,              SKIP | JUNK},
};

static const spec full[] = {
    {&mixed,     64,   FIRST,     F16,              BF16 | PADDED,    SKIP},
    {&mixed,     4,    FIRST,     F32,              F32,              0},
    {&mixed,     1024, LAST,      F32,             F32,              SKIP},
    {&mixed,     130,  MEAN_SQRT, F32 | SPREAD,     F32 | TRANSPOSED, SKIP},
    {&mixed,     96,   WEIGHTED,  F32 | TRANSPOSED, F32,              SKIP},
    {&one_long,  16,   WEIGHTED,  F16,              F16,              HUNDREDS},
    {&one_long,  16,   MEAN,      F16,              F16,              HUNDREDS},
    {&many,      8,    MEAN,      F16,              F16,              0},
    {&all_empty, 8,    MAX,       F32,              F32,              0},
    {&none,      8,    MEAN,      F32,              F32,              0},
    {&mixed,     4,    FIRST,     F32,              F32,              SKIP | JUNK},
    {&mixed,     4,    LAST,      F32,              F32,              JUNK},
};

static const spec large[] = {
    {&three,     512,  MEAN,      F16 | FAR,        F16 | FAR,        0},
};
// clang-format on

static void plant_skips(trd_operand *x, const trd_operand *starts, trd_operand *skip)
{
    int64_t width = x->view.shape[1];
    for (int64_t s = 0; s < skip->count; s++) {
        int64_t start = (int64_t)starts->values[s], end = (int64_t)starts->values[s + 1];
        skip->values[s] = (double)(s % 4);
        trd_fill(x->values + start * width, trd_min(s % 4, end - start) * width, NAN);
    }
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_pool_desc *desc = &c->desc.pool;
    int64_t sequences = s->packing->count;
    trd_operand *x = trd_case_input(c, "x", &desc->x, s->x,
                                    trd_matrix(trd_packing_tokens(s->packing), s->width));
    trd_operand *starts =
        trd_case_constant(c, "starts", &desc->starts, I32 | SHIFTED, trd_vector(sequences + 1));
    trd_operand *skip = trd_case_constant(c, "skip", &desc->skip, s->options & SKIP ? I32 : 0,
                                          trd_vector(sequences));
    trd_operand *out =
        trd_case_output(c, "out", &desc->out, s->out, trd_matrix(sequences, s->width), NULL);
    desc->pooling = (trd_pooling)s->pooling;
    trd_case_note(c, "%s%s", pooling_names[s->pooling], s->options & JUNK ? ", junk starts" : "");
    c->exact = s->pooling == FIRST || s->pooling == LAST || s->pooling == MAX;
    if (!trd_case_allocate(c))
        return false;

    if (s->options & JUNK) {
        for (int64_t i = 0; i < starts->count; i++)
            starts->values[i] = trd_junk(i);
        for (int64_t i = 0; i < skip->count; i++)
            skip->values[i] = trd_junk(i + 2);
        trd_case_store(c);
        trd_fill(out->values, out->count, TRD_ANYTHING);
        return true;
    }
    if (s->options & HUNDREDS)
        trd_fill(x->values, x->count, 100);
    trd_packing_starts(s->packing, starts->values);
    trd_packing_poison(s->packing, x);
    plant_skips(x, starts, skip);
    trd_case_store(c);
    trd_reference_pool(desc, x->values, starts->values, skip->values, out->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    trd_packing packing = {.before = trd_case_pick(c, 0, 2), .after = 1};
    packing.count = trd_case_pick(c, 1, 8);
    for (int64_t i = 0; i < packing.count; i++)
        packing.lengths[i] = trd_case_pick(c, 0, 50);
    spec s = {.pooling = (int)trd_case_pick(c, MEAN, WEIGHTED), .packing = &packing};
    s.width = trd_case_pick(c, 8, 300);
    s.x = trd_case_pick_form(c, layouts);
    s.out = trd_case_pick_form(c, layouts);
    s.options = trd_case_pick(c, 0, 1) ? SKIP : 0;
    return build(c, &s);
}

const trd_suite trd_pool_suite = {
    .kind = TRD_OP_POOL,
    .desc_size = sizeof(trd_pool_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
