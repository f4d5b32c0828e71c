#include "kernels/copy_pages/params.h"
#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

extern const trd_code trd_copy_pages_code, trd_cuda_copy_pages_code;

// A thread of either has four loads in flight. The speeds keep the choice on "wide" even for a page
// that is far smaller than its tile.
// clang-format off
#define ROWS(back_end, code)                                                                       \
    {"wide", back_end, TRD_WIDE_PAGES, code,                                                       \
     .tile = {.m = 1, .n = 16384, .threads = 256}, .speed = 16},                                   \
    {"bytes", back_end, 0, code, .tile = {.m = 1, .n = 1024, .threads = 256}, .speed = 1}
// clang-format on

static const trd_variant vulkan_rows[] = {ROWS(TRD_ON_VULKAN, &trd_copy_pages_code)};
static const trd_variant cuda_rows[] = {ROWS(TRD_ON_CUDA, &trd_cuda_copy_pages_code)};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_copy_pages);
const trd_variant_table *const trd_copy_pages_tables[] = {&vulkan, &cuda,
                                                          TRD_CPU_TABLES(trd_copy_pages), NULL};
