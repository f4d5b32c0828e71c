#include "kernels/cpu_levels.h"
#include "kernels/matmul/params.h"
#include "kernels/tables.h"

extern const trd_code trd_matmul_matvec_code, trd_matmul_vecmat_code, trd_matmul_tiled_code,
    trd_matmul_stage_code, trd_matmul_coopmat_f16_code, trd_matmul_coopmat_bf16_code,
    trd_matmul_coopmat_split_f16_code, trd_matmul_coopmat_split_bf16_code,
    trd_matmul_coopmat2_f16_code, trd_matmul_coopmat2_bf16_code;

static const trd_variant stage = {"stage", TRD_ON_VULKAN, .code = &trd_matmul_stage_code,
                                  .tile = {.m = 1, .threads = 128}};

// Both kernels use their memory first for the operands, and then for the sums.
static uint32_t coopmat_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)constants;
    uint32_t operands = (tile->m + tile->n) * (2 * tile->k + 16);
    uint32_t sums = tile->parts_m * caps->matrix_size * (4 * tile->n + 32 * tile->parts_n);
    return (uint32_t)trd_max(operands, sums);
}

static uint32_t split_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)constants;
    uint32_t operands = (tile->m + tile->n) * (4 * caps->matrix_size + 16);
    uint32_t sums = tile->m * (4 * tile->n + 32);
    return tile->parts_k * (uint32_t)trd_max(operands, sums);
}

// clang-format off
#define PLAIN(name, kernel, expects, m, n, k, threads, speed, delay)                               \
    {name, TRD_ON_VULKAN, TRD_W_STRIDED | (expects), &trd_matmul_##kernel##_code, NULL,            \
     {m, n, k, threads, 0, 0, 0}, speed, delay, .prelude = NULL}

// The driver's loads of a tile that lacks rows are slow.
#define EDGE_COST(needs) ((needs) & TRD_HAS_COOPMAT2 ? 2 : 0)

// A row for each type of operand. bf16 comes first, to win where x may take either: it needs no
// scaling.
#define BOTH_TYPES(name, kernel, needs, expects, rule, shared, speed, delay, ...)                  \
    {name "-bf16", TRD_ON_VULKAN | TRD_HAS_BF16_MATRICES | (needs),                                \
     TRD_W_PADDED | (expects) | rule##_BF16, &trd_matmul_##kernel##_bf16_code, NULL,               \
     {__VA_ARGS__}, speed, delay, shared, &stage, .edge_cost = EDGE_COST(needs)},                  \
    {name "-f16", TRD_ON_VULKAN | (needs),                                                         \
     TRD_W_PADDED | (expects) | rule##_F16, &trd_matmul_##kernel##_f16_code, NULL,                 \
     {__VA_ARGS__}, speed, delay, shared, &stage, .edge_cost = EDGE_COST(needs)}

#define COOPMAT2(m, n, k, threads, speed, delay)                                                   \
    BOTH_TYPES("coopmat2-" #m "x" #n, coopmat2, TRD_HAS_COOPMAT | TRD_HAS_COOPMAT2,                \
               TRD_OUT_ALIGNED, TRD_ALL, NULL, speed, delay, m, n, k, threads, 0, 0, 0)

#define COOPMAT(m, n, k, parts_m, parts_n, expects, speed, delay)                                  \
    BOTH_TYPES("coopmat-" #m "x" #n, coopmat, TRD_HAS_COOPMAT, expects, TRD_ALLOWS,                \
               coopmat_shared, speed, delay, m, n, k, 0, parts_m, parts_n, 1)

#define SPLIT(m, n, k, parts_k, speed, delay)                                                      \
    BOTH_TYPES("coopmat-split-" #m "x" #n, coopmat_split, TRD_HAS_COOPMAT, 0, TRD_ALLOWS,          \
               split_shared, speed, delay, m, n, k, 0, 1, 1, parts_k)

// Tiles, speeds and delays are fitted to an H100. There, coopmat2 is the fastest tier for a few
// rows, but reaches only three quarters of coopmat's speed on many.
static const trd_variant vulkan_rows[] = {
    //       m    n    k    threads                 speed delay
    COOPMAT2(32,  64,  256, 128,                    700,  450),
    COOPMAT2(32,  32,  256, 128,                    450,  400),
    //       m    n    k    parts  expects          speed delay
    COOPMAT( 256, 128, 32,  4, 2,  TRD_OUT_ALIGNED, 1500, 80),
    COOPMAT( 128, 128, 32,  2, 2,  TRD_OUT_ALIGNED, 1250, 80),
    COOPMAT( 64,  64,  64,  2, 2,  0,               750,  220),
    SPLIT(   32,  32,  512, 8,                      220,  600),
    SPLIT(   16,  16,  512, 16,                     115,  150),
    //    name             kernel  expects        m    n    k    threads speed delay
    PLAIN("tiled-128",     tiled,  TRD_QUADS,     128, 128, 8,   256,    120,  100),
    PLAIN("tiled-64",      tiled,  TRD_QUADS,     64,  64,  16,  128,    80,   300),
    PLAIN("tiled-strided", tiled,  0,             64,  64,  16,  128,    40,   400),
    PLAIN("matvec-1",      matvec, TRD_QUADS,     1,   8,   512, 128,    11,   500),
    PLAIN("matvec-4",      matvec, TRD_QUADS,     4,   8,   512, 128,    35,   600),
    PLAIN("matvec-strided", matvec, 0,            1,   8,   512, 128,    2,    1000),
};

// Only a tensor lies that way, and a gated product takes none.
static const trd_variant vulkan_column_rows[] = {
    PLAIN("vecmat",        vecmat, TRD_W_COLUMNS, 1,   32,  128, 256,    6,    200),
};
// clang-format on

static const trd_variant_table vulkan = {vulkan_rows, TRD_COUNT(vulkan_rows)};
static const trd_variant_table vulkan_columns = {vulkan_column_rows, TRD_COUNT(vulkan_column_rows)};
TRD_DECLARE_CPU_TABLES(trd_matmul);
const trd_variant_table *const trd_matmul_tables[] = {&vulkan, &vulkan_columns,
                                                      TRD_CPU_TABLES(trd_matmul), NULL};
const trd_variant_table *const trd_gated_matmul_tables[] = {&vulkan, TRD_CPU_TABLES(trd_matmul),
                                                            NULL};
