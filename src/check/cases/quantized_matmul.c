// The cases of products with quantized weights: every format with few rows and with many, inputs
// that end within a tile, a block or a byte, and activations past f16's range.
#include "check/cases/matmul.h"

#define Q(name) FORMAT(TRD_FORMAT_##name)

// Each coding has pipelines of its own, so there are few quick cases.
// clang-format off
static const trd_matmul_spec quick[] = {
    // rows, outputs, inputs   x, w, bias, residual, out
    {300, 264, 512,  BF16,         Q(Q4_K),             0,    F32,         IN_PLACE,     OUTLIERS},
    {1,   96,  1280, BF16,         Q(Q4_K),             0,    F32,         IN_PLACE,     OUTLIERS},
    {17,  96,  768,  F16,          Q(Q6_K),             F32,  0,           F16,          GELU},
    {1,   40,  96,   F16,          Q(Q8_0),             0,    0,           F16,          0},
    {3,   40,  320,  F32,          Q(NF4),              0,    0,           F32,          OUTLIERS},
    {5,   33,  77,   F16 | ASKEW,  Q(FP4) | NESTED,     0,    F16 | ASKEW, F16 | ASKEW,  0},
    {3,   72,  768,  BF16,         Q(Q4_K),             0,    F32,  IN_PLACE, AS_INT8 | OUTLIERS},
    {17,  96,  256,  F16,          Q(Q6_K),             F32,  0,           F16,   AS_INT8 | GELU},
    {1,   40,  96,   F16,          Q(Q8_0),             0,    0,           F16,          AS_INT8},
};

// Rows that differ only in their sizes share their pipelines.
#define FEW_AND_MANY(few, many, outputs, inputs, ...)                                              \
    {few, outputs, inputs, __VA_ARGS__}, {many, outputs, inputs, __VA_ARGS__}

static const trd_matmul_spec full[] = {
    FEW_AND_MANY(1, 130, 96,  1056, F16,  Q(Q4_0),      0,    0,           F16,          0),
    FEW_AND_MANY(2, 33,  264, 160,  BF16, Q(Q4_1),      F32,  0,           BF16,         SILU),
    FEW_AND_MANY(3, 300, 96,  96,   F32,  Q(Q5_0),      0,    0,           F32, AS_F16 | OUTLIERS),
    FEW_AND_MANY(5, 130, 33,  416,  F16,  Q(Q5_1),      F16,  F16,         F32,          RELU),
    FEW_AND_MANY(1, 33,  264, 4128, BF16, Q(Q8_0),      0,    F32,         IN_PLACE,     OUTLIERS),
    FEW_AND_MANY(8, 130, 96,  32,   F16,  Q(IQ4_NL),    0,    0,           F16,          0),
    FEW_AND_MANY(2, 17,  264, 608,  F32,  Q(MXFP4),     BF16, 0,           F32,          AS_BF16),
    FEW_AND_MANY(1, 130, 96,  768,  F16,  Q(Q2_K),      0,    0,           F32,          0),
    FEW_AND_MANY(3, 33,  264, 512,  BF16, Q(Q3_K),      0,    0,           BF16,         GELU_TANH),
    FEW_AND_MANY(8, 33,  4,   4352, BF16, Q(Q4_K),      0,    F32,         IN_PLACE,     0),
    FEW_AND_MANY(1, 130, 264, 256,  F32,  Q(Q5_K),      0,    0,           F32, AS_F16 | OUTLIERS),
    FEW_AND_MANY(2, 300, 264, 512,  F16,  Q(Q6_K),      F32,  0,           F16,          GELU),
    FEW_AND_MANY(1, 33,  96,  1280, BF16, Q(IQ4_XS),    0,    0,           F32,          OUTLIERS),
    FEW_AND_MANY(1, 130, 264, 384,  BF16, Q(NF4) | NESTED, 0, 0,           BF16,         0),
    FEW_AND_MANY(2, 33,  96,  512,  F16,  Q(BLOCKWISE8) | BLOCKS_OF(256), 0, 0, F16,     0),
    FEW_AND_MANY(1, 130, 96,  77,   F16,  Q(INT8),      F16,  0,           F16,          0),
    FEW_AND_MANY(3, 33,  264, 384,  BF16, Q(INT8),      0,    0,           F32,          OUTLIERS),
    // With x in 8 bits: the other formats, and more rows, outputs and inputs than a group holds.
    {5,   1064, 32,  F16,          Q(Q4_0),             0,    0,           F16,          AS_INT8},
    {2,   72,  160,  BF16,         Q(Q4_1),             F32,  0,           BF16,  AS_INT8 | SILU},
    {70,  296, 96,   F32,          Q(Q5_0),             0,    0,  F32, AS_INT8 | AS_F16 | OUTLIERS},
    {5,   33,  416,  F16,          Q(Q5_1),             F16,  F16,         F32,   AS_INT8 | RELU},
    {65,  40,  1056, BF16,         Q(Q8_0),             0,    F32,  IN_PLACE, AS_INT8 | OUTLIERS},
    {32,  24, 16416, BF16,         Q(Q8_0),             0,    F32,         IN_PLACE,     AS_INT8},
    {8,   96,  64,   F16,          Q(IQ4_NL),           0,    0,           F16,          AS_INT8},
    {2,   72,  608,  F32,          Q(MXFP4),            BF16, 0,           F32, AS_INT8 | AS_BF16},
    {1,   96,  768,  F16,          Q(Q2_K),             0,    0,           F32,          AS_INT8},
    {3,   72,  512,  BF16,         Q(Q3_K),             0,    0,       BF16, AS_INT8 | GELU_TANH},
    {3,   72,  256,  F32,          Q(Q5_K),             0,    0,  F32, AS_INT8 | AS_F16 | OUTLIERS},
    {3,   96,  512,  BF16,         Q(IQ4_XS),           0,    0,       F32, AS_INT8 | OUTLIERS},
    {3,   96,  77,   F16,          Q(INT8),             F16,  0,           F16,          AS_INT8},
    {3,   40,  320,  F32,          Q(NF4),              0,    0,           F32,          AS_INT8},
    // The other block sizes, and blocks that run from row to row.
    {1,   96,  160,  F32,          Q(FP4) | BLOCKS_OF(32),   0, 0,         F32,          0},
    {17,  33,  384,  F32,          Q(NF4) | BLOCKS_OF(128),  0, 0,         F32,          0},
    {2,   33,  8192, F32,          Q(NF4) | BLOCKS_OF(4096), 0, 0,         F32,          0},
    {5,   3,   33,   F32,          Q(NF4),                   0, 0,         F32,          0},
    {1,   96,  48,   F32,          Q(NF4) | BLOCKS_OF(512),  0, 0,         F32,          0},
    {33,  96,  416,  F32,          Q(FP4) | BLOCKS_OF(1024), 0, 0,         F32,          0},
    {130, 96,  33,   BF16,         Q(BLOCKWISE8) | BLOCKS_OF(2048), 0, 0,  BF16,         0},
    FEW_AND_MANY(2, 130, 264, 96, F16 | ASKEW, Q(NF4) | BLOCKS_OF(32) | NESTED, 0, F16 | ASKEW, F16 | ASKEW, 0),
    // Other strides, f32 arithmetic, and other ways to hold the weights.
    FEW_AND_MANY(3, 130, 33, 256, F32 | SPREAD, Q(Q4_K) | LOOKUP | BORROWED, F32, F32 | REPEATED, F32 | TRANSPOSED, 0),
    {1,   96,  1056, F16,          Q(Q4_0),             0,    0,           F16,          VECTOR},
    {2, 70000, 32,   F16,          Q(Q4_0),             0,    0,           F16,          0},
    // Empty axes.
    {0,   64,  64,   F16,          Q(Q4_0),             0,    0,           F16,          0},
    {5,   0,   64,   F16,          Q(Q4_0),             0,    0,           F16,          0},
    {2,   16,  0,    F32,          Q(NF4),              0,    0,           F32,          0},
};

static const trd_matmul_spec large[] = {
    {3,   128, 256,  F16 | FAR,    Q(Q4_K),             0,    F16 | FAR,   F16 | FAR,    0},
};

static const trd_matmul_spec gated_quick[] = {
    {130, 136, 256,  BF16,         Q(Q4_K),             0,    0,           BF16,         SILU},
    {2,   96,  160,  F16,          Q(BLOCKWISE8) | BLOCKS_OF(32), 0, 0,    F16,          SILU},
    {5,   136, 256,  BF16,         Q(Q4_K),             0,    0,           BF16,  AS_INT8 | SILU},
};

static const trd_matmul_spec gated_full[] = {
    {2,   96,  160,  F16,          Q(NF4) | BLOCKS_OF(32), 0, 0,           F16,          SILU},
    {1,   264, 1280, BF16,         Q(Q4_K),             0,    0,           BF16,         SILU},
    FEW_AND_MANY(3, 300, 264, 96,  F16,   Q(Q8_0),      F16,  F32,         IN_PLACE,     GELU),
    FEW_AND_MANY(1, 17,  96,  512, F32,   Q(Q6_K),      0,    0,    F32, AS_F16 | SILU | OUTLIERS),
    FEW_AND_MANY(8, 33,  33,  77,  F32 | ASKEW, Q(BLOCKWISE8) | NESTED, 0, 0, F32 | ASKEW, SILU),
};
// clang-format on

const trd_suite trd_quantized_matmul_cases = {
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
};

const trd_suite trd_quantized_gated_matmul_cases = {
    .quick = TRD_SPECS(gated_quick),
    .full = TRD_SPECS(gated_full),
};
