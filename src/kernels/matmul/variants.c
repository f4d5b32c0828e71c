#include "kernels/cpu_levels.h"
#include "kernels/matmul/params.h"
#include "kernels/tables.h"

extern const trd_code trd_matmul_matvec_code, trd_matmul_matvec_packed_code, trd_matmul_vecmat_code,
    trd_matmul_tiled_code, trd_matmul_stage_code, trd_matmul_coopmat_f16_code,
    trd_matmul_coopmat_bf16_code, trd_matmul_coopmat_split_f16_code,
    trd_matmul_coopmat_split_bf16_code, trd_matmul_coopmat2_f16_code, trd_matmul_coopmat2_bf16_code;

static const trd_variant stage = {"stage", TRD_ON_VULKAN, .code = &trd_matmul_stage_code,
                                  .tile = {.m = 1, .threads = 128}};

// Quantized weights may have a code book, and U another.
static uint32_t books_shared(const trd_matmul_constants *c)
{
    return (c->gated ? 2 : 1) * TRD_BOOK_ENTRIES(c->w_coding) * 4 + 16;
}

// These kernels use their memory first for the operands, and then for the sums.
static uint32_t coopmat_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    uint32_t operands = (tile->m + tile->n) * (2 * tile->k + 16);
    uint32_t sums = tile->parts_m * caps->matrix_size * (4 * tile->n + 32 * tile->parts_n);
    return (uint32_t)trd_max(operands, sums) + books_shared(constants);
}

static uint32_t split_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    uint32_t operands = (tile->m + tile->n) * (4 * caps->matrix_size + 16);
    uint32_t sums = tile->m * (4 * tile->n + 32);
    return tile->parts_k * (uint32_t)trd_max(operands, sums) + books_shared(constants);
}

// What totals.glsl takes.
static uint32_t totals_shared(const trd_tile *tile, uint32_t team, uint32_t totals,
                              const trd_caps *caps)
{
    return 16 * tile->threads / (uint32_t)trd_max(team, caps->subgroup_size) * totals * team;
}

static uint32_t matvec_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    return totals_shared(tile, 1, 2 * tile->m + 1, caps) + books_shared(constants);
}

static uint32_t matvec_packed_shared(const trd_tile *tile, const void *constants,
                                     const trd_caps *caps)
{
    uint32_t team = tile->n / 4, operands = 16 * tile->threads / team * (8 * tile->m + 1);
    return (uint32_t)trd_max(operands, totals_shared(tile, team, tile->m + 1, caps)) +
           4 * tile->m * tile->threads + books_shared(constants);
}

// clang-format off
#define PLAIN(name, kernel, expects, m, n, k, threads, speed, delay)                               \
    {name, TRD_ON_VULKAN, expects, &trd_matmul_##kernel##_code, NULL,                              \
     {m, n, k, threads, 0, 0, 0}, speed, delay, .prelude = NULL}

#define MATVEC(name, expects, m, threads, speed, delay)                                            \
    {"matvec-" name, TRD_ON_VULKAN, expects, &trd_matmul_matvec_code, NULL,                        \
     {m, 8, 4 * (threads), threads, 0, 0, 0}, speed, delay, matvec_shared, .prelude = NULL}

#define PACKED_MATVEC(name, expects, m, n, threads, speed, delay)                                  \
    {"packed-matvec-" name, TRD_ON_VULKAN, TRD_W_PACKED | (expects),                               \
     &trd_matmul_matvec_packed_code, NULL,                                                         \
     {m, n, TRD_UNIT * 4 * (threads) / (n), threads, 0, 0, 0}, speed, delay, matvec_packed_shared, \
     .prelude = NULL}

// The driver's loads of a tile that lacks rows are slow.
#define EDGE_COST(needs) ((needs) & TRD_HAS_COOPMAT2 ? 2 : 0)

// A row for each type of operand. bf16 comes first, to win where x may take either: it needs no
// scaling.
#define BOTH_TYPES(name, kernel, needs, expects, rule, shared, speed, delay, ...)                  \
    {name "-bf16", TRD_ON_VULKAN | TRD_HAS_BF16_MATRICES | (needs),                                \
     (expects) | rule##_BF16, &trd_matmul_##kernel##_bf16_code, NULL,               \
     {__VA_ARGS__}, speed, delay, shared, &stage, .edge_cost = EDGE_COST(needs)},                  \
    {name "-f16", TRD_ON_VULKAN | (needs),                                                         \
     (expects) | rule##_F16, &trd_matmul_##kernel##_f16_code, NULL,                 \
     {__VA_ARGS__}, speed, delay, shared, &stage, .edge_cost = EDGE_COST(needs)}

#define COOPMAT2(m, n, k, threads, speed, delay)                                                   \
    BOTH_TYPES("coopmat2-" #m "x" #n, coopmat2, TRD_HAS_COOPMAT | TRD_HAS_COOPMAT2,                \
               TRD_W_PADDED | TRD_OUT_ALIGNED, TRD_ALL, NULL, speed, delay,                        \
               m, n, k, threads, 0, 0, 0)

// `weights` is PADDED or PACKED.
#define PADDED_NAME ""
#define PACKED_NAME "packed-"

#define COOPMAT(weights, m, n, k, parts_m, parts_n, expects, speed, delay)                         \
    BOTH_TYPES(weights##_NAME "coopmat-" #m "x" #n, coopmat, TRD_HAS_COOPMAT,                      \
               TRD_W_##weights | (expects), TRD_ALLOWS, coopmat_shared, speed, delay,              \
               m, n, k, 0, parts_m, parts_n, 1)

#define SPLIT(weights, m, n, k, parts_k, speed, delay)                                             \
    BOTH_TYPES(weights##_NAME "coopmat-split-" #m "x" #n, coopmat_split, TRD_HAS_COOPMAT,          \
               TRD_W_##weights, TRD_ALLOWS, split_shared, speed, delay, m, n, k, 0, 1, 1, parts_k)

enum {
    STRIDED = TRD_W_STRIDED,
    QUADS = TRD_W_STRIDED | TRD_QUADS,
};

// Tiles, speeds and delays are fitted to an H100. There, coopmat2 wins only on some small
// products: on many rows it reaches three quarters of coopmat's speed.
static const trd_variant tiled_rows[] = {
    //               m    n    k    threads                 speed delay
    COOPMAT2(        32,  64,  256, 128,                    330,  250),
    //      weights  m    n    k    parts  expects          speed delay
    COOPMAT(PADDED,  256, 128, 32,  4, 2,  TRD_OUT_ALIGNED, 1500, 80),
    COOPMAT(PADDED,  128, 128, 32,  2, 2,  TRD_OUT_ALIGNED, 1250, 80),
    COOPMAT(PADDED,  64,  64,  64,  2, 2,  0,               750,  220),
    SPLIT(  PADDED,  32,  32,  512, 8,                      310,  500),
    SPLIT(  PADDED,  16,  16,  512, 16,                     115,  150),
    COOPMAT(PACKED,  256, 128, 32,  4, 2,  TRD_OUT_ALIGNED, 1300, 30),
    COOPMAT(PACKED,  128, 128, 32,  2, 2,  TRD_OUT_ALIGNED, 950,  200),
    COOPMAT(PACKED,  128, 64,  32,  2, 2,  0,               880,  80),
    SPLIT(  PACKED,  32,  32,  512, 8,                      380,  100),
    SPLIT(  PACKED,  16,  32,  768, 12,                     250,  100),
    //    name              kernel  expects       m    n    k    threads speed delay
    PLAIN("tiled-128",      tiled,  QUADS,        128, 128, 8,   256,    120,  100),
    PLAIN("tiled-64",       tiled,  QUADS,        64,  64,  16,  128,    80,   300),
    PLAIN("tiled-strided",  tiled,  STRIDED,      64,  64,  16,  128,    40,   400),
    PLAIN("packed-tiled",   tiled,  TRD_W_PACKED, 64,  64,  16,  128,    40,   400),
};

// These can also norm x.
static const trd_variant few_rows[] = {
    //     name       expects  m  threads speed delay
    MATVEC("1",       QUADS,   1, 256,    12,   500),
    MATVEC("4",       QUADS,   4, 128,    35,   600),
    MATVEC("strided", STRIDED, 1, 128,    2,    1000),
    // The fastest has about as many threads as the device holds at once, fewer with 8-bit codes.
    //            name          expects                  m  n   threads speed  delay
    PACKED_MATVEC("1x16-wide",  TRD_QUADS,               1, 16, 256,    33.6F, 600),
    PACKED_MATVEC("1x16",       TRD_QUADS,               1, 16, 128,    38,    480),
    PACKED_MATVEC("1x32",       TRD_QUADS,               1, 32, 128,    44,    520),
    PACKED_MATVEC("1x32-bytes", TRD_QUADS | TRD_W_BYTES, 1, 32, 128,    50,    500),
    PACKED_MATVEC("2x32",       TRD_QUADS,               2, 32, 256,    65,    450),
    PACKED_MATVEC("4x32",       TRD_QUADS,               4, 32, 256,    72,    450),
    PACKED_MATVEC("strided",    0,                       1, 16, 128,    10,    1000),
};

// Only a tensor lies that way, and a gated product takes none.
static const trd_variant column_rows[] = {
    PLAIN("vecmat", vecmat, STRIDED | TRD_W_COLUMNS, 1, 32, 128, 256, 6, 200),
};
// clang-format on

static const trd_variant_table tiled = {tiled_rows, TRD_COUNT(tiled_rows)};
static const trd_variant_table few = {few_rows, TRD_COUNT(few_rows)};
static const trd_variant_table columns = {column_rows, TRD_COUNT(column_rows)};
extern const trd_variant_table trd_matmul_cuda_tiles, trd_matmul_cuda_thin, trd_matmul_cuda_few,
    trd_matmul_cuda_columns;
TRD_DECLARE_CPU_TABLES(trd_matmul);
TRD_DECLARE_INTEGER_TABLES(trd_matmul_integer)
#if defined(__x86_64__) && !defined(TRD_PORTABLE_ONLY)
extern const trd_variant_table trd_matmul_bf16;
#define BF16_TABLES &trd_matmul_bf16,
#else
#define BF16_TABLES
#endif
#define ON_CPU TRD_INTEGER_TABLES(trd_matmul_integer) BF16_TABLES TRD_CPU_TABLES(trd_matmul)
#define ON_TILES &tiled, &trd_matmul_cuda_tiles, &trd_matmul_cuda_thin
const trd_variant_table *const trd_matmul_tables[] = {
    ON_TILES, &few, &columns, &trd_matmul_cuda_few, &trd_matmul_cuda_columns, ON_CPU, NULL};
const trd_variant_table *const trd_gated_matmul_tables[] = {ON_TILES, &few, &trd_matmul_cuda_few,
                                                            ON_CPU, NULL};
const trd_variant_table *const trd_normed_matmul_tables[] = {&few, &trd_matmul_cuda_few, ON_CPU,
                                                             NULL};
