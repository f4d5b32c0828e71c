// The cases of RMSNorm and LayerNorm: strided rows, a large mean, rows that only epsilon saves.
#include "check/suite.h"

enum { RMS, LAYER }; // trd_norm, in short

typedef struct spec {
    int norm;
    trd_form x, weight, bias, out, out_copy;
    trd_shape shape;
    enum {
        PLAIN,
        MEAN,   // every entry is near 1000, where mean(x^2) - mean(x)^2 has no digit left
        SCALES, // row 0 is zeros, row 1 as small as epsilon's root, row 2 has squares past f16
    } values;
} spec;

// clang-format off
static const spec quick[] = {
    //      x                weight bias  out           out_copy
    {RMS,   F32,             BF16,  0,    BF16,         0,           {2, {9, 1024}},     SCALES},
    {LAYER, F32,             F32,   F32,  IN_PLACE,     F16,         {2, {5, 384}},      MEAN},
    {RMS,   F16 | SPREAD,    0,     0,    F16 | ASKEW,  0,           {3, {2, 3, 33}},    SCALES},
    {LAYER, F32 | ASKEW,     F16,   0,    F32,          0,           {2, {3, 5003}},     MEAN},
};

static const spec full[] = {
    {RMS,   F32 | PADDED,    F32,   F32,  F32 | PADDED, BF16 | ODD,  {2, {7, 4096}},     SCALES},
    {RMS,   BF16,            BF16,  0,    IN_PLACE,     0,           {3, {17, 4, 128}},  SCALES},
    {RMS,   F16,             F16,   0,    F16,          0,           {2, {70000, 8}},    PLAIN},
    {RMS,   F32,             F32,   0,    IN_PLACE,     0,           {2, {3, 20000}},    PLAIN},
    {RMS,   F32,             0,     0,    F32,          0,           {2, {5, 1}},        PLAIN},
    {RMS,   F32 | TRANSPOSED, F32,  0,    F32 | SPREAD, F16,   {6, {2, 1, 3, 2, 2, 12}}, PLAIN},
    {LAYER, F32,             0,     F32,  F32,          0,           {2, {6, 96}},       SCALES},
    {LAYER, F16,             F16,   F16,  F16,          0,           {2, {33, 768}},     MEAN},
    {LAYER, F32,             F32,   F32,  IN_PLACE,     BF16,        {2, {2, 16384}},    MEAN},
    {LAYER, BF16 | SHIFTED,  F32 | SHIFTED, BF16 | SHIFTED, F32, 0,  {1, {1024}},        PLAIN},
    {LAYER, F32 | REPEATED,  F32,   F32,  F32,          0,           {2, {4, 4}},        PLAIN},
    {RMS,   F32,             F32,   0,    F32,          0,           {2, {0, 64}},       PLAIN},
    {LAYER, F32,             0,     0,    F32,          0,           {2, {4, 0}},        PLAIN},
};

static const spec large[] = {
    {LAYER, F16 | FAR,       F16,   F16,  F16 | FAR,    BF16 | FAR,  {2, {3, 512}},      PLAIN},
};
// clang-format on

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_norm_desc *desc = &c->desc.norm;
    int64_t width = s->shape.axes[s->shape.rank - 1];
    trd_operand *x = trd_case_input(c, "x", &desc->x, s->x, s->shape);
    trd_operand *weight =
        trd_case_constant(c, "weight", &desc->weight, s->weight, trd_vector(width));
    trd_operand *bias = trd_case_constant(c, "bias", &desc->bias, s->bias, trd_vector(width));
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, s->shape, x);
    trd_operand *copy = trd_case_output(c, "out_copy", &desc->out_copy, s->out_copy, s->shape, x);
    desc->norm = (trd_norm)s->norm;
    if (trd_case_pick(c, 0, 1))
        desc->epsilon = s->norm == LAYER ? 1e-12F : 1e-5F;
    trd_case_note(c, "%s, epsilon %g", s->norm == LAYER ? "layer" : "rms", desc->epsilon);
    if (!trd_case_allocate(c))
        return false;

    if (s->values == MEAN) {
        trd_case_note(c, "mean 1000");
        for (int64_t i = 0; i < x->count; i++)
            x->values[i] += 1000;
    } else if (s->values == SCALES) {
        trd_case_note(c, "rows near 0, 0.001 and 10000");
        const double scales[] = {0, 1e-3, 1e4};
        for (int64_t i = 0; i < 3 * width; i++)
            x->values[i] *= scales[i / width];
    }
    trd_case_store(c);
    trd_reference_norm(desc, x->values, weight->values, bias->values, out->values);
    if (copy->values)
        trd_reference_norm(desc, x->values, weight->values, bias->values, copy->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    spec s = {.norm = (int)trd_case_pick(c, RMS, LAYER), .shape.rank = 3};
    s.shape.axes[0] = trd_case_pick(c, 1, 5);
    s.shape.axes[1] = trd_case_pick(c, 1, 5);
    s.shape.axes[2] = trd_case_pick(c, 8, INT64_C(1) << trd_case_pick(c, 4, 12));
    s.x = trd_case_pick_form(c, layouts);
    s.weight = trd_case_pick(c, 0, 3) ? trd_case_pick_form(c, SHIFTED) : 0;
    s.bias = trd_case_pick(c, 0, 1) ? trd_case_pick_form(c, SHIFTED) : 0;
    s.out = trd_case_pick(c, 0, 3) ? trd_case_pick_form(c, layouts) : IN_PLACE;
    s.out_copy = trd_case_pick(c, 0, 2) ? 0 : trd_case_pick_form(c, layouts);
    return build(c, &s);
}

const trd_suite trd_norm_suite = {
    .kind = TRD_OP_NORM,
    .desc_size = sizeof(trd_norm_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
