#include "kernels/cache_write/params.h"
#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

extern const trd_code trd_cache_write_code;

// In a split cache, one 16-bit value from each of 16 tokens fills a GPU's sector of 32 bytes.
static const trd_variant vulkan_rows[] = {
    {"quads", TRD_ON_VULKAN, TRD_QUADS, &trd_cache_write_code, .tile = {.m = 16, .threads = 256},
     .speed = 4},
    {"unaligned", TRD_ON_VULKAN, 0, &trd_cache_write_code, .tile = {.m = 16, .threads = 256},
     .speed = 1},
};

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_cache_write);
const trd_variant_table *const trd_cache_write_tables[] = {&vulkan, TRD_CPU_TABLES(trd_cache_write),
                                                           NULL};
