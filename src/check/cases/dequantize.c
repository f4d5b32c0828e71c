// The cases of dequantizing, which is exact: every format, with scales from the ends of their
// ranges, and with shapes that end within a panel, a block or a byte.
#include "check/suite.h"

typedef struct spec {
    int64_t outputs, inputs;
    trd_form weights, out;
} spec;

#define Q(name) (FORMAT(TRD_FORMAT_##name) | EXTREME)

// clang-format off
static const spec quick[] = {
    // outputs, inputs
    {33,  768,  Q(Q5_K),                               F16},
    {19,  96,   Q(MXFP4),                              F32 | ASKEW},
    {37,  72,   F16,                                   F32 | PADDED},
};

static const spec full[] = {
    {33,  160,  Q(Q4_0),                               F32},
    {96,  96,   Q(Q4_1),                               F32},
    {4,   1056, Q(Q5_0),                               F32 | PADDED},
    {96,  96,   Q(Q5_1),                               F32},
    {264, 32,   Q(Q8_0),                               F32},
    {33,  416,  Q(IQ4_NL),                             F32},
    {96,  512,  Q(Q2_K),                               F32},
    {33,  256,  Q(Q3_K),                               F32},
    {33,  1280, Q(Q4_K),                               F32},
    {33,  1280, Q(Q5_K),                               F32},
    {17,  768,  Q(Q6_K),                               F32},
    {33,  512,  Q(IQ4_XS),                             F32},
    {33,  77,   Q(INT8),                               F32},
    // Other types and strides.
    {33,  160,  Q(Q4_0),                               F16 | TRANSPOSED},
    {33,  160,  Q(MXFP4),                              BF16},
    {96,  256,  Q(Q6_K),                               BF16 | SPREAD},
    {33,  128,  Q(NF4),                                F16},
    // Every block size: within rows, from row to row, and nested.
    {33,  96,   Q(FP4) | BLOCKS_OF(32),                F32},
    {96,  192,  Q(NF4) | NESTED,                       F32},
    {33,  384,  Q(BLOCKWISE8) | BLOCKS_OF(128),        F32},
    {5,   8192, Q(NF4) | BLOCKS_OF(4096),              F32},
    {3,   33,   Q(NF4),                                F32},
    {33,  77,   Q(FP4) | BLOCKS_OF(256),               F32},
    {96,  48,   Q(NF4) | BLOCKS_OF(512),               F32},
    {264, 1,    Q(NF4) | BLOCKS_OF(32),                F32},
    {33,  333,  Q(BLOCKWISE8) | BLOCKS_OF(1024),       F32},
    {264, 96,   Q(FP4) | BLOCKS_OF(32) | NESTED,       F32},
    {264, 77,   Q(NF4) | NESTED,                       F32},
    {264, 333,  Q(BLOCKWISE8) | BLOCKS_OF(2048) | NESTED, F32},
    // Plain weights, many rows, and none.
    {50,  33,   F32 | LOOKUP | BORROWED,               BF16},
    {70000, 32, Q(Q4_0),                               F32},
    {0,   32,   Q(Q4_0),                               F32},
    {5,   0,    Q(INT8),                               F32},
};

static const spec large[] = {
    {3,   512,  Q(Q4_K),                               F16 | FAR},
};
// clang-format on

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_dequantize_desc *desc = &c->desc.dequantize;
    trd_shape shape = trd_matrix(s->outputs, s->inputs);
    trd_operand *weights = trd_case_weights(c, "weights", &desc->weights, NULL, s->weights, shape);
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, shape, NULL);
    c->exact = true;
    if (!trd_case_allocate(c))
        return false;
    trd_case_store(c);
    for (int64_t i = 0; i < out->count; i++)
        out->values[i] = weights->values[i];
    return true;
}

static bool build_random(trd_case *c)
{
    spec s = {.outputs = trd_case_pick(c, 1, 100)};
    s.inputs = trd_case_pick(c, 1, 600);
    s.weights = trd_case_pick_quantized(c, &s.inputs) | EXTREME;
    s.out = trd_case_pick_form(c, PADDED | ASKEW | SPREAD | TRANSPOSED);
    return build(c, &s);
}

const trd_suite trd_dequantize_suite = {
    .kind = TRD_OP_DEQUANTIZE,
    .desc_size = sizeof(trd_dequantize_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
