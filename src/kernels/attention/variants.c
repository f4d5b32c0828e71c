#include "kernels/attention/cuda/tables.h"
#include "kernels/attention/params.h"
#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

extern const trd_code trd_attention_schedule_code, trd_attention_combine_code,
    trd_attention_tiled_code, trd_attention_decode_code, trd_attention_coopmat_f16_code,
    trd_attention_coopmat_bf16_code, trd_attention_coopmat2_f16_code,
    trd_attention_coopmat2_bf16_code, trd_attention_coopmat_decode_f16_code,
    trd_attention_coopmat_decode_bf16_code;

static const trd_variant schedule = {
    "schedule", TRD_ON_VULKAN, .code = &trd_attention_schedule_code, .tile = {.threads = 128}};
static const trd_variant combine = {"combine", TRD_ON_VULKAN, .code = &trd_attention_combine_code,
                                    .tile = {.m = 4, .threads = 128}};

// What staging.glsl and steps.glsl take.
static uint32_t heads_shared(const trd_tile *tile, const trd_attention_constants *c,
                             const trd_caps *caps, bool one_place)
{
    uint32_t deep = (uint32_t)trd_round_up(c->width, caps->matrix_size);
    uint32_t wide = (uint32_t)trd_round_up(c->value_width, caps->matrix_size);
    uint32_t keys = tile->k * (2 * deep + 16);
    uint32_t values =
        2 * tile->k * wide + 16 * (c->layout_kind == TRD_LAYOUT_SPLIT ? wide : tile->k);
    return (one_place ? (uint32_t)trd_max(keys, values) : keys + values) + 16;
}

static uint32_t coopmat2_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    return heads_shared(tile, constants, caps, tile->parts_m <= 4) +
           tile->m * (4 * caps->matrix_size + 16);
}

static uint32_t coopmat_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    return coopmat2_shared(tile, constants, caps) + tile->m * (2 * caps->matrix_size + 16);
}

static uint32_t coopmat_decode_shared(const trd_tile *tile, const void *constants,
                                      const trd_caps *caps)
{
    return heads_shared(tile, constants, caps, true) + tile->m * (6 * tile->k + 16) + 16;
}

// A slab of q and k, the weights, and a quad for each thread where there are no subgroups.
static uint32_t tiled_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)constants;
    (void)caps;
    return 144 * (tile->m + tile->k) + 4 * tile->m * tile->k + 16 * tile->threads + 16;
}

// clang-format off
#define ROW(name, needs, expects, code, shared, speed, groups, ...)                                \
    {name, TRD_ON_VULKAN | (needs), expects, &trd_attention_##code##_code, NULL, {__VA_ARGS__},    \
     speed, 0, shared, &schedule, &combine, groups,                                                \
     (needs) & TRD_HAS_COOPMAT && (expects) & TRD_MAY_DECODE, .adjust = NULL}

#define BOTH_TYPES(name, kernel, needs, expects, ...)                                              \
    ROW(name "-bf16", TRD_HAS_COOPMAT | TRD_HAS_BF16_MATRICES | (needs),                           \
        TRD_QUADS | TRD_HEADS_ALIGNED | TRD_QKV_BF16 | (expects), kernel##_bf16,                   \
        kernel##_shared, __VA_ARGS__),                                                             \
    ROW(name "-f16", TRD_HAS_COOPMAT | (needs),                                                    \
        TRD_QUADS | TRD_HEADS_ALIGNED | TRD_QKV_F16 | (expects), kernel##_f16,                     \
        kernel##_shared, __VA_ARGS__)

#define TILED(kernel, needs, m, k, expects, speed, groups)                                         \
    BOTH_TYPES(#kernel "-" #m "x" #k, kernel, needs, TRD_MAY_TILE | (expects), speed, groups,      \
               m, 0, k, 0, (m) / 16, 1, 1)

#define DECODE(k, expects, speed, groups)                                                          \
    BOTH_TYPES("coopmat-decode-" #k, coopmat_decode, 0, TRD_MAY_DECODE | (expects), speed, groups, \
               16, 0, k, 0, 1, 1, 4)

#define PLAIN(name, kernel, m, expects, speed, groups)                                             \
    ROW(name, 0, expects, kernel, (expects) & TRD_MAY_TILE ? tiled_shared : NULL, speed, groups,   \
        m, 0, 64, 128, 0, 0, 0)

// Tiles and speeds are fitted to an H100.
static const trd_variant vulkan_rows[] = {
    //    kernel    needs             m    keys expects        speed groups
    TILED(coopmat2, TRD_HAS_COOPMAT2, 64,  64,  TRD_UP_TO_64,  1050, 2),
    TILED(coopmat2, TRD_HAS_COOPMAT2, 128, 64,  TRD_UP_TO_128, 1000, 1),
    TILED(coopmat2, TRD_HAS_COOPMAT2, 64,  16,  0,             680,  2),
    TILED(coopmat,  0,                64,  32,  0,             600,  2),
    DECODE(                                64,  TRD_UP_TO_128, 300,  2),
    DECODE(                                32,  0,             250,  2),
    //    name              kernel  m   expects                     speed groups
    PLAIN("tiled",          tiled,  32, TRD_MAY_TILE | TRD_QUADS,   80,   4),
    PLAIN("tiled-strided",  tiled,  32, TRD_MAY_TILE,               40,   4),
    PLAIN("decode-4",       decode, 4,  TRD_MAY_DECODE | TRD_QUADS, 30,   4),
    PLAIN("decode-8",       decode, 8,  TRD_MAY_DECODE | TRD_QUADS, 45,   4),
    PLAIN("decode-strided", decode, 4,  TRD_MAY_DECODE,             12,   4),
};
// clang-format on

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
TRD_DECLARE_CPU_TABLES(trd_attention);
const trd_variant_table *const trd_attention_tables[] = {
    &vulkan, &trd_cuda_prefill_table, &trd_cuda_decode_table, TRD_CPU_TABLES(trd_attention), NULL};
