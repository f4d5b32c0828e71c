#include "kernels/cpu_levels.h"
#include "kernels/sample/params.h"
#include "kernels/tables.h"

extern const trd_code trd_sample_scan_code, trd_sample_draw_code, trd_cuda_sample_scan_code,
    trd_cuda_sample_draw_code;

// Each 32 threads take a chunk.
static const trd_variant scan = {"scan", TRD_ON_VULKAN, 0, &trd_sample_scan_code,
                                 .tile = {.m = 1, .n = 4 * TRD_CHUNK, .threads = 128}};

// A wider group sweeps more chunks at once. Without subgroups it would need more than the 16 KiB of
// shared memory that every device has.
static const trd_variant vulkan_rows[] = {
    {"wide", TRD_ON_VULKAN | TRD_HAS_SUBGROUPS, 0, &trd_sample_draw_code,
     .tile = {.m = 1, .threads = 512}, .speed = 2, .prelude = &scan},
    {"narrow", TRD_ON_VULKAN, 0, &trd_sample_draw_code, .tile = {.m = 1, .threads = 128},
     .speed = 1, .prelude = &scan},
};

static const trd_variant cuda_scan = {"scan", TRD_ON_CUDA, 0, &trd_cuda_sample_scan_code,
                                      .tile = {.m = 1, .n = 4 * TRD_CHUNK, .threads = 128}};
static const trd_variant cuda_rows[] = {
    {"wide", TRD_ON_CUDA, 0, &trd_cuda_sample_draw_code, .tile = {.m = 1, .threads = TRD_BINS},
     .speed = 1, .prelude = &cuda_scan},
};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_sample);
const trd_variant_table *const trd_sample_tables[] = {&vulkan, &cuda, TRD_CPU_TABLES(trd_sample),
                                                      NULL};
