#include "kernels/copy_pages/params.h"
#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

extern const trd_code trd_copy_pages_code;

// A thread of either has four loads in flight. The speeds keep the choice on "wide" even for a page
// that is far smaller than its tile.
static const trd_variant vulkan_rows[] = {
    {"wide", TRD_ON_VULKAN, TRD_WIDE_PAGES, &trd_copy_pages_code,
     .tile = {.m = 1, .n = 16384, .threads = 256}, .speed = 16},
    {"bytes", TRD_ON_VULKAN, 0, &trd_copy_pages_code, .tile = {.m = 1, .n = 1024, .threads = 256},
     .speed = 1},
};

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_copy_pages);
const trd_variant_table *const trd_copy_pages_tables[] = {&vulkan, TRD_CPU_TABLES(trd_copy_pages),
                                                          NULL};
