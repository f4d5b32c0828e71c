// The cases of merging partial results. A fifth of the parts are empty and hold NaN, as do all the
// parts of every fifth row.
#include <math.h>

#include "check/suite.h"

typedef struct spec {
    trd_shape shape; // of the parts
    trd_form parts, part_lse, out, lse;
    double center, spread; // of the parts' lse
} spec;

// clang-format off
static const spec quick[] = {
    {{4, {5, 7, 3, 128}},      F16 | PADDED,   F32,              F16,          F32,         0,    2},
    {{3, {70, 11, 13}},        F32 | ASKEW,    F32 | TRANSPOSED, F32 | ASKEW,  F32 | SPREAD, 1000, 3},
};

static const spec full[] = {
    {{4, {2, 33, 4, 64}},      BF16,           F32,              BF16,         0,           0,    1},
    {{3, {300, 6, 256}},       F32,            F32,              F16,          F32,         -500, 2},
    {{3, {9, 20, 80}},         F32,            F32 | ASKEW,      F32,          F32,         0,    100},
    {{3, {4, 10, 96}},         F32,            F32,              F32,          F32,     -FLT_MAX, 0},
    {{3, {1, 12, 120}},        F16 | SHIFTED,  F32,              F32,          F32,         5,    1},
    {{3, {3, 12, 32}},         F16 | REPEATED, F32 | SPREAD,     BF16 | ODD,   F32,         0,    1},
    {{5, {3, 2, 3, 5, 40}},    BF16 | PADDED,  F32 | TRANSPOSED, F32 | PADDED, F32 | ODD,   0,    1},
    {{6, {2, 2, 3, 2, 3, 8}},  F32 | ODD,      F32 | ODD,        F32,          F32 | TRANSPOSED, 0, 1},
    {{2, {6, 192}},            F16,            F32,              F16,          0,           0,    1},
    {{3, {2, 70000, 4}},       BF16,           F32,              BF16,         F32,         0,    1},
    {{3, {0, 5, 64}},          F16,            F32,              F16,          F32,         0,    1},
    {{3, {3, 0, 64}},          F16,            F32,              F16,          F32,         0,    1},
};

static const spec large[] = {
    {{3, {3, 3, 128}},         F16 | FAR,      F32 | FAR,        F16 | FAR,    F32 | FAR,   0,    1},
};
// clang-format on

// `rank` of the axes, from `first` on.
static trd_shape axes_of(const trd_shape *shape, int32_t first, int32_t rank)
{
    trd_shape part = {.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++)
        part.axes[axis] = shape->axes[first + axis];
    return part;
}

static void plant(trd_case *c, const spec *s, const trd_operand *parts, const trd_operand *part_lse)
{
    int64_t width = trd_reference_width(&parts->view);
    for (int64_t i = 0; i < part_lse->count; i++) {
        int64_t row = i % (part_lse->count / s->shape.axes[0]);
        bool empty = row % 5 == 3 || trd_case_pick(c, 0, 4) == 0;
        part_lse->values[i] = empty ? -INFINITY : s->center + s->spread * part_lse->values[i];
        if (empty && !(s->parts & REPEATED))
            trd_fill(parts->values + i * width, width, NAN);
    }
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_merge_desc *desc = &c->desc.merge;
    int32_t rank = s->shape.rank;
    trd_operand *parts = trd_case_input(c, "parts", &desc->parts, s->parts, s->shape);
    trd_operand *part_lse = trd_case_constant(c, "part_lse", &desc->part_lse, s->part_lse,
                                              axes_of(&s->shape, 0, rank - 1));
    trd_operand *out =
        trd_case_output(c, "out", &desc->out, s->out, axes_of(&s->shape, 1, rank - 1), NULL);
    trd_operand *lse =
        trd_case_statistic(c, "lse", &desc->lse, s->lse, axes_of(&s->shape, 1, rank - 2));
    trd_case_note(c, "part_lse of %g give or take %g", s->center, s->spread);
    if (!trd_case_allocate(c))
        return false;
    plant(c, s, parts, part_lse);
    trd_case_store(c);
    trd_reference_merge(desc, parts->values, part_lse->values, out->values, lse->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    spec s = {.shape.rank = (int32_t)trd_case_pick(c, 3, 4), .spread = 3};
    for (int32_t axis = 0; axis < s.shape.rank - 1; axis++)
        s.shape.axes[axis] = trd_case_pick(c, 1, 12);
    s.shape.axes[s.shape.rank - 1] = trd_case_pick(c, 4, 256);
    s.parts = trd_case_pick_form(c, PADDED | ASKEW);
    s.part_lse = F32 | (trd_case_pick_form(c, layouts) & layouts);
    s.out = trd_case_pick_form(c, PADDED | ASKEW);
    s.lse = trd_case_pick(c, 0, 1) ? F32 | (trd_case_pick_form(c, layouts) & layouts) : 0;
    s.center = (double)trd_case_pick(c, -50, 50);
    return build(c, &s);
}

const trd_suite trd_merge_suite = {
    .kind = TRD_OP_MERGE,
    .desc_size = sizeof(trd_merge_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
