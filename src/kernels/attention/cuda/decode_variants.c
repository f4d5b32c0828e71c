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

// There must be no room on a unit for a third group: an H100 then deals them out unevenly, and
// takes 8% longer.
static uint32_t mma_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    const trd_attention_constants *c = constants;
    trd_room room = trd_room_for(tile->m, tile->threads / 32, c->width, c->value_width, c->kv_type);
    return (uint32_t)trd_max(room.size, caps->shared_bytes / 3 + 1);
}

// clang-format off
#define ROW(name, needs, expects, kernel, rows, keys, warps, how_fast, groups, ...)                \
    {name, TRD_ON_CUDA | (needs), TRD_MAY_DECODE | (expects), &trd_cuda_attention_##kernel##_code, \
     .tile = {.m = (rows), .k = (keys), .threads = 32 * (warps)}, .speed = (how_fast),             \
     .prelude = &trd_cuda_schedule, .postlude = &trd_cuda_combine, .groups_per_unit = (groups),    \
     __VA_ARGS__}

#define MMA(name, needs, expects, rows, warps, speed, groups)                                      \
    ROW(name, TRD_HAS_COOPMAT | (needs), TRD_QUADS | TRD_HEADS_ALIGNED | (expects), decode, rows,  \
        TRD_STAGE_KEYS * (warps), warps, speed, groups, .shared_bytes = mma_shared,                \
        .cluster = TRD_MAX_CLUSTER)

#define BOTH_TYPES(rows, expects, ...)                                                             \
    MMA("mma-decode-" #rows "-f16", 0, TRD_QKV_F16 | (expects), rows, __VA_ARGS__),                \
    MMA("mma-decode-" #rows "-bf16", TRD_HAS_BF16_MATRICES, TRD_QKV_BF16 | (expects), rows,        \
        __VA_ARGS__)

#define PLAIN(name, expects, speed) ROW(name, 0, expects, decode_plain, 4, 64, 4, speed, 4, )

// All are bound by memory, which the tiled rows' speeds leave out, so these speeds only put the rows
// in order. On an H100, one large group on a unit ends a short call soonest. But with more groups
// than units, two small ones hide each other's start, and leave a shorter tail.
static const trd_variant rows[] = {
    //         rows expects        warps speed groups
    BOTH_TYPES(8,   TRD_FEW_HEADS, 8,    370,  1),
    BOTH_TYPES(16,  0,             4,    680,  2),
    PLAIN("decode-4",       TRD_QUADS, 30),
    PLAIN("decode-strided", 0,         12),
};
// clang-format on

const trd_variant_table trd_cuda_decode_table = {rows, TRD_COUNT(rows)};
