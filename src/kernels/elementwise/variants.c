#include "kernels/cpu_levels.h"
#include "kernels/elementwise/params.h"
#include "kernels/tables.h"

extern const trd_code trd_elementwise_code, trd_cuda_elementwise_code;

// Long rows get a group each, and short ones share.
// clang-format off
#define ROWS(back_end, code)                                                                       \
    {"quads-long", back_end, TRD_QUADS, code,                                                      \
     .tile = {.m = 1, .n = 4096, .threads = 256}, .speed = 4},                                     \
    {"quads-short", back_end, TRD_QUADS, code,                                                     \
     .tile = {.m = 8, .n = 128, .threads = 256}, .speed = 3},                                      \
    {"strided", back_end, 0, code, .tile = {.m = 4, .n = 256, .threads = 256}, .speed = 0.5F}
// clang-format on

static const trd_variant vulkan_rows[] = {ROWS(TRD_ON_VULKAN, &trd_elementwise_code)};
static const trd_variant cuda_rows[] = {ROWS(TRD_ON_CUDA, &trd_cuda_elementwise_code)};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_elementwise);
const trd_variant_table *const trd_elementwise_tables[] = {&vulkan, &cuda,
                                                           TRD_CPU_TABLES(trd_elementwise), NULL};
