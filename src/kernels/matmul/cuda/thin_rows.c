// The rows of CUDA's products of few rows on matrix units.
#include "kernels/matmul/cuda/placing.h"
#include "kernels/matmul/cuda/thin.h"
#include "kernels/matmul/params.h"
#include "kernels/pass.h"

extern const trd_code trd_cuda_matmul_thin_code, trd_cuda_matmul_thin_packed_code;
extern const trd_variant trd_matmul_cuda_stage;

static uint32_t depth_of(const trd_tile *tile)
{
    return tile->k * (tile->threads / tile->n);
}

static uint32_t thin_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    uint32_t coding = ((const trd_matmul_constants *)constants)->w_coding;
    uint32_t warps = tile->threads / caps->subgroup_size;
    uint32_t ring = (coding ? TRD_THIN_PACKED_STAGES : TRD_THIN_PLAIN_STAGES) *
                    trd_thin_stage_bytes(coding, tile->m, depth_of(tile), warps);
    uint32_t sums = trd_thin_sum_bytes(tile->m, tile->n), slices = tile->threads / tile->n;
    uint32_t bytes =
        (uint32_t)trd_max(ring, (int64_t)slices * sums) + sums + 8 + 8 * TRD_BOOK_ENTRIES(coding);
    return coding ? trd_one_to_a_unit(bytes, caps) : bytes;
}

// A cluster is a power of two of groups, each with a step at least. Those for plain weights can
// share a unit, so there may be more of them than the choice counted on.
static void split_inputs(trd_pass *pass, const trd_caps *caps)
{
    trd_matmul_constants c;
    trd_matmul_params p;
    memcpy(&c, pass->arguments.constants, sizeof c);
    memcpy(&p, pass->arguments.params, sizeof p);
    const trd_tile *tile = &pass->tile;
    int64_t tiles = trd_ceil_div(p.rows, tile->m) * trd_ceil_div(p.outputs, tile->n >> c.gated);
    int64_t most =
        trd_min(c.w_coding ? pass->shares : TRD_THIN_MOST_SPLITS, p.inputs / depth_of(tile));
    int64_t splits = 1;
    while (caps->features & TRD_HAS_SM90 && 2 * splits <= most && 2 * splits * tiles <= caps->units)
        splits *= 2;
    pass->groups = tiles * splits;
    pass->extras.cluster = splits > 1 ? (uint32_t)splits : 0;
}

// clang-format off
// bf16 comes first, to win where x may take either type: it needs no scaling.
#define THIN(name, kernel, expects, speed, delay, ...)                                             \
    {name "-bf16", TRD_ON_CUDA | TRD_HAS_COOPMAT | TRD_HAS_BF16_MATRICES,                          \
     (expects) | TRD_OUT_ALIGNED | TRD_ALLOWS_BF16, &trd_cuda_matmul_##kernel##_code, NULL,        \
     {__VA_ARGS__, 0, 0, 0}, speed, delay, thin_shared, &trd_matmul_cuda_stage,                    \
     .cluster = TRD_THIN_MOST_SPLITS, .adjust = split_inputs},                                     \
    {name "-f16", TRD_ON_CUDA | TRD_HAS_COOPMAT,                                                   \
     (expects) | TRD_OUT_ALIGNED | TRD_ALLOWS_F16, &trd_cuda_matmul_##kernel##_code, NULL,         \
     {__VA_ARGS__, 0, 0, 0}, speed, delay, thin_shared, &trd_matmul_cuda_stage,                    \
     .cluster = TRD_THIN_MOST_SPLITS, .adjust = split_inputs}

#define PLAIN(m, n, slices, speed, delay)                                                          \
    THIN("thin-" #m "x" #n, thin, TRD_W_PADDED | TRD_W_NARROW, speed, delay, m, n,                 \
         TRD_THIN_PLAIN_SLICE, (n) * (slices))

#define PACKED(m, n, slices, speed, delay)                                                         \
    THIN("packed-thin-" #m "x" #n, thin_packed, TRD_W_WHOLE_BLOCKS, speed, delay, m, n,            \
         TRD_THIN_PACKED_SLICE, (n) * (slices))

// The widths let the usual numbers of outputs fill an H100 in one wave.
static const trd_variant rows[] = {
    //     m   n    slices speed delay
    PLAIN( 16, 32,  4,     330,  10),
    PLAIN( 32, 32,  4,     630,  20),
    PLAIN( 64, 64,  2,     1100, 10),
    PACKED(16, 64,  4,     600,  10),
    PACKED(16, 96,  4,     620,  10),
    PACKED(16, 192, 2,     640,  10),
    PACKED(32, 64,  4,     920,  10),
    PACKED(32, 96,  4,     960,  10),
    PACKED(32, 192, 2,     1000, 10),
    PACKED(64, 128, 2,     1250, 10),
};
// clang-format on

const trd_variant_table trd_matmul_cuda_thin = {rows, TRD_COUNT(rows)};
