// CUDA's kernels for a few queries.
#include "kernels/attention/cuda/decode_room.h"
#include "kernels/attention/cuda/tables.h"

extern const trd_code trd_cuda_attention_schedule_code, trd_cuda_attention_combine_code,
    trd_cuda_attention_decode_code, trd_cuda_attention_decode_plain_code;

const trd_variant trd_cuda_schedule = {
    "schedule", TRD_ON_CUDA, .code = &trd_cuda_attention_schedule_code, .tile = {.threads = 128}};
const trd_variant trd_cuda_combine = {"combine", TRD_ON_CUDA,
                                      .code = &trd_cuda_attention_combine_code,
                                      .tile = {.m = 4, .threads = 128}};

static uint32_t mma_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    (void)caps;
    const trd_attention_constants *c = constants;
    return trd_room_for(tile->m, tile->threads / 32, c->width, c->value_width, c->kv_type).size;
}

// clang-format off
#define ROW(name, needs, expects, kernel, rows, how_fast, groups, ...)                             \
    {name, TRD_ON_CUDA | (needs), TRD_MAY_DECODE | (expects), &trd_cuda_attention_##kernel##_code, \
     .tile = {.m = (rows), .k = 64, .threads = 128}, .speed = (how_fast),                          \
     .prelude = &trd_cuda_schedule, .postlude = &trd_cuda_combine, .groups_per_unit = (groups),    \
     __VA_ARGS__}

#define MMA(name, needs, type, rows, speed)                                                        \
    ROW(name, TRD_HAS_COOPMAT | (needs), TRD_QUADS | TRD_HEADS_ALIGNED | (type), decode, rows,     \
        speed, 2, .shared_bytes = mma_shared, .cluster = TRD_MAX_CLUSTER)

// All are bound by memory, which the tiled rows' speeds leave out. So these speeds only put the
// rows in order: the smallest tile that holds a sequence's rows is the fastest.
static const trd_variant rows[] = {
    MMA("mma-decode-8-f16",   0,                     TRD_QKV_F16,  8,  370),
    MMA("mma-decode-8-bf16",  TRD_HAS_BF16_MATRICES, TRD_QKV_BF16, 8,  370),
    MMA("mma-decode-16-f16",  0,                     TRD_QKV_F16,  16, 680),
    MMA("mma-decode-16-bf16", TRD_HAS_BF16_MATRICES, TRD_QKV_BF16, 16, 680),
    ROW("decode-4",       0, TRD_QUADS, decode_plain, 4, 30, 4, .cluster = 0),
    ROW("decode-strided", 0, 0,         decode_plain, 4, 12, 4, .cluster = 0),
};
// clang-format on

const trd_variant_table trd_cuda_decode_table = {rows, TRD_COUNT(rows)};
