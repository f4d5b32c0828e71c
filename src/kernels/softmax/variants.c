#include "kernels/cpu_levels.h"
#include "kernels/softmax/params.h"
#include "kernels/tables.h"

extern const trd_code trd_softmax_code, trd_cuda_softmax_code;

// `tile.k` is the entries that a team takes in one step. A long row is quicker with a whole group
// on it, unless there are enough rows to keep the device busy without.
// clang-format off
#define ROWS(back_end, code)                                                                       \
    {"quads-long", back_end, TRD_QUADS, code,                                                      \
     .tile = {.m = 1, .k = 1024, .threads = 256}, .speed = 3, .delay = 1000},                      \
    {"quads-short", back_end, TRD_QUADS, code,                                                     \
     .tile = {.m = 4, .k = 128, .threads = 128}, .speed = 3.5F, .delay = 1000},                    \
    {"strided", back_end, 0, code,                                                                 \
     .tile = {.m = 4, .k = 128, .threads = 128}, .speed = 1, .delay = 2000}
// clang-format on

static const trd_variant vulkan_rows[] = {ROWS(TRD_ON_VULKAN, &trd_softmax_code)};
static const trd_variant cuda_rows[] = {ROWS(TRD_ON_CUDA, &trd_cuda_softmax_code)};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_softmax);
const trd_variant_table *const trd_softmax_tables[] = {&vulkan, &cuda, TRD_CPU_TABLES(trd_softmax),
                                                       NULL};
