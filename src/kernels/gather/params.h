// Gathering rows of a table. A group owns `tile.m` whole rows of the result.
#ifndef TRD_KERNELS_GATHER_PARAMS_H
#define TRD_KERNELS_GATHER_PARAMS_H

#include "kernels/packed.h"

#define TRD_TABLE_PLAIN (1U << 1)  // the table holds numbers
#define TRD_TABLE_PACKED (1U << 2) // or is quantized, and then TRD_QUADS does not cover it

#define TRD_GATHER_CONSTANTS(X)                                                                    \
    X(0, table_type) X(1, residual_type) X(2, out_type) X(3, table_coding)
TRD_CONSTANTS(trd_gather_constants, TRD_GATHER_CONSTANTS);

// Strides and steps outside `table` are in bytes.
TRD_BLOCK(trd_gather_params)
{
    trd_matrix table;
    uint64_t ids; // 0 stands for 0, 1, 2, ...
    uint64_t residual, residual_stride, residual_step;
    uint64_t result, result_stride, result_step;
    uint32_t table_rows, count, width;
};

#endif
