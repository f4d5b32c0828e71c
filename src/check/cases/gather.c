// The cases of gathering rows: every way to hold a table, and ids that it lacks.
#include "check/suite.h"

typedef struct spec {
    int64_t rows, width, count;
    trd_form table, residual, out;
} spec;

// clang-format off
static const spec quick[] = {
    // rows, width, count
    {100, 384,  40,    BF16 | LOOKUP,                      0,            F32},
    {37,  70,   25,    F16,                                F32 | PADDED, IN_PLACE},
    {19,  33,   21,    F32 | TENSOR | ASKEW,               0,            F16 | ASKEW},
    {37,  512,  25,    FORMAT(TRD_FORMAT_Q6_K) | EXTREME,  0,            F32},
    {19,  77,   21,    FORMAT(TRD_FORMAT_NF4) | NESTED,    F32 | ASKEW,  IN_PLACE},
};

static const spec full[] = {
    {300, 1024, 33,    BF16,                               0,            BF16},
    {70,  129,  50,    F32 | TRANSPOSED,                   F16 | ASKEW,  F32 | SPREAD},
    {50,  96,   20,    F16 | LOOKUP | CONVERTED,           F32,          F32},
    {50,  33,   20,    BF16 | LOOKUP | TRANSPOSED,         0,            F32 | TRANSPOSED},
    {50,  64,   20,    F32 | LOOKUP | BORROWED,            F32,          IN_PLACE},
    {50,  64,   20,    F16 | LOOKUP | BORROWED | SHIFTED,  0,            F16},
    {50,  64,   20,    BF16 | TENSOR | TRANSPOSED,         F32 | REPEATED, F32},
    {50,  128,  20,    F16 | TENSOR | PADDED,              F16,          F16 | PADDED},
    {300, 1280, 33,    FORMAT(TRD_FORMAT_Q4_K) | LOOKUP | BORROWED, F32, F32},
    {50,  96,   20,    FORMAT(TRD_FORMAT_Q8_0) | EXTREME,  0,            BF16 | SPREAD},
    {50,  33,   20,    FORMAT(TRD_FORMAT_INT8),            F16 | REPEATED, F16},
    {0,   32,   15,    FORMAT(TRD_FORMAT_IQ4_NL),          0,            F32},
    {70000, 4,  70000, F16 | LOOKUP,                       0,            F32},
    {1,   1,    15,    F32,                                0,            F32},
    {0,   8,    15,    F32 | TENSOR,                       F32,          F32},
    {5,   8,    0,     F32,                                0,            F32},
};

static const spec large[] = {
    {3,   512,  20,    F16 | TENSOR | FAR,                 0,            F16},
    {9,   512,  3,     F16 | LOOKUP,                       F16 | FAR,    F16 | FAR},
};
// clang-format on

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_gather_desc *desc = &c->desc.gather;
    trd_shape shape = trd_matrix(s->count, s->width);
    trd_operand *table = trd_case_weights(c, "table", &desc->weights, &desc->table, s->table,
                                          trd_matrix(s->rows, s->width));
    trd_operand *ids = trd_case_constant(c, "ids", &desc->ids, I32 | SHIFTED, trd_vector(s->count));
    trd_operand *residual = trd_case_input(c, "residual", &desc->residual, s->residual, shape);
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, shape, residual);
    c->exact = !s->residual;
    if (!trd_case_allocate(c))
        return false;

    // The last row, the first, the one past the end, ten of junk, and the rest at random.
    const int64_t edges[] = {s->rows - 1, 0, s->rows};
    for (int64_t i = 0; i < s->count; i++)
        ids->values[i] = i < 3    ? (double)edges[i]
                         : i < 13 ? trd_junk(i)
                                  : (double)trd_case_pick(c, 0, s->rows);
    trd_case_store(c);
    trd_reference_gather(desc, table->values, s->rows, ids->values, residual->values, out->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    spec s = {.rows = trd_case_pick(c, 1, 300)};
    s.width = trd_case_pick(c, 4, 300);
    s.count = trd_case_pick(c, 1, 60);
    s.table = trd_case_pick_form(c, layouts | TENSOR | LOOKUP | BORROWED | CONVERTED);
    if (trd_case_pick(c, 0, 2) == 0)
        s.table = trd_case_pick_quantized(c, &s.width);
    s.residual = trd_case_pick(c, 0, 1) ? trd_case_pick_form(c, layouts) : 0;
    s.out = s.residual && trd_case_pick(c, 0, 1) ? IN_PLACE : trd_case_pick_form(c, layouts);
    return build(c, &s);
}

const trd_suite trd_gather_suite = {
    .kind = TRD_OP_GATHER,
    .desc_size = sizeof(trd_gather_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
