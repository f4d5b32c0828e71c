// Pooling packed sequences. `tile.m` is 1: group g owns `tile.n` columns from block g % across of
// sequence g / across, where `across` tiles cover a row.
#ifndef TRD_KERNELS_POOL_PARAMS_H
#define TRD_KERNELS_POOL_PARAMS_H

#include "kernels/blocks.h"

TRD_MIRROR(TRD_POOL_MEAN, 0);
TRD_MIRROR(TRD_POOL_FIRST, 1);
TRD_MIRROR(TRD_POOL_LAST, 2);
TRD_MIRROR(TRD_POOL_MAX, 3);
TRD_MIRROR(TRD_POOL_MEAN_SQRT, 4);
TRD_MIRROR(TRD_POOL_WEIGHTED_MEAN, 5);

#define TRD_POOL_CONSTANTS(X) X(0, pooling) X(1, x_type) X(2, out_type)
TRD_CONSTANTS(trd_pool_constants, TRD_POOL_CONSTANTS);

// Strides and steps are in bytes. Starts and skips are the caller's, so kernels clamp them.
TRD_BLOCK(trd_pool_params)
{
    uint64_t x, x_stride, x_step;
    uint64_t result, result_stride, result_step;
    uint64_t starts;
    uint64_t skip; // 0: skip nothing
    uint32_t tokens, width;
};

#endif
