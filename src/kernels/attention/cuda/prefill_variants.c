// CUDA's kernels for many queries.
#include "kernels/attention/cuda/tables.h"
#include "kernels/attention/cuda/tiled.h"
#include "kernels/pass.h"

extern const trd_code trd_cuda_attention_hopper_64_code, trd_cuda_attention_hopper_128_code,
    trd_cuda_attention_hopper_256_code, trd_cuda_attention_tiled_128_code,
    trd_cuda_attention_tiled_256_code, trd_cuda_attention_tiled_plain_code;

// Of keys and values that are in use together. An H100's L2 is two halves of 25 MB, which may each
// hold a copy, and two bands overlap where they meet.
enum { BAND_BYTES = 10 << 20 };

// See Box in hopper_feed.cuh. A map starts at its tensor, as the hardware may touch a map's start
// even for the entries that a box lacks.
static trd_tensor_map map_of(trd_queries view, trd_type type, uint32_t heads, uint32_t width,
                             uint32_t box_heads, uint32_t box_tokens)
{
    return (trd_tensor_map){
        .address = view.address,
        .strides = {0, view.head_stride, view.token_stride, 16, UINT64_C(16) * TRD_OFFSET_HALF},
        .shape = {width, heads, box_tokens, TRD_OFFSET_HALF, TRD_OFFSET_HALF},
        .box = {TRD_BOX_COLUMNS, box_heads, box_tokens, 1, 1},
        .rank = 5,
        .type = type,
        .swizzle = 128,
    };
}

static trd_tensor_map query_map(const trd_hopper_params *params, const trd_attention_constants *c,
                                trd_queries view, uint32_t width)
{
    const trd_batch *b = &params->call.batch;
    return map_of(view, c->q_type, b->kv_heads * b->heads_per_kv, width, b->heads_per_kv,
                  params->crew_queries);
}

static trd_tensor_map cache_map(const trd_hopper_params *params, const trd_attention_constants *c,
                                const trd_cache *cache, uint32_t width)
{
    const trd_attention_params *p = &params->call;
    bool empty = (c->layout_kind == TRD_LAYOUT_PAGED ? p->paging.pages : p->batch.keys) == 0;
    trd_queries view = empty ? (trd_queries){.address = p->q.address} : trd_view_of(*cache);
    return map_of(view, c->kv_type, p->batch.kv_heads, width, 1, 1U << params->box_shift);
}

static void adjust_hopper(trd_pass *pass, const trd_caps *caps)
{
    trd_attention_constants c;
    trd_attention_params call;
    memcpy(&c, pass->arguments.constants, sizeof c);
    memcpy(&call, pass->arguments.params, sizeof call);
    trd_hopper_params params = {.call = call};
    const trd_batch *batch = &params.call.batch;
    if (pass->groups == 0)
        return;

    int64_t keys = batch->keys / (batch->kv_starts ? trd_max(batch->sequences, 1) : 1);
    int64_t fit = BAND_BYTES / trd_max(2 * keys * (c.width + c.value_width), 1);
    params.band = (uint32_t)trd_clamp(fit, 1, batch->kv_heads);
    while (batch->kv_heads % params.band)
        params.band--;
    params.box_shift = (uint32_t)__builtin_ctz(pass->tile.k);
    if (c.layout_kind == TRD_LAYOUT_PAGED)
        params.box_shift = (uint32_t)trd_min(params.box_shift, params.call.paging.page_shift);
    params.crew_queries = TRD_BOX_ROWS / batch->heads_per_kv;
    TRD_SET_ARGUMENTS(pass->arguments, c, params);

    uint32_t cluster = pass->tile.m / 128;
    pass->groups = trd_min(pass->groups, caps->units / cluster) * cluster;
    pass->extras = (trd_extras){
        .cluster = cluster > 1 ? cluster : 0,
        .map_count = 4,
        .maps = {cache_map(&params, &c, &params.call.k, c.width),
                 cache_map(&params, &c, &params.call.v, c.value_width),
                 query_map(&params, &c, params.call.q, c.width),
                 query_map(&params, &c, params.call.result, c.value_width)},
    };
}

static uint32_t hopper_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)tile;
    (void)constants;
    (void)caps;
    return TRD_HOPPER_SHARED_BYTES;
}

// See Stage in tiled_stage.cuh. At the end, each of four warps has 16 rows of results there.
static uint32_t mma_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)caps;
    const trd_attention_constants *c = constants;
    uint32_t heads =
        (tile->m + tile->k) * trd_head_pitch(c->width) + tile->k * trd_head_pitch(c->value_width);
    return (uint32_t)trd_max(heads, 64 * trd_result_pitch(c->value_width));
}

// See Room in tiled_plain.cu.
static uint32_t plain_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)caps;
    const trd_attention_constants *c = constants;
    return tile->m * (8 * tile->k + 16 + 16 * ((c->width + 3) / 4 | 1));
}

// clang-format off
#define ROW(name, needs, expects, kernel, shared, m, k, threads, groups, hook, ...)                \
    {name, TRD_ON_CUDA | (needs), TRD_MAY_TILE | (expects), &trd_cuda_attention_##kernel##_code,   \
     NULL, {m, 0, k, threads, 0, 0, 0}, __VA_ARGS__, shared, &trd_cuda_schedule,                   \
     &trd_cuda_combine, groups, .adjust = (hook)}

#define HOPPER(width, m, k, expects, ...)                                                          \
    ROW("wgmma-" #m "x" #k "-" #width, TRD_HAS_COOPMAT | TRD_HAS_WGMMA,                            \
        TRD_QUADS | TRD_HEADS_ALIGNED | TRD_ROUNDS_ONCE | TRD_ONLY_SCALED | TRD_IN_BOXES |          \
            (expects),                                                                             \
        hopper_##width, hopper_shared, m, k, 384, 1, adjust_hopper, __VA_ARGS__)

#define MMA_OF(type, needs, width, m, expects, ...)                                                \
    ROW("mma-" #m "x64-" type, TRD_HAS_COOPMAT | (needs),                                          \
        TRD_QUADS | TRD_HEADS_ALIGNED | (expects), tiled_##width, mma_shared, m, TRD_STEP_KEYS,    \
        128, 2, NULL, __VA_ARGS__)

#define MMA(width, m, expects, ...)                                                                \
    MMA_OF("bf16", TRD_HAS_BF16_MATRICES, width, m, TRD_QKV_BF16 | (expects), __VA_ARGS__),        \
    MMA_OF("f16", 0, width, m, TRD_QKV_F16 | (expects), __VA_ARGS__)

#define PLAIN(name, expects, ...)                                                                  \
    ROW(name, 0, expects, tiled_plain, plain_shared, TRD_STEP_KEYS, TRD_STEP_KEYS, 256, 2, NULL,   \
        __VA_ARGS__)

// Tiles and speeds are fitted to an H100. An instance of a kernel would take narrower heads no
// faster, so each is given more speed than the next wider.
static const trd_variant rows[] = {
    //     width m    keys expects        speed delay
    HOPPER(64,   128, 128, TRD_UP_TO_64,  2400, 300),
    HOPPER(128,  128, 128, TRD_UP_TO_128, 2250, 300),
    HOPPER(128,  256, 128, TRD_UP_TO_128, 2350, 900),
    HOPPER(256,  128, 64,  0,             1900, 300),
    MMA(   128,  128,      TRD_UP_TO_128, 1120, 250),
    MMA(   256,  64,       0,             1000, 150),
    PLAIN("tiled",         TRD_QUADS,     120,  0),
    PLAIN("tiled-strided", 0,             80,   0),
};
// clang-format on

const trd_variant_table trd_cuda_prefill_table = {rows, TRD_COUNT(rows)};
