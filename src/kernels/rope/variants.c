#include "kernels/cpu_levels.h"
#include "kernels/rope/params.h"
#include "kernels/tables.h"

extern const trd_code trd_rope_code;

// More heads in a group share its angles further, and fewer spread a few tokens over more groups.
static const trd_variant vulkan_rows[] = {
    {"quads-24", TRD_ON_VULKAN, TRD_QUADS, &trd_rope_code,
     .tile = {.m = 1, .n = 24, .threads = 128}, .speed = 4},
    {"quads-8", TRD_ON_VULKAN, TRD_QUADS, &trd_rope_code, .tile = {.m = 1, .n = 8, .threads = 128},
     .speed = 3},
    {"strided", TRD_ON_VULKAN, 0, &trd_rope_code, .tile = {.m = 1, .n = 8, .threads = 128},
     .speed = 1},
};

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_rope);
const trd_variant_table *const trd_rope_tables[] = {&vulkan, TRD_CPU_TABLES(trd_rope), NULL};
