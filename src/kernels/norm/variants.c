#include "kernels/cpu_levels.h"
#include "kernels/norm/params.h"
#include "kernels/tables.h"

extern const trd_code trd_norm_code, trd_cuda_norm_quads_code, trd_cuda_norm_strided_code;

// `tile.k` is the entries that a team takes in one step. A long row is quicker with a whole group
// on it, unless there are enough rows to keep the device busy without.
static const trd_variant vulkan_rows[] = {
    {"quads-long", TRD_ON_VULKAN, TRD_QUADS, &trd_norm_code,
     .tile = {.m = 1, .k = 1024, .threads = 256}, .speed = 3, .delay = 1000},
    {"quads-short", TRD_ON_VULKAN, TRD_QUADS, &trd_norm_code,
     .tile = {.m = 4, .k = 128, .threads = 128}, .speed = 3.5F, .delay = 1000},
    {"strided", TRD_ON_VULKAN, 0, &trd_norm_code, .tile = {.m = 4, .k = 128, .threads = 128},
     .speed = 1, .delay = 2000},
};

static const trd_variant cuda_rows[] = {
    {"quads-short", TRD_ON_CUDA, TRD_QUADS, &trd_cuda_norm_quads_code,
     .tile = {.m = 4, .k = 512, .threads = 128}, .speed = 3.5F, .delay = 300},
    {"quads-long", TRD_ON_CUDA, TRD_QUADS, &trd_cuda_norm_quads_code,
     .tile = {.m = 1, .k = 4096, .threads = 256}, .speed = 3, .delay = 300},
    {"strided", TRD_ON_CUDA, 0, &trd_cuda_norm_strided_code,
     .tile = {.m = 4, .k = 128, .threads = 128}, .speed = 1, .delay = 2000},
};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_norm);
const trd_variant_table *const trd_norm_tables[] = {&vulkan, &cuda, TRD_CPU_TABLES(trd_norm), NULL};
