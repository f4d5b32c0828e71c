#include "kernels/attention/params.h"
#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

extern const trd_code trd_attention_tiled_code, trd_attention_coopmat_f16_code,
    trd_attention_coopmat_bf16_code, trd_attention_coopmat2_f16_code,
    trd_attention_coopmat2_bf16_code;

static uint32_t coopmat_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    const trd_attention_constants *c = constants;
    int64_t width = trd_round_up(trd_max(c->width, c->value_width), caps->matrix_size);
    uint32_t heads = tile->n * (2 * (uint32_t)width + 16);
    uint32_t scores = tile->m * (4 * tile->n + 16), weights = tile->m * (2 * tile->n + 16);
    return heads + scores + weights + 16;
}

// clang-format off
#define BOTH_TYPES(name, kernel, needs, expects, shared, speed, ...)                               \
    {name "-bf16", TRD_ON_VULKAN | TRD_HAS_BF16_MATRICES | (needs),                                \
     TRD_HEADS_ALIGNED | TRD_QKV_BF16 | (expects), &trd_attention_##kernel##_bf16_code, NULL,      \
     {__VA_ARGS__}, speed, 0, shared, NULL},                                                       \
    {name "-f16", TRD_ON_VULKAN | (needs),                                                         \
     TRD_HEADS_ALIGNED | TRD_QKV_F16 | (expects), &trd_attention_##kernel##_f16_code, NULL,        \
     {__VA_ARGS__}, speed, 0, shared, NULL}

#define COOPMAT2(m, n, threads, expects, speed)                                                    \
    BOTH_TYPES("coopmat2-" #m "x" #n, coopmat2, TRD_HAS_COOPMAT | TRD_HAS_COOPMAT2,                \
               TRD_SAME_OUT | (expects), NULL, speed, m, n, 0, threads, 0, 0, 0)

#define COOPMAT(m, n, speed)                                                                       \
    BOTH_TYPES("coopmat-" #m "x" #n, coopmat, TRD_HAS_COOPMAT, 0, coopmat_shared, speed,           \
               m, n, 0, 0, (m) / 16, 1, 1)

// Tiles and speeds are from an H100.
static const trd_variant vulkan_rows[] = {
    COOPMAT2(64, 64, 128, TRD_UP_TO_128, 200),
    COOPMAT2(64, 32, 128, 0, 150),
    COOPMAT(64, 32, 100),
    {"tiled", TRD_ON_VULKAN, TRD_QUADS, &trd_attention_tiled_code, .tile = {32, 64, 0, 128}, .speed = 20},
    {"tiled-strided", TRD_ON_VULKAN, 0, &trd_attention_tiled_code, .tile = {32, 64, 0, 128}, .speed = 10},
};
// clang-format on

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_attention);
const trd_variant_table *const trd_attention_tables[] = {&vulkan, TRD_CPU_TABLES(trd_attention),
                                                         NULL};
