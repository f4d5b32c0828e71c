// RMSNorm and LayerNorm. A group owns `tile.m` whole rows.
#ifndef TRD_KERNELS_NORM_PARAMS_H
#define TRD_KERNELS_NORM_PARAMS_H

#include "kernels/blocks.h"

// `centred` is 1 for LayerNorm. The type of a tensor that is left out is TRD_NONE.
#define TRD_NORM_CONSTANTS(X)                                                                      \
    X(0, centred) X(1, x_type) X(2, weight_type) X(3, bias_type) X(4, out_type) X(5, copy_type)
TRD_CONSTANTS(trd_norm_constants, TRD_NORM_CONSTANTS);

TRD_BLOCK(trd_norm_params)
{
    trd_rows x, result, copy;
    uint64_t weight, bias;
    trd_row_space space;
    float epsilon;
};

#endif
