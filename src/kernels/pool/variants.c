#include "kernels/cpu_levels.h"
#include "kernels/pool/params.h"
#include "kernels/tables.h"

extern const trd_code trd_pool_code, trd_cuda_pool_code;

// clang-format off
#define ROWS(back_end, code)                                                                       \
    {"quads", back_end, TRD_QUADS, code, .tile = {.m = 1, .n = 64, .threads = 256}, .speed = 4},   \
    {"strided", back_end, 0, code, .tile = {.m = 1, .n = 64, .threads = 256}, .speed = 1}
// clang-format on

static const trd_variant vulkan_rows[] = {ROWS(TRD_ON_VULKAN, &trd_pool_code)};
static const trd_variant cuda_rows[] = {ROWS(TRD_ON_CUDA, &trd_cuda_pool_code)};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_pool);
const trd_variant_table *const trd_pool_tables[] = {&vulkan, &cuda, TRD_CPU_TABLES(trd_pool), NULL};
