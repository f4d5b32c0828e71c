#include "kernels/cache_write/params.h"
#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

extern const trd_code trd_cache_write_code, trd_cuda_cache_write_code;

// In a split cache, one 16-bit value from each of 16 tokens fills a GPU's sector of 32 bytes.
// clang-format off
#define ROWS(back_end, code)                                                                       \
    {"quads", back_end, TRD_QUADS, code, .tile = {.m = 16, .threads = 256}, .speed = 4},           \
    {"unaligned", back_end, 0, code, .tile = {.m = 16, .threads = 256}, .speed = 1}
// clang-format on

static const trd_variant vulkan_rows[] = {ROWS(TRD_ON_VULKAN, &trd_cache_write_code)};
static const trd_variant cuda_rows[] = {ROWS(TRD_ON_CUDA, &trd_cuda_cache_write_code)};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_cache_write);
const trd_variant_table *const trd_cache_write_tables[] = {&vulkan, &cuda,
                                                           TRD_CPU_TABLES(trd_cache_write), NULL};
