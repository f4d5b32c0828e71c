#include "kernels/cpu_levels.h"
#include "kernels/merge/params.h"
#include "kernels/tables.h"

extern const trd_code trd_merge_code, trd_cuda_merge_code;

static const trd_variant vulkan_rows[] = {
    {"quads", TRD_ON_VULKAN, TRD_QUADS, &trd_merge_code, .tile = {.m = 4, .threads = 128},
     .speed = 4},
    {"strided", TRD_ON_VULKAN, 0, &trd_merge_code, .tile = {.m = 4, .threads = 128}, .speed = 1},
};

static const trd_variant cuda_rows[] = {
    {"quads", TRD_ON_CUDA, TRD_QUADS, &trd_cuda_merge_code, .tile = {.m = 4, .threads = 128},
     .speed = 4},
    {"strided", TRD_ON_CUDA, 0, &trd_cuda_merge_code, .tile = {.m = 4, .threads = 128}, .speed = 1},
};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_merge);
const trd_variant_table *const trd_merge_tables[] = {&vulkan, &cuda, TRD_CPU_TABLES(trd_merge),
                                                     NULL};
