// Softmax over rows. A group owns `tile.m` whole rows.
#ifndef TRD_KERNELS_SOFTMAX_PARAMS_H
#define TRD_KERNELS_SOFTMAX_PARAMS_H

#include "kernels/blocks.h"

#define TRD_SOFTMAX_CONSTANTS(X) X(0, x_type) X(1, out_type)
TRD_CONSTANTS(trd_softmax_constants, TRD_SOFTMAX_CONSTANTS);

TRD_BLOCK(trd_softmax_params)
{
    trd_rows x, result;
    trd_row_space space;
    float scale;
};

#endif
