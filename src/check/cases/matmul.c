// The cases of matrix products, plain, gated and normed: few rows and many, whole tiles and ragged
// ones (a tile is at most 256 x 256 x 64), every way to hold the weights, activations past f16's
// range.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check/cases/matmul.h"

static const char *const activation_names[] = {"none", "silu", "gelu", "gelu_tanh", "relu"};

typedef trd_matmul_spec spec;

// Rows that differ only in their sizes mostly share their pipelines.
// clang-format off
static const spec quick[] = {
    // rows, outputs, inputs   x, w, bias, residual, out
    {300, 264, 192,  F16,          F16,                 F32,  0,           F16,          GELU},
    {17,  96,  1024, F16,          F16,                 F32,  0,           F16,          GELU},
    {2,   40,  2048, F16,          F16,                 F32,  0,           F16,          GELU},
    {256, 256, 128,  BF16,         BF16,                0,    F32,         IN_PLACE,     0},
    {32,  64,  512,  BF16,         BF16,                0,    F32,         IN_PLACE,     OUTLIERS},
    {1,   96,  3072, BF16,         BF16,                0,    F32,         IN_PLACE,     OUTLIERS},
    {67,  33,  77,   F16 | ASKEW,  F16 | TENSOR | ODD,  0,    F16 | ASKEW, F16 | ASKEW,  0},
    {5,   33,  200,  F32,          F32 | TRANSPOSED,    BF16, 0,           F32,          SILU},
    {70,  100, 72,   F32,          BF16,                0,    0,           F32,          0},
    {1,   200, 128,  F16,   F16 | TENSOR | TRANSPOSED,  0,    0,           F16,          VECTOR},
    {200, 96,  128,  F32,          F16,                 0,    0,           F32, AS_F16 | OUTLIERS},
};

static const spec full[] = {
    // Whole and ragged tiles.
    {512, 512, 448,  BF16,         BF16,                0,    0,           BF16,         0},
    {513, 520, 256,  BF16,         BF16,                0,    0,           BF16,         0},
    {257, 300, 200,  BF16,         BF16,                0,    0,           BF16,         0},
    {130, 257, 72,   F16 | PADDED, F16,                 F16,  F32 | ODD,   IN_PLACE,     RELU},
    {260, 384, 384,  F16,          F16 | CONVERTED,     F32,  F32,         IN_PLACE,     0},
    {129, 136, 64,   F16,          F16 | TRANSPOSED,    0,    F16,         F16 | ASKEW,  GELU_TANH},
    {140, 130, 128,  BF16 | SHIFTED, BF16,              0,    F32 | SHIFTED, F32,        0},
    {150, 70,  65,   BF16 | PADDED, BF16,               0,    0,           BF16 | PADDED, 0},
    {270, 260, 130,  F32,          F32,                 F32,  F32,         F32,          GELU},
    // Few rows.
    {1,   264, 4096, F16,          F16,                 F32,  0,           F16,          GELU},
    {5,   520, 1536, F16,          F16,                 F32,  0,           F16,          GELU},
    {8,   256, 3072, BF16,         BF16,                0,    F32,         IN_PLACE,     0},
    {17,  136, 2560, BF16,         BF16,                0,    F32,         IN_PLACE,     0},
    {64,  384, 2048, BF16,         BF16,                0,    F32,         IN_PLACE,     0},
    {32,  130, 1000, F16,          F16,                 F16,  F16,         F32,          SILU},
    {8,   96,  4099, F32,          F16,                 0,    0,           F32,          0},
    {1,   100, 333,  F32 | SPREAD, F32 | TENSOR,        F32,  F32,         F32 | SPREAD, VECTOR},
    {1,   203, 300,  F32,   F16 | TENSOR | TRANSPOSED,  0,    0,           F32,          VECTOR},
    {1,   96,  1024, BF16,         BF16,                0,    F32,         IN_PLACE,     VECTOR},
    // Few columns, and few inputs.
    {1,   4,   256,  BF16,         BF16,                0,    0,           BF16,         0},
    {100, 4,   256,  BF16,         BF16,                0,    0,           BF16,         0},
    {100, 33,  256,  BF16,         BF16,                0,    0,           BF16,         0},
    {40,  96,  1,    F32,          F32,                 F32,  F32,         F32,          GELU},
    {70000, 8, 16,   F16,          F16,                 0,    0,           F16,          0},
    {2, 70000, 16,   F16,          F16,                 0,    0,           F16,          0},
    {9, 34400, 64,   BF16,         BF16,                0,    F32,         IN_PLACE,     0},
    // Range.
    {200, 96,  256,  BF16,         BF16,                0,    F32,         IN_PLACE,     OUTLIERS},
    {32,  96,  256,  BF16,         F16,                 0,    0,           BF16,         OUTLIERS},
    {1,   96,  256,  F32,          F16,                 0,    0,           F32, AS_F16 | OUTLIERS},
    {32,  96,  256,  F32,          F16,                 0,    0,           F32, AS_F16 | OUTLIERS},
    {140, 72,  100,  F32 | ASKEW,  F32,                 F32,  0,           F32, AS_F16 | GELU},
    {140, 136, 192,  F32,          BF16,                0,    F32,   IN_PLACE, AS_BF16 | OUTLIERS},
    // Other ways to hold the weights, and other strides.
    {70,  136, 128,  F16,          F16 | TENSOR,        0,    0,           F16,          0},
    {70,  136, 128,  BF16,  BF16 | TENSOR | TRANSPOSED, 0,    0,           F32,          0},
    {70,  100, 128,  F16,          F16 | LOOKUP,        0,    0,           F16,          0},
    {3,   100, 96,   F32,  BF16 | LOOKUP | BORROWED | SHIFTED, 0, 0,       F32,          0},
    {70,  100, 128,  F16,          BF16 | BORROWED,     0,    0,           F16,          0},
    {40,  50,  60,   F32 | TRANSPOSED, F32 | CONVERTED, 0,  F32 | REPEATED, F32 | TRANSPOSED, 0},
    // Empty axes.
    {0,   64,  64,   F16,          F16,                 0,    0,           F16,          0},
    {5,   0,   64,   F32,          F32 | TENSOR,        0,    0,           F32,          0},
    {5,   16,  0,    F32,          F32 | TENSOR,        F32,  F32,         F32,          0},
};

static const spec large[] = {
    {3,   128, 256,  F16 | FAR,    F16,                 0,    F16 | FAR,   F16 | FAR,    0},
    {70,  3,   128,  F16,          F16 | TENSOR | FAR,  0,    0,           F32,          0},
};

static const spec gated_quick[] = {
    {270, 264, 128,  BF16,         BF16,                0,    0,           BF16,         SILU},
    {17,  96,  1024, BF16,         BF16,                0,    0,           BF16,         SILU},
    {1,   96,  1024, F16,          F16,                 0,    0,           F16,          SILU},
    {37,  33,  77,   F32 | ASKEW,  F16,                 F32,  F32 | ODD,   IN_PLACE,     GELU},
    {70,  72,  64,   F32,          F16,                 0,    0,           F32,   AS_F16 | SILU},
};

static const spec gated_full[] = {
    {256, 512, 320,  F16,          F16,                 0,    0,           F16,          SILU},
    {300, 130, 200,  F16,          F16,                 F16,  F32,         IN_PLACE,     GELU_TANH},
    {2,   264, 3072, F16,          F16,                 0,    0,           F16,          SILU},
    {8,   33,  2048, F16,          F16,                 0,    0,           F16,          SILU},
    {32,  256, 1024, BF16,         BF16,                0,    0,           BF16,         SILU},
    {64,  136, 1536, BF16,         BF16,                0,    0,           BF16,         SILU},
    {5,   96,  500,  F32,          BF16 | TRANSPOSED,   0,    0,           F32,          0},
    {130, 100, 128,  BF16 | ASKEW, BF16 | CONVERTED,    0,    0,           BF16 | ASKEW, RELU},
    {200, 96,  128,  F32,          F16,                 0,    0,    F32, AS_F16 | SILU | OUTLIERS},
    {1,   96,  128,  F32,   F32 | LOOKUP | BORROWED,    F32,  0,           F32,   VECTOR | SILU},
    {9, 17200, 64,   BF16,         BF16,                0,    0,           BF16,         SILU},
    {0,   64,  64,   F16,          F16,                 0,    0,           F16,          SILU},
};

static const spec gated_large[] = {
    {3,   128, 256,  F16 | FAR,    F16,                 0,    0,           F16 | FAR,    SILU},
};

static const spec normed_quick[] = {
    {1,   72,  1280, F32,          BF16,                0,    0,           BF16,  GATED | SILU},
    {2,   40,  2304, F32,          FORMAT(TRD_FORMAT_Q8_0), F32, 0,        F32,          OUTLIERS},
    {2,   40,  608,  F32,          FORMAT(TRD_FORMAT_Q8_0), F32, 0,        F32,          AS_INT8},
};

static const spec normed_full[] = {
    {1,   264, 4352, F32,          FORMAT(TRD_FORMAT_Q4_K), 0, 0,          BF16,  GATED | SILU},
    {1,   264, 768,  F32,          FORMAT(TRD_FORMAT_Q4_K), 0, 0, BF16, AS_INT8 | GATED | SILU},
    {1,   100, 576,  F32,          FORMAT(TRD_FORMAT_Q5_1), 0, F32,        IN_PLACE,     VECTOR},
    {5,   33,  77,   F16 | ASKEW,  FORMAT(TRD_FORMAT_NF4), 0, 0,           F16 | ASKEW,  GATED},
    {1,   100, 2052, F32,          F16,                 F32,  0,           F16,          OUTLIERS},
    {17,  33,  401,  F32 | ASKEW,  F32 | TENSOR,        0,    F32,         F32,          GELU},
    {2,   16,  0,    F32,          F32 | TENSOR,        F32,  0,           F32,          0},
};
// clang-format on

static void set_options(trd_case *c, trd_matmul_desc *desc, unsigned options)
{
    desc->activation = options & ACTIVATION_BITS;
    trd_case_note(c, "activation %s", activation_names[desc->activation]);
    if (options & (AS_F16 | AS_BF16)) {
        c->precision = desc->precision = options & AS_F16 ? TRD_F16 : TRD_BF16;
        trd_case_note(c, "precision %s", trd_type_name(desc->precision));
    }
    if (options & AS_INT8) {
        c->quantizes_x = desc->quantize_x = true;
        trd_case_note(c, "x may be quantized");
    }
    if (options & OUTLIERS)
        trd_case_note(c, "activations past 65504");
}

// The values of `x` are no longer needed once it is stored.
static bool norm_in_place(trd_case *c, trd_operand *x, const trd_operand *weight)
{
    size_t size = (size_t)x->count * sizeof *x->values;
    double *given = malloc(size + 1);
    if (!given)
        return false;
    memcpy(given, x->values, size);
    c->desc.normed.epsilon = 0.25F; // large enough to show
    trd_norm_desc norm = {.x = x->view, .norm = TRD_NORM_RMS, .epsilon = c->desc.normed.epsilon};
    trd_reference_norm(&norm, given, weight->values, NULL, x->values);
    free(given);
    return true;
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_matmul_desc *desc = &c->desc.matmul.matmul;
    bool vector = s->options & VECTOR, normed = desc->op.kind == TRD_OP_NORMED_MATMUL;
    bool gated = desc->op.kind == TRD_OP_GATED_MATMUL || s->options & GATED;
    trd_shape x_shape = vector ? trd_vector(s->inputs) : trd_matrix(s->rows, s->inputs);
    trd_shape shape = vector ? trd_vector(s->outputs) : trd_matrix(s->rows, s->outputs);
    trd_shape w_shape = trd_matrix(s->outputs, s->inputs);
    trd_operand *x = trd_case_input(c, "x", &desc->x, s->x, x_shape);
    trd_operand *w = trd_case_weights(c, "w", &desc->weights, &desc->w, s->w, w_shape);
    trd_operand *up =
        trd_case_weights(c, "up", &c->desc.matmul.up, NULL, gated ? s->w : 0, w_shape);
    trd_operand *bias = trd_case_constant(c, "bias", &desc->bias, s->bias, trd_vector(s->outputs));
    trd_operand *norm_weight =
        trd_case_constant(c, "norm_weight", &c->desc.normed.norm_weight,
                          normed ? F32 | (s->x & SHIFTED) : 0, trd_vector(s->inputs));
    trd_operand *residual = trd_case_input(c, "residual", &desc->residual, s->residual, shape);
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, shape, residual);
    set_options(c, desc, s->options);
    // Products come out near 1, where activations bend and a bias or residual counts as much.
    w->deviation = up->deviation = 1 / sqrt((double)trd_max(s->inputs, 1));
    if (!trd_case_allocate(c))
        return false;

    if (s->options & OUTLIERS) {
        x->values[s->inputs / 3] = 100000;
        if (s->rows > 1)
            x->values[x->count - 1] = -1e15;
    }
    trd_case_store(c);
    if (normed && !norm_in_place(c, x, norm_weight))
        return false;
    trd_reference_matmul(desc, x->values, w->values, up->values, bias->values, residual->values,
                         out->values);
    return true;
}

// Half of the cases are as a model would ask, so that the fastest variants take them.
static bool build_random(trd_case *c)
{
    bool tidy = trd_case_pick(c, 0, 1);
    trd_form layouts = tidy ? PADDED : PADDED | ASKEW | SPREAD | TRANSPOSED;
    trd_form holders = TRANSPOSED | LOOKUP | BORROWED | CONVERTED;
    if (c->desc.op.kind == TRD_OP_MATMUL)
        holders |= TENSOR | layouts;

    spec s = {.rows = trd_case_pick(c, 1, INT64_C(1) << trd_case_pick(c, 2, 8))};
    s.outputs = tidy ? 8 * trd_case_pick(c, 4, 40) : trd_case_pick(c, 32, 300);
    s.inputs = tidy ? 64 * trd_case_pick(c, 1, 6) : trd_case_pick(c, 8, 400);
    s.x = trd_case_pick_form(c, layouts);
    s.w = tidy ? s.x & TYPE_BITS : trd_case_pick_form(c, holders);
    if (trd_case_pick(c, 0, 2) == 0)
        s.w = trd_case_pick_quantized(c, &s.inputs);
    s.bias = trd_case_pick(c, 0, 1) ? trd_case_pick_form(c, layouts & SHIFTED) : 0;
    s.residual = trd_case_pick(c, 0, 1) ? trd_case_pick_form(c, layouts) : 0;
    s.out = s.residual && trd_case_pick(c, 0, 1) ? IN_PLACE : trd_case_pick_form(c, layouts);
    s.options = (unsigned)trd_case_pick(c, TRD_ACTIVATION_NONE, RELU);
    if ((s.x & TYPE_BITS) == F32 && trd_case_pick(c, 0, 1))
        s.options |= trd_case_pick(c, 0, 1) ? AS_F16 : AS_BF16;
    if (c->desc.op.kind == TRD_OP_NORMED_MATMUL && trd_case_pick(c, 0, 1))
        s.options |= GATED;
    return build(c, &s);
}

const trd_suite trd_matmul_suite = {
    .kind = TRD_OP_MATMUL,
    .desc_size = sizeof(trd_matmul_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
    .more = &trd_quantized_matmul_cases,
};

const trd_suite trd_gated_matmul_suite = {
    .kind = TRD_OP_GATED_MATMUL,
    .desc_size = sizeof(trd_gated_matmul_desc),
    .quick = TRD_SPECS(gated_quick),
    .full = TRD_SPECS(gated_full),
    .large = TRD_SPECS(gated_large),
    .build = build,
    .build_random = build_random,
    .more = &trd_quantized_gated_matmul_cases,
};

const trd_suite trd_normed_matmul_suite = {
    .kind = TRD_OP_NORMED_MATMUL,
    .desc_size = sizeof(trd_normed_matmul_desc),
    .quick = TRD_SPECS(normed_quick),
    .full = TRD_SPECS(normed_full),
    .build = build,
    .build_random = build_random,
};
