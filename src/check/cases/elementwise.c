// The cases of the element-wise operator: casts to the bit, broadcasting, activations far from 0.
#include "check/cases/planted.h"
#include "check/suite.h"
#include "core/fp8.h"

enum { COPY, ADD, MUL, SCALE, SILU, GELU, GELU_TANH, SILU_MUL, UNSCALE }; // trd_function, in short

static const char *const function_names[] = {"copy", "add",       "mul",      "scale",  "silu",
                                             "gelu", "gelu_tanh", "silu_mul", "unscale"};

typedef struct spec {
    int function;
    trd_form a, b, out;
    trd_shape shape;
    // One character for each axis of the input: 'n' as in `shape`, or '1'. NULL: all of `shape`.
    const char *a_axes, *b_axes;
    bool extreme; // the first rows are +100, -100 and larger still
} spec;

// clang-format off
static const spec quick[] = {
    {COPY,      F32,             0,           F16,          {1, {4099}},        NULL, NULL, false},
    {COPY,      F32 | ASKEW,     0,           BF16 | ASKEW, {2, {31, 133}},     NULL, NULL, false},
    {COPY,      F16,             0,           F32,          {2, {64, 1024}},    NULL, NULL, false},
    {ADD,       F32,             BF16,        IN_PLACE,     {2, {37, 384}},     NULL, "n",  false},
    {MUL,       F16 | SPREAD,    F32 | ODD,   F16 | ODD,    {6, {2, 3, 2, 3, 2, 5}},
                                                                        "n1n1nn", "n1n1", false},
    {GELU,      F32,             0,           F32,          {2, {12, 64}},      NULL, NULL, true},
    {GELU_TANH, F32,             0,           F32,          {2, {12, 33}},      NULL, NULL, true},
    {SILU_MUL,  BF16 | PADDED,   BF16,        BF16,         {2, {12, 96}},      NULL, NULL, true},
    {COPY,      F32,             0,           F16,          {3, {3, 0, 8}},     NULL, NULL, false},
    {UNSCALE,   F32,             0,           E5M2,         {2, {11, 132}},     NULL, NULL, false},
    {SCALE,     E4M3 | ASKEW,    0,           F32,          {2, {9, 31}},       NULL, NULL, false},
};

static const spec full[] = {
    {COPY,      F32,             0,           BF16,         {2, {64, 256}},     NULL, NULL, false},
    {COPY,      F32 | SPREAD,    0,           F16 | ASKEW,  {2, {31, 133}},     NULL, NULL, false},
    {COPY,      BF16,            0,           F16,          {1, {65536}},       NULL, NULL, false},
    {COPY,      F16 | SHIFTED,   0,           BF16,         {1, {65536}},       NULL, NULL, false},
    {COPY,      BF16,            0,           F32 | SPREAD, {1, {65536}},       NULL, NULL, false},
    {COPY,      F16 | TRANSPOSED, 0,          F16,          {2, {256, 256}},    NULL, NULL, false},
    {COPY,      F32,             0,           F32 | PADDED, {3, {5, 7, 24}},    "1n", NULL, false},
    {COPY,      I32 | ODD,       0,           I32,          {2, {9, 31}},       NULL, NULL, false},
    {ADD,       F16,             F16,         F16 | PADDED, {2, {70000, 8}},    NULL, "n1", false},
    {ADD,       F32,             F32,         F32,          {2, {33, 65}},      "n1", "1n", false},
    {ADD,       BF16 | REPEATED, F32,         BF16 | ASKEW, {3, {4, 3, 17}},    NULL, "1",  false},
    {MUL,       F32,             F32,         F32,          {1, {1}},           NULL, NULL, false},
    {MUL,       F32,             F32,         F32,          {2, {5, 0}},        NULL, "1",  false},
    {SCALE,     F16 | SHIFTED,   0,           IN_PLACE,     {1, {100003}},      NULL, NULL, false},
    {SCALE,     F32,             0,           F32 | TRANSPOSED, {3, {7, 9, 11}}, NULL, NULL, false},
    {SILU,      F32,             0,           IN_PLACE,     {2, {40, 100}},     NULL, NULL, true},
    {SILU,      F16,             0,           F16,          {2, {12, 64}},      NULL, NULL, true},
    {GELU,      F16 | ASKEW,     0,           F16,          {2, {12, 33}},      NULL, NULL, true},
    {GELU_TANH, F16,             0,           IN_PLACE,     {2, {12, 64}},      NULL, NULL, true},
    {SILU_MUL,  F32,             F32 | ASKEW, IN_PLACE,     {2, {40, 77}},      NULL, NULL, true},
    {COPY,      F32,             0,           E4M3,         {1, {1400}},        NULL, NULL, false},
    {COPY,      F16,             0,           E5M2 | SPREAD, {1, {65536}},      NULL, NULL, false},
    {COPY,      E5M2,            0,           BF16,         {2, {4, 64}},       NULL, NULL, false},
    {COPY,      E4M3 | SPREAD,   0,           E5M2,         {1, {259}},         NULL, NULL, false},
    {COPY,      E4M3 | TRANSPOSED, 0,         E4M3,         {2, {17, 19}},      NULL, NULL, false},
    {SCALE,     E5M2,            0,           F32 | PADDED, {2, {4, 64}},       NULL, NULL, false},
    {SCALE,     F32 | SHIFTED,   0,           E4M3,         {1, {1401}},        NULL, NULL, false},
    {UNSCALE,   F32 | ASKEW,     0,           E4M3 | ASKEW, {2, {11, 133}},     NULL, NULL, false},
    {UNSCALE,   BF16,            0,           E4M3,         {1, {65536}},       NULL, NULL, false},
    {UNSCALE,   F16 | PADDED,    0,           IN_PLACE,     {2, {40, 100}},     NULL, NULL, false},
};

static const spec large[] = {
    {ADD,       F32,             F32,         IN_PLACE,     {2, {8200, 4096}},  NULL, "n",  false},
    {ADD,       F16 | FAR,       F16 | FAR,   F16 | FAR,    {2, {3, 512}},      NULL, NULL, false},
};
// clang-format on

static trd_shape input_shape(trd_shape out, const char *axes)
{
    if (!axes)
        return out;
    trd_shape shape = {0};
    while (axes[shape.rank])
        shape.rank++;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.axes[axis] = axes[axis] == '1' ? 1 : out.axes[out.rank - shape.rank + axis];
    return shape;
}

// Each row is all of one value, or the large results would hide the errors of the small ones.
static void plant_extremes(trd_operand *a, trd_type out)
{
    double huge = a->view.type == TRD_F16 || out == TRD_F16 ? 1e4 : 1e30;
    const double rows[] = {100, -100, huge, -huge, 0};
    int64_t width = trd_reference_width(&a->view);
    for (int64_t row = 0; row < (int64_t)TRD_COUNT(rows); row++)
        trd_fill(a->values + row * width, width, rows[row]);
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_elementwise_desc *desc = &c->desc.elementwise;
    trd_operand *a = trd_case_input(c, "a", &desc->a, s->a, input_shape(s->shape, s->a_axes));
    trd_operand *b = trd_case_input(c, "b", &desc->b, s->b, input_shape(s->shape, s->b_axes));
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, s->shape, a);
    desc->function = (trd_function)s->function;
    trd_case_note(c, "%s", function_names[s->function]);
    if (s->function == SCALE || s->function == UNSCALE) {
        desc->scale = -0.37F;
        trd_case_note(c, "by %g", desc->scale);
    }
    c->exact = s->function == COPY || trd_is_fp8(a->view.type) || trd_is_fp8(out->view.type);
    a->deviation = 2;
    if (!trd_case_allocate(c))
        return false;

    if (c->exact)
        trd_plant_casts(c, a, out->view.type, s->function == SCALE ? 1 / desc->scale : desc->scale);
    if (s->extreme)
        plant_extremes(a, out->view.type);
    trd_case_store(c);
    trd_reference_elementwise(desc, a->values, b->values, out->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    spec s = {.function = (int)trd_case_pick(c, COPY, UNSCALE)};
    s.shape.rank = (int32_t)trd_case_pick(c, 1, TRD_MAX_RANK);
    for (int axis = 0; axis < s.shape.rank - 1; axis++)
        s.shape.axes[axis] = trd_case_pick(c, 1, 4);
    s.shape.axes[s.shape.rank - 1] = trd_case_pick(c, 8, 70);
    s.a = trd_case_pick_form(c, layouts);
    s.out = trd_case_pick(c, 0, 3) ? trd_case_pick_form(c, layouts) : IN_PLACE;

    char b_axes[TRD_MAX_RANK + 1] = "";
    if (s.function == ADD || s.function == MUL || s.function == SILU_MUL) {
        s.b = trd_case_pick_form(c, layouts | REPEATED);
        for (int64_t axis = trd_case_pick(c, 1, s.shape.rank) - 1; axis >= 0; axis--)
            b_axes[axis] = trd_case_pick(c, 0, 2) ? 'n' : '1';
        s.b_axes = b_axes;
    }
    return build(c, &s);
}

const trd_suite trd_elementwise_suite = {
    .kind = TRD_OP_ELEMENTWISE,
    .desc_size = sizeof(trd_elementwise_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
