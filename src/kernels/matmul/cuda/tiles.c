// The rows of CUDA's products of many rows.
#include "kernels/matmul/cuda/tiles.h"
#include "kernels/pass.h"

extern const trd_code trd_cuda_matmul_stage_code, trd_cuda_matmul_wgmma_128_code,
    trd_cuda_matmul_wgmma_256_code, trd_cuda_matmul_wgmma_packed_128_code,
    trd_cuda_matmul_wgmma_packed_256_code, trd_cuda_matmul_mma_64_code,
    trd_cuda_matmul_mma_128_code, trd_cuda_matmul_mma_packed_64_code,
    trd_cuda_matmul_mma_packed_128_code, trd_cuda_matmul_tiled_64_code,
    trd_cuda_matmul_tiled_128_code;

const trd_variant trd_matmul_cuda_stage = {
    "stage", TRD_ON_CUDA, .code = &trd_cuda_matmul_stage_code, .tile = {.m = 1, .threads = 256}};

enum { MAX_STAGES = 8 };

static uint32_t stage_bytes(const trd_tile *tile, const trd_matmul_constants *c)
{
    return trd_stage_bytes(tile->m, tile->n, c->w_type, c->w_coding);
}

static uint32_t books_bytes(const trd_matmul_constants *c)
{
    return (c->gated ? 2 : 1) * TRD_BOOK_ENTRIES(c->w_coding) * 4;
}

static uint32_t mma_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)caps;
    return TRD_MMA_STAGES * stage_bytes(tile, constants) + books_bytes(constants);
}

static uint32_t bytes_after_ring(const trd_tile *tile, const trd_matmul_constants *c)
{
    return TRD_RING_BARRIER_BYTES + (c->w_coding ? books_bytes(c) : 2 * tile->m * TRD_LINE_BYTES);
}

static uint32_t ring_stages(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    uint32_t room = caps->shared_bytes - bytes_after_ring(tile, constants);
    return (uint32_t)trd_min(room / stage_bytes(tile, constants), MAX_STAGES);
}

static uint32_t ring_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    return ring_stages(tile, constants, caps) * stage_bytes(tile, constants) +
           bytes_after_ring(tile, constants);
}

// A matrix in boxes of `box_rows` swizzled lines.
static trd_tensor_map map_of(uint64_t address, trd_type type, uint32_t rows, uint32_t columns,
                             uint32_t stride, uint32_t box_rows)
{
    uint32_t size = (uint32_t)trd_type_size(type);
    return (trd_tensor_map){
        .address = address,
        .strides = {0, rows > 1 ? (uint64_t)stride * size : 16},
        .shape = {columns, rows},
        .box = {TRD_LINE_BYTES / size, box_rows},
        .rank = 2,
        .type = type,
        .swizzle = TRD_LINE_BYTES,
    };
}

static trd_extras ring_maps(const trd_matmul_params *p, const trd_matmul_constants *c,
                            const trd_tile *tile)
{
    trd_extras extras = {.map_count = c->w_coding ? 1 : TRD_MAX_MAPS};
    trd_tensor_map *maps = extras.maps;
    maps[TRD_MAP_X] = map_of(p->x, c->x_type, p->rows, p->inputs, p->x_stride, tile->m / 2);
    maps[TRD_MAP_W] = maps[TRD_MAP_UP] =
        map_of(p->w.address, c->x_type, p->outputs, p->inputs, p->w.stride, tile->n / 2);
    if (c->gated)
        maps[TRD_MAP_UP].address = p->up;
    maps[TRD_MAP_RESULT] =
        map_of(p->result, c->out_type, p->rows, p->outputs, p->result_stride, TRD_BOX_ROWS);
    return extras;
}

// Groups go in pairs where that leaves few without a tile. They share the weights if those are the
// larger part of a stage.
static void launch_ring(trd_pass *pass, const trd_caps *caps)
{
    trd_matmul_constants constants;
    trd_ring_params launch = {.down = 1, .across = 1, .shares = pass->shares};
    memcpy(&constants, pass->arguments.constants, sizeof constants);
    memcpy(&launch.product, pass->arguments.params, sizeof launch.product);
    const trd_tile *tile = &pass->tile;
    int64_t down = trd_ceil_div(launch.product.rows, tile->m);
    int64_t across = trd_ceil_div(launch.product.outputs, constants.gated ? tile->n / 2 : tile->n);
    if (launch.shares == 1 && !constants.w_coding && (down % 2 == 0 || down > 16))
        launch.down = 2;
    else if (launch.shares == 1 && across % 2 == 0)
        launch.across = 2;
    launch.tiles = (uint32_t)(trd_ceil_div(down, launch.down) * (across / launch.across));

    uint32_t cluster = launch.down * launch.across * launch.shares;
    pass->groups = trd_min(launch.tiles, caps->units / cluster) * cluster;
    pass->extras = ring_maps(&launch.product, &constants, tile);
    pass->extras.cluster = cluster;
    TRD_SET_ARGUMENTS(pass->arguments, constants, launch);
    pass->arguments.constants[TRD_RING_STAGES_ID] = ring_stages(tile, &constants, caps);
}

// clang-format off
// A row for each type of operand. bf16 comes first, to win where x may take either: it needs no
// scaling.
#define BOTH_TYPES(name, kernel, needs, bf16, f16, ...)                                            \
    {name "-bf16", TRD_ON_CUDA | TRD_HAS_COOPMAT | TRD_HAS_BF16_MATRICES | (needs),                \
     TRD_ALLOWS_BF16 | (bf16), &trd_cuda_matmul_##kernel##_code, NULL, __VA_ARGS__},               \
    {name "-f16", TRD_ON_CUDA | TRD_HAS_COOPMAT | (needs),                                         \
     TRD_ALLOWS_F16 | (f16), &trd_cuda_matmul_##kernel##_code, NULL, __VA_ARGS__}

#define RING(name, kernel, m, n, warpgroups, bf16, f16, speed, delay)                              \
    BOTH_TYPES(name "-" #m "x" #n, kernel, TRD_HAS_WGMMA, TRD_OUT_ALIGNED | (bf16),                \
               TRD_OUT_ALIGNED | (f16), {m, n, 64, 128 + 128 * (warpgroups), 0, 0, 0}, speed,      \
               delay, ring_shared, &trd_matmul_cuda_stage, .cluster = 4, .adjust = launch_ring)

#define WGMMA(m, n, speed, delay)                                                                  \
    RING("wgmma", wgmma_##n, m, n, (m) / 64, TRD_W_PADDED | TRD_W_BF16, TRD_W_PADDED | TRD_W_F16,  \
         speed, delay)

#define PACKED_WGMMA(m, n, speed, delay)                                                           \
    RING("packed-wgmma", wgmma_packed_##m, m, n, (n) / 64, TRD_W_WHOLE_BLOCKS, TRD_W_WHOLE_BLOCKS, \
         speed, delay)

#define MMA(name, kernel, size, expects, speed, delay)                                             \
    BOTH_TYPES(name "-" #size, kernel##_##size, 0, expects, expects,                               \
               {size, size, 64, 128, 0, 0, 0}, speed, delay, mma_shared,                           \
               .prelude = &trd_matmul_cuda_stage)

#define TILED(name, size, expects, k, speed, delay)                                                \
    {name "-" #size, TRD_ON_CUDA, expects, &trd_cuda_matmul_tiled_##size##_code, NULL,             \
     {size, size, k, 2 * (size), 0, 0, 0}, speed, delay, .prelude = NULL}

// Fitted to an H100 at its power limit.
static const trd_variant rows[] = {
    WGMMA(128, 256, 2700, 30),
    WGMMA(128, 128, 2400, 50),
    WGMMA(64,  128, 1780, 30),
    PACKED_WGMMA(256, 128, 2900, 30),
    PACKED_WGMMA(128, 192, 2300, 30),
    PACKED_WGMMA(128, 128, 2000, 30),
    PACKED_WGMMA(128, 64,  1610, 30),
    MMA("mma",        mma,        128, TRD_W_PADDED | TRD_OUT_ALIGNED,       1500, 300),
    MMA("mma",        mma,        64,  TRD_W_PADDED,                         1100, 400),
    MMA("packed-mma", mma_packed, 128, TRD_W_WHOLE_BLOCKS | TRD_OUT_ALIGNED, 1500, 800),
    MMA("packed-mma", mma_packed, 64,  TRD_W_WHOLE_BLOCKS,                   1150, 700),
    TILED("tiled",        128, TRD_W_STRIDED | TRD_QUADS, 16, 150, 200),
    TILED("tiled",        64,  TRD_W_STRIDED,             8,  80,  300),
    TILED("packed-tiled", 64,  TRD_W_PACKED,              8,  60,  400),
};
// clang-format on

const trd_variant_table trd_matmul_cuda_tiles = {rows, TRD_COUNT(rows)};
