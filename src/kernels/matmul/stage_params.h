// The prelude of a product on matrix units: copies x into padded rows of the units' type. A group
// owns `tile.m` whole rows.
#ifndef TRD_KERNELS_MATMUL_STAGE_PARAMS_H
#define TRD_KERNELS_MATMUL_STAGE_PARAMS_H

#include "kernels/blocks.h"

// With `scaled`, each row is divided by a power of two that brings it into f16's range.
#define TRD_STAGE_CONSTANTS(X) X(0, x_type) X(1, staged_type) X(2, scaled)
TRD_CONSTANTS(trd_stage_constants, TRD_STAGE_CONSTANTS);

// The stride and step are in elements.
TRD_BLOCK(trd_stage_params)
{
    uint64_t x, staged, row_scales;
    uint32_t x_stride, x_step;
    uint32_t rows, inputs, padded_inputs;
};

#endif
