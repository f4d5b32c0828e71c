// The cases of softmax: rows short and long, masks, and scores whose exponentials overflow.
#include <math.h>

#include "check/suite.h"

typedef struct spec {
    trd_form x, out;
    trd_shape shape;
    float scale;
    enum {
        PLAIN,
        MASKED, // -inf: all of row 0, all but the last of row 1, a third of the other entries
        OFFSET, // row 0 is around +1000, row 1 around -1000, row 2 the lowest finite number
    } values;
} spec;

// clang-format off
static const spec quick[] = {
    {F32,              F32,              {2, {7, 128}},            1,      OFFSET},
    {F16 | ASKEW,      IN_PLACE,         {3, {2, 3, 33}},          0.125F, MASKED},
    {F32,              BF16 | PADDED,    {2, {4, 5000}},           -0.5F,  MASKED},
};

static const spec full[] = {
    {F32,              F32,              {2, {5, 96}},             0,      MASKED},
    {F32 | PADDED,     IN_PLACE,         {2, {3, 151936}},         1,      MASKED},
    {F16,              F16,              {2, {70000, 4}},          1,      PLAIN},
    {F16,              F16,              {2, {5, 1024}},           1,      OFFSET},
    {BF16,             BF16,             {2, {5, 257}},            1,      OFFSET},
    {F32,              F32,              {2, {9, 1}},              2,      MASKED},
    {F32 | SPREAD,     F32 | TRANSPOSED, {6, {2, 2, 3, 1, 2, 19}}, 0.7F,   PLAIN},
    {BF16 | REPEATED,  F32 | ASKEW,      {2, {4, 100}},            1,      PLAIN},
    {F32 | SHIFTED,    F16 | SHIFTED,    {1, {1000}},              1,      PLAIN},
    {F32,              F32,              {2, {0, 16}},             1,      PLAIN},
    {F32,              F32,              {2, {3, 0}},              1,      PLAIN},
};

static const spec large[] = {
    {F16 | FAR,        F16 | FAR,        {2, {3, 512}},            1,      PLAIN},
};
// clang-format on

static void plant_masks(trd_case *c, trd_operand *x, int64_t width)
{
    for (int64_t i = 0; i < x->count; i++)
        if (i < 2 * width ? i < 2 * width - 1 : trd_case_pick(c, 0, 2) == 0)
            x->values[i] = -INFINITY;
}

static void plant_offsets(trd_operand *x, int64_t width)
{
    for (int64_t i = 0; i < 2 * width; i++)
        x->values[i] += i < width ? 1000 : -1000;
    trd_type type = x->view.type;
    double lowest = trd_reference_decode(type, trd_reference_encode(type, -INFINITY) - 1);
    trd_fill(x->values + 2 * width, width, lowest);
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_softmax_desc *desc = &c->desc.softmax;
    trd_operand *x = trd_case_input(c, "x", &desc->x, s->x, s->shape);
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, s->shape, x);
    desc->scale = s->scale;
    trd_case_note(c, "scale %g", s->scale);
    x->deviation = 3;
    if (!trd_case_allocate(c))
        return false;

    if (s->values == MASKED) {
        trd_case_note(c, "entries of -inf");
        plant_masks(c, x, trd_reference_width(&x->view));
    } else if (s->values == OFFSET) {
        trd_case_note(c, "rows near 1000, -1000 and the lowest number");
        plant_offsets(x, trd_reference_width(&x->view));
    }
    trd_case_store(c);
    trd_reference_softmax(desc, x->values, out->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    spec s = {.shape.rank = 3};
    s.shape.axes[0] = trd_case_pick(c, 1, 5);
    s.shape.axes[1] = trd_case_pick(c, 1, 5);
    s.shape.axes[2] = trd_case_pick(c, 1, INT64_C(1) << trd_case_pick(c, 3, 12));
    s.x = trd_case_pick_form(c, layouts);
    s.out = trd_case_pick(c, 0, 3) ? trd_case_pick_form(c, layouts) : IN_PLACE;
    s.scale = (float)trd_case_pick(c, -10, 20) / 10;
    s.values = trd_case_pick(c, 0, 1) ? MASKED : PLAIN;
    return build(c, &s);
}

const trd_suite trd_softmax_suite = {
    .kind = TRD_OP_SOFTMAX,
    .desc_size = sizeof(trd_softmax_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
