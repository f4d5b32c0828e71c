// RoPE, and the job that it shares with its fusion.
#include "ops/rope.h"

#include <math.h>

#include "common/sized.h"
#include "kernels/tables.h"
#include "ops/views.h"

int64_t trd_rope_rotated(const trd_rope_desc *desc)
{
    return desc->rotated ? desc->rotated : desc->x.shape[2];
}

static trd_status check_tables(const trd_rope_desc *desc, trd_door *door)
{
    TRD_TRY(trd_door_tensor(door, "cos", &desc->cos, 2, TRD_DENSE_ROWS));
    int64_t shape[] = {trd_max(desc->cos.shape[0], 1), trd_rope_rotated(desc) / 2};
    TRD_TRY(trd_door_shaped(door, "sin", &desc->sin, 2, shape, TRD_DENSE_ROWS));
    if (desc->cos.shape[0] != shape[0] || desc->cos.shape[1] != shape[1])
        return TRD_REFUSE(door, "cos is %s, and must be %s", TRD_SHAPE(&desc->cos),
                          TRD_SHAPE(&desc->sin));
    if (desc->cos.type != TRD_F32 || desc->sin.type != TRD_F32)
        return TRD_REFUSE(door, "cos is %s and sin is %s, and both must be f32",
                          trd_type_name(desc->cos.type), trd_type_name(desc->sin.type));
    if (trd_stride(&desc->cos, 0) != trd_stride(&desc->sin, 0))
        return TRD_REFUSE(door, "cos and sin have different strides, %" PRId64 " and %" PRId64,
                          desc->cos.strides[0], desc->sin.strides[0]);
    return TRD_OK;
}

trd_status trd_door_rope(const trd_rope_desc *desc, trd_door *door)
{
    TRD_TRY(trd_door_choice(door, "pairs", (int)desc->pairs, TRD_ROPE_NEIGHBOURS));
    TRD_TRY(trd_door_tensor(door, "x", &desc->x, 3, TRD_IN_PLACE));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, 3, desc->x.shape, TRD_WRITES));
    TRD_TRY(trd_door_vector(door, "positions", &desc->positions, desc->x.shape[0],
                            TRD_INTEGERS | TRD_OPTIONAL));
    int64_t rotated = trd_rope_rotated(desc);
    if (rotated < 0 || rotated > desc->x.shape[2] || rotated % 2)
        return TRD_REFUSE(door,
                          "%" PRId64 " entries are to be rotated, which must be an even number and"
                          " at most the width, %" PRId64,
                          rotated, desc->x.shape[2]);
    if (desc->cos.type != TRD_NONE || desc->sin.type != TRD_NONE)
        return check_tables(desc, door);
    if (!isfinite(desc->base) || desc->base < 1)
        return TRD_REFUSE(door, "base is %g, and must be finite and at least 1", desc->base);
    if (!(desc->frequency_scale > 0 && desc->frequency_scale <= 1024))
        return TRD_REFUSE(door, "frequency_scale is %g, and must be above 0 and at most 1024",
                          desc->frequency_scale);
    return TRD_OK;
}

// Clears `quads` unless the side has that property.
static trd_rope_side side_of(const trd_tensor *x, const trd_tensor *out, const trd_tensor *weight,
                             bool *quads)
{
    *quads = *quads && trd_aligned_to(x, 4) && trd_aligned_to(out, 4) && trd_aligned_to(weight, 4);
    return (trd_rope_side){trd_heads_of(x), trd_heads_of(out), trd_byte_stride(x, 2),
                           trd_byte_stride(out, 2), trd_address(weight)};
}

static void set_frequencies(const trd_rope_desc *desc, trd_rope_params *params)
{
    const long double turn = 6.283185307179586476925286766559L;
    long double ratio = powl(desc->base, -2.0L / (long double)trd_max(params->rotated, 2));
    params->first_frequency = (uint64_t)ldexpl(desc->frequency_scale / turn, TRD_FREQUENCY_BITS);
    params->ratio = ratio < 1 ? (uint64_t)ldexpl(ratio, 64) : UINT64_MAX;
}

static uint32_t angles_from(const trd_qk_norm_rope_desc *desc)
{
    if (desc->rope.cos.type != TRD_NONE)
        return TRD_ANGLES_TABLES;
    return desc->frequencies.type != TRD_NONE ? TRD_ANGLES_LISTED : TRD_ANGLES_FORMULA;
}

void trd_rope_job(const trd_qk_norm_rope_desc *desc, const trd_rope_cache *cache, trd_job *job)
{
    const trd_rope_desc *rope = &desc->rope;
    trd_rope_constants constants = {
        .neighbours = rope->pairs == TRD_ROPE_NEIGHBOURS,
        .x_type = rope->x.type,
        .out_type = rope->out.type,
        .weight_type = desc->q_weight.type,
        .angles_from = angles_from(desc),
        .cache_type = desc->k_cache.type,
    };
    trd_rope_params params = {
        .cache = *cache,
        .positions = trd_address(&rope->positions),
        .frequencies = trd_address(&desc->frequencies),
        .cos_table = trd_address(&rope->cos),
        .sin_table = trd_address(&rope->sin),
        .table_stride = trd_byte_stride(&rope->cos, 0),
        .table_rows = (uint32_t)rope->cos.shape[0],
        .tokens = (uint32_t)rope->x.shape[0],
        .q_heads = (uint32_t)rope->x.shape[1],
        .heads = (uint32_t)(rope->x.shape[1] + desc->k.shape[1]),
        .width = (uint32_t)rope->x.shape[2],
        .rotated = (uint32_t)trd_rope_rotated(rope),
        .epsilon = desc->epsilon,
        .magnitude = desc->magnitude,
    };
    bool quads = params.rotated % 8 == 0 && trd_aligned_to(&desc->v, 4) &&
                 trd_aligned_to(&desc->k_cache, 4) && trd_aligned_to(&desc->v_cache, 4);
    params.sides[0] = side_of(&rope->x, &rope->out, &desc->q_weight, &quads);
    params.sides[1] = side_of(&desc->k, &desc->k_out, &desc->k_weight, &quads);
    if (constants.angles_from == TRD_ANGLES_FORMULA)
        set_frequencies(rope, &params);

    bool whole = params.rotated == params.width && params.width <= 256;
    job->properties = (quads ? TRD_QUADS : 0) | (whole ? TRD_ROPE_WHOLE : 0) |
                      (params.width <= 128 ? TRD_ROPE_NARROW : 0);
    job->m = params.width ? params.tokens : 0;
    job->n = params.heads;
    job->k = params.width;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_rope_desc *desc = descriptor;
    TRD_TRY(trd_door_rope(desc, door));
    trd_rope_job(&(trd_qk_norm_rope_desc){.rope = *desc, .magnitude = 1}, &(trd_rope_cache){0},
                 job);
    return TRD_OK;
}

const char *const trd_rope_properties[] = {
    ("it needs queries, keys and values side by side, in narrow heads that turn whole, and keys "
     "that go only to a cache with no gaps in a page"),
    "it needs heads that turn whole, and are at most 256 wide",
    "it needs heads that are at most 128 wide",
};

const trd_operator trd_rope_operator = {
    .kind = TRD_OP_ROPE,
    .name = "rope",
    .defaults = &(const trd_rope_desc)TRD_ROPE_DEFAULTS,
    .size = sizeof(trd_rope_desc),
    .first_size = TRD_SIZE_THROUGH(trd_rope_desc, pairs),
    .tables = trd_rope_tables,
    .properties = trd_rope_properties,
    .describe = describe,
};
