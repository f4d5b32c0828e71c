#include "kernels/cpu_levels.h"
#include "kernels/norm/params.h"
#include "kernels/tables.h"

extern const trd_code trd_norm_code;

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

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_norm);
const trd_variant_table *const trd_norm_tables[] = {&vulkan, TRD_CPU_TABLES(trd_norm), NULL};
