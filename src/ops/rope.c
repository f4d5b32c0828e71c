// RoPE, alone or on queries and keys together after an RMSNorm of each head.
#include <math.h>

#include "common/sized.h"
#include "kernels/rope/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"
#include "treadle/experimental.h"

#define ROPE_DEFAULTS                                                                              \
    {                                                                                              \
        .base = 10000, .frequency_scale = 1, .pairs = TRD_ROPE_HALVES                              \
    }

static int64_t rotated_of(const trd_rope_desc *desc)
{
    return desc->rotated ? desc->rotated : desc->x.shape[2];
}

static trd_status check_tables(const trd_rope_desc *desc, trd_door *door)
{
    TRD_TRY(trd_door_tensor(door, "cos", &desc->cos, 2, TRD_DENSE_ROWS));
    int64_t shape[] = {trd_max(desc->cos.shape[0], 1), rotated_of(desc) / 2};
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

static trd_status check_rope(const trd_rope_desc *desc, trd_door *door)
{
    TRD_TRY(trd_door_choice(door, "pairs", (int)desc->pairs, TRD_ROPE_NEIGHBOURS));
    TRD_TRY(trd_door_tensor(door, "x", &desc->x, 3, TRD_IN_PLACE));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, 3, desc->x.shape, TRD_WRITES));
    TRD_TRY(trd_door_vector(door, "positions", &desc->positions, desc->x.shape[0],
                            TRD_INTEGERS | TRD_OPTIONAL));
    int64_t rotated = rotated_of(desc);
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

static trd_status check_keys(const trd_qk_norm_rope_desc *desc, trd_door *door)
{
    const trd_tensor *q = &desc->rope.x;
    TRD_TRY(trd_door_tensor(door, "k", &desc->k, 3, TRD_IN_PLACE));
    if (desc->k.shape[0] != q->shape[0] || desc->k.shape[2] != q->shape[2])
        return TRD_REFUSE(door, "k is %s and x is %s, and only their heads may differ",
                          TRD_SHAPE(&desc->k), TRD_SHAPE(q));
    TRD_TRY(trd_door_shaped(door, "k_out", &desc->k_out, 3, desc->k.shape, TRD_WRITES));
    TRD_TRY(trd_door_vector(door, "q_weight", &desc->q_weight, q->shape[2], TRD_READS));
    TRD_TRY(trd_door_vector(door, "k_weight", &desc->k_weight, q->shape[2], TRD_READS));
    TRD_TRY(trd_door_same_type(door, "k", &desc->k, "x", q));
    TRD_TRY(trd_door_same_type(door, "k_out", &desc->k_out, "out", &desc->rope.out));
    TRD_TRY(trd_door_same_type(door, "k_weight", &desc->k_weight, "q_weight", &desc->q_weight));
    return trd_door_epsilon(door, desc->epsilon);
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

// For plain RoPE, the tensors that only the fusion has are left out.
static void fill_job(const trd_qk_norm_rope_desc *desc, trd_job *job)
{
    const trd_rope_desc *rope = &desc->rope;
    trd_rope_constants constants = {
        .neighbours = rope->pairs == TRD_ROPE_NEIGHBOURS,
        .x_type = rope->x.type,
        .out_type = rope->out.type,
        .weight_type = desc->q_weight.type,
        .from_tables = rope->cos.type != TRD_NONE,
    };
    trd_rope_params params = {
        .positions = trd_address(&rope->positions),
        .cos_table = trd_address(&rope->cos),
        .sin_table = trd_address(&rope->sin),
        .table_stride = trd_byte_stride(&rope->cos, 0),
        .table_rows = (uint32_t)rope->cos.shape[0],
        .tokens = (uint32_t)rope->x.shape[0],
        .q_heads = (uint32_t)rope->x.shape[1],
        .heads = (uint32_t)(rope->x.shape[1] + desc->k.shape[1]),
        .width = (uint32_t)rope->x.shape[2],
        .rotated = (uint32_t)rotated_of(rope),
        .epsilon = desc->epsilon,
    };
    bool quads = params.rotated % 8 == 0;
    params.sides[0] = side_of(&rope->x, &rope->out, &desc->q_weight, &quads);
    params.sides[1] = side_of(&desc->k, &desc->k_out, &desc->k_weight, &quads);
    if (!constants.from_tables)
        set_frequencies(rope, &params);

    job->properties = quads ? TRD_QUADS : 0;
    job->m = params.width ? params.tokens : 0;
    job->n = params.heads;
    job->k = params.width;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
}

static trd_status describe_rope(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_rope_desc *desc = descriptor;
    TRD_TRY(check_rope(desc, door));
    fill_job(&(trd_qk_norm_rope_desc){.rope = *desc}, job);
    return TRD_OK;
}

static trd_status describe_fused(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_qk_norm_rope_desc *desc = descriptor;
    TRD_TRY(check_rope(&desc->rope, door));
    TRD_TRY(check_keys(desc, door));
    fill_job(desc, job);
    return TRD_OK;
}

const trd_operator trd_rope_operator = {
    .kind = TRD_OP_ROPE,
    .name = "rope",
    .defaults = &(const trd_rope_desc)ROPE_DEFAULTS,
    .size = sizeof(trd_rope_desc),
    .first_size = TRD_SIZE_THROUGH(trd_rope_desc, pairs),
    .tables = trd_rope_tables,
    .describe = describe_rope,
};

const trd_operator trd_qk_norm_rope_operator = {
    .kind = TRD_OP_QK_NORM_ROPE,
    .name = "qk-norm-rope",
    .defaults = &(const trd_qk_norm_rope_desc){.rope = ROPE_DEFAULTS, .epsilon = 1e-6F},
    .size = sizeof(trd_qk_norm_rope_desc),
    .first_size = sizeof(trd_qk_norm_rope_desc),
    .tables = trd_rope_tables,
    .describe = describe_fused,
};
