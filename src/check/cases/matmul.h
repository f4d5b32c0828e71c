// A case of a matrix product, plain, gated or normed.
#ifndef TRD_CHECK_CASES_MATMUL_H
#define TRD_CHECK_CASES_MATMUL_H

#include "check/suite.h"

enum {
    // The low bits are a trd_activation.
    SILU = TRD_ACTIVATION_SILU,
    GELU = TRD_ACTIVATION_GELU,
    GELU_TANH = TRD_ACTIVATION_GELU_TANH,
    RELU = TRD_ACTIVATION_RELU,
    ACTIVATION_BITS = 7,

    AS_F16 = 1 << 3, // `precision`
    AS_BF16 = 1 << 4,
    VECTOR = 1 << 5,   // `x`, `residual` and `out` have one axis
    OUTLIERS = 1 << 6, // an activation of 100000 in the first row, and of -1e15 in the last
    GATED = 1 << 7,    // for a normed product
    AS_INT8 = 1 << 8,  // `quantize_x`
};

typedef struct trd_matmul_spec {
    int64_t rows, outputs, inputs;
    trd_form x, w, bias, residual, out;
    unsigned options;
} trd_matmul_spec;

extern const trd_suite trd_quantized_matmul_cases, trd_quantized_gated_matmul_cases;

#endif
