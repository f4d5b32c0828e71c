#include "kernels/gather/params.h"
#include "kernels/tables.h"

extern const trd_code trd_cuda_gather_packed_code;

// A thread takes 32 columns.
static const trd_variant rows[] = {
    {"packed-quads", TRD_ON_CUDA, TRD_TABLE_PACKED | TRD_QUADS, &trd_cuda_gather_packed_code,
     .tile = {.m = 16, .n = 256, .threads = 128}, .speed = 4},
    {"packed-strided", TRD_ON_CUDA, TRD_TABLE_PACKED, &trd_cuda_gather_packed_code,
     .tile = {.m = 16, .n = 256, .threads = 128}, .speed = 1},
};

const trd_variant_table trd_cuda_gather_packed = {rows, TRD_COUNT(rows)};
