#include "kernels/cpu_levels.h"
#include "kernels/rope/params.h"
#include "kernels/tables.h"

extern const trd_code trd_rope_code, trd_rope_step_code, trd_cuda_rope_code,
    trd_cuda_rope_whole_1_code, trd_cuda_rope_whole_2_code;

// More heads in a group share its angles further, and fewer spread a few tokens over more groups.
// `delay` stands for the three loads in a row that "step" does without, at 500 ns each on an H100.
static const trd_variant vulkan_rows[] = {
    {"quads-24", TRD_ON_VULKAN, TRD_QUADS, &trd_rope_code,
     .tile = {.m = 1, .n = 24, .threads = 128}, .speed = 4, .delay = 1500},
    {"quads-8", TRD_ON_VULKAN, TRD_QUADS, &trd_rope_code, .tile = {.m = 1, .n = 8, .threads = 128},
     .speed = 3, .delay = 1500},
    {"strided", TRD_ON_VULKAN, 0, &trd_rope_code, .tile = {.m = 1, .n = 8, .threads = 128},
     .speed = 1, .delay = 1500},
    {"step", TRD_ON_VULKAN, TRD_QUADS | TRD_ROPE_STEP, &trd_rope_step_code,
     .tile = {.m = 1, .n = 8, .threads = 128}, .speed = 2},
};

enum { WHOLE = TRD_QUADS | TRD_ROPE_WHOLE, NARROW = WHOLE | TRD_ROPE_NARROW };

// `tile.k` is the widest head, and a team of an eighth as many threads takes one head or two.
static const trd_variant cuda_rows[] = {
    {"whole-8", TRD_ON_CUDA, NARROW, &trd_cuda_rope_whole_1_code,
     .tile = {.m = 1, .n = 8, .k = 128, .threads = 128}, .speed = 3},
    {"whole-8-paired", TRD_ON_CUDA, NARROW, &trd_cuda_rope_whole_2_code,
     .tile = {.m = 1, .n = 8, .k = 128, .threads = 64}, .speed = 4, .delay = 300},
    {"whole-wide", TRD_ON_CUDA, WHOLE, &trd_cuda_rope_whole_2_code,
     .tile = {.m = 1, .n = 8, .k = 256, .threads = 128}, .speed = 2, .delay = 300},
    {"strided", TRD_ON_CUDA, 0, &trd_cuda_rope_code, .tile = {.m = 1, .n = 8, .threads = 256},
     .speed = 1, .delay = 1000},
};

static const trd_variant_table cuda = {cuda_rows, TRD_COUNT(cuda_rows)};
// The last row is only for the fusion.
static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows) - 1};
static const trd_variant_table vulkan_fused = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_rope);
const trd_variant_table *const trd_rope_tables[] = {&vulkan, &cuda, TRD_CPU_TABLES(trd_rope), NULL};
const trd_variant_table *const trd_qk_norm_rope_tables[] = {&vulkan_fused, &cuda,
                                                            TRD_CPU_TABLES(trd_rope), NULL};
