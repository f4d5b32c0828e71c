// Element-wise functions. Group g owns the tile at row block g / across and column block
// g % across, where `across` tiles cover a row.
#ifndef TRD_KERNELS_ELEMENTWISE_PARAMS_H
#define TRD_KERNELS_ELEMENTWISE_PARAMS_H

#include "kernels/blocks.h"

TRD_MIRROR(TRD_FUNCTION_COPY, 0);
TRD_MIRROR(TRD_FUNCTION_ADD, 1);
TRD_MIRROR(TRD_FUNCTION_MUL, 2);
TRD_MIRROR(TRD_FUNCTION_SCALE, 3);
TRD_MIRROR(TRD_FUNCTION_SILU, 4);
TRD_MIRROR(TRD_FUNCTION_GELU, 5);
TRD_MIRROR(TRD_FUNCTION_GELU_TANH, 6);
TRD_MIRROR(TRD_FUNCTION_SILU_MUL, 7);
TRD_MIRROR(TRD_FUNCTION_UNSCALE, 8);

// A copy within one type, which may be i32, moves bits and must not pass through arithmetic.
#define TRD_ELEMENTWISE_CONSTANTS(X) X(0, function) X(1, a_type) X(2, b_type) X(3, out_type)
TRD_CONSTANTS(trd_elementwise_constants, TRD_ELEMENTWISE_CONSTANTS);

TRD_BLOCK(trd_elementwise_params)
{
    trd_rows a, b, result;
    trd_row_space space;
    float scale;
};

#endif
