// Merging the results of attention over parts of the keys. A group owns `tile.m` rows.
#ifndef TRD_KERNELS_MERGE_PARAMS_H
#define TRD_KERNELS_MERGE_PARAMS_H

#include "kernels/blocks.h"

#define TRD_MERGE_CONSTANTS(X) X(0, parts_type) X(1, out_type) X(2, with_lse)
TRD_CONSTANTS(trd_merge_constants, TRD_MERGE_CONSTANTS);

// `parts` and `part_lse` are those of the first part. A row of an lse is its one entry.
TRD_BLOCK(trd_merge_params)
{
    trd_rows parts, part_lse, result, lse;
    uint64_t part_stride, part_lse_stride; // bytes
    trd_row_space space;
    uint32_t count; // of parts
    uint32_t unused;
};

#endif
