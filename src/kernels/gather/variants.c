#include "kernels/cpu_levels.h"
#include "kernels/gather/params.h"
#include "kernels/tables.h"

extern const trd_code trd_gather_code, trd_gather_packed_code, trd_cuda_gather_code;
extern const trd_variant_table trd_cuda_gather_packed;

static const trd_variant vulkan_rows[] = {
    {"quads", TRD_ON_VULKAN, TRD_TABLE_PLAIN | TRD_QUADS, &trd_gather_code,
     .tile = {.m = 2, .threads = 256}, .speed = 4},
    {"strided", TRD_ON_VULKAN, TRD_TABLE_PLAIN, &trd_gather_code, .tile = {.m = 2, .threads = 256},
     .speed = 1},
    {"packed-quads", TRD_ON_VULKAN, TRD_TABLE_PACKED | TRD_QUADS, &trd_gather_packed_code,
     .tile = {.m = 16, .n = 256, .threads = 128}, .speed = 4},
    {"packed-strided", TRD_ON_VULKAN, TRD_TABLE_PACKED, &trd_gather_packed_code,
     .tile = {.m = 16, .n = 64, .threads = 128}, .speed = 1},
};

static const trd_variant cuda_rows[] = {
    {"quads", TRD_ON_CUDA, TRD_TABLE_PLAIN | TRD_QUADS, &trd_cuda_gather_code,
     .tile = {.m = 2, .threads = 256}, .speed = 4},
    {"strided", TRD_ON_CUDA, TRD_TABLE_PLAIN, &trd_cuda_gather_code,
     .tile = {.m = 2, .threads = 256}, .speed = 1},
};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_gather);
const trd_variant_table *const trd_gather_tables[] = {&vulkan, &cuda, &trd_cuda_gather_packed,
                                                      TRD_CPU_TABLES(trd_gather), NULL};
