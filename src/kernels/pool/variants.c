#include "kernels/cpu_levels.h"
#include "kernels/pool/params.h"
#include "kernels/tables.h"

extern const trd_code trd_pool_code;

static const trd_variant vulkan_rows[] = {
    {"quads", TRD_ON_VULKAN, TRD_QUADS, &trd_pool_code, .tile = {.m = 1, .n = 64, .threads = 256},
     .speed = 4},
    {"strided", TRD_ON_VULKAN, 0, &trd_pool_code, .tile = {.m = 1, .n = 64, .threads = 256},
     .speed = 1},
};

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_pool);
const trd_variant_table *const trd_pool_tables[] = {&vulkan, TRD_CPU_TABLES(trd_pool), NULL};
