// Attention over packed sequences.
#include <math.h>

#include "common/sized.h"
#include "kernels/attention/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

static const char *const properties[] = {
    "it needs heads of whole, aligned 16 bytes, and tokens less than 8 MiB apart",
    "it needs f16 for q, k and v",
    "it needs bf16 for q, k and v",
    "it needs out to have the type of q",
    "it needs widths of at most 128",
};

static trd_status check_heads(const trd_attention_desc *desc, trd_door *door)
{
    const trd_tensor *q = &desc->q, *k = &desc->k, *v = &desc->v;
    TRD_TRY(trd_door_tensor(door, "q", q, 3, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_tensor(door, "k", k, 3, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_tensor(door, "v", v, 3, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_same_type(door, "k", k, "q", q));
    TRD_TRY(trd_door_same_type(door, "v", v, "q", q));
    if (k->shape[2] != q->shape[2] || q->shape[2] == 0)
        return TRD_REFUSE(door, "q is %s and k is %s, and they must have one width of at least 1",
                          TRD_SHAPE(q), TRD_SHAPE(k));
    if (v->shape[0] != k->shape[0] || v->shape[1] != k->shape[1])
        return TRD_REFUSE(door, "k is %s and v is %s, and only their widths may differ",
                          TRD_SHAPE(k), TRD_SHAPE(v));
    if (k->shape[1] == 0 || q->shape[1] % k->shape[1])
        return TRD_REFUSE(door, "%" PRId64 " query heads is not a multiple of %" PRId64 " KV heads",
                          q->shape[1], k->shape[1]);
    if (trd_max(q->shape[2], v->shape[2]) > TRD_MAX_HEAD_WIDTH)
        return TRD_FAIL(door->error, TRD_UNSUPPORTED,
                        "keys are %" PRId64 " wide and values %" PRId64 ", and the limit is %d",
                        k->shape[2], v->shape[2], TRD_MAX_HEAD_WIDTH);
    return trd_door_shaped(door, "out", &desc->out, 3,
                           (int64_t[]){q->shape[0], q->shape[1], v->shape[2]},
                           TRD_WRITES | TRD_DENSE_ROWS);
}

static trd_status check_sequences(const trd_attention_desc *desc, trd_door *door)
{
    TRD_TRY(trd_door_starts(door, "q_starts", &desc->q_starts, TRD_OPTIONAL));
    bool packed = desc->q_starts.type != TRD_NONE;
    if (desc->kv_starts.type == TRD_NONE)
        return TRD_OK;
    if (!packed)
        return TRD_REFUSE(door, "kv_starts is given without q_starts");
    return trd_door_vector(door, "kv_starts", &desc->kv_starts, desc->q_starts.shape[0],
                           TRD_INTEGERS);
}

static uint32_t properties_of(const trd_attention_desc *desc)
{
    uint32_t found = TRD_QUADS | TRD_HEADS_ALIGNED;
    const trd_tensor *tensors[] = {&desc->q, &desc->k, &desc->v, &desc->out};
    for (size_t i = 0; i < TRD_COUNT(tensors); i++) {
        if (!trd_aligned_to(tensors[i], 4))
            found &= ~TRD_QUADS;
        if (!trd_aligned_to_16_bytes(tensors[i]) || trd_byte_stride(tensors[i], 0) >= 8 << 20)
            found &= ~TRD_HEADS_ALIGNED;
    }
    return found | (desc->q.type == TRD_F16 ? TRD_QKV_F16 : 0) |
           (desc->q.type == TRD_BF16 ? TRD_QKV_BF16 : 0) |
           (desc->out.type == desc->q.type ? TRD_SAME_OUT : 0) |
           (trd_max(desc->q.shape[2], desc->v.shape[2]) <= 128 ? TRD_UP_TO_128 : 0);
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_attention_desc *desc = descriptor;
    TRD_TRY(trd_door_choice(door, "alignment", (int)desc->alignment, TRD_ALIGN_STARTS));
    if (isinf(desc->scale))
        return TRD_REFUSE(door, "scale is %g, and must be finite", desc->scale);
    TRD_TRY(check_heads(desc, door));
    TRD_TRY(check_sequences(desc, door));

    const trd_tensor *q = &desc->q, *k = &desc->k, *v = &desc->v;
    const trd_tensor *kv_starts = desc->kv_starts.type ? &desc->kv_starts : &desc->q_starts;
    trd_attention_constants constants = {q->type, desc->out.type, (uint32_t)q->shape[2],
                                         (uint32_t)v->shape[2]};
    trd_attention_params params = {
        .q = trd_heads_of(q),
        .k = trd_heads_of(k),
        .v = trd_heads_of(v),
        .result = trd_heads_of(&desc->out),
        .q_starts = trd_address(&desc->q_starts),
        .kv_starts = trd_address(kv_starts),
        .queries = (uint32_t)q->shape[0],
        .keys = (uint32_t)k->shape[0],
        .sequences = desc->q_starts.type ? (uint32_t)desc->q_starts.shape[0] - 1 : 1,
        .heads = (uint32_t)q->shape[1],
        .heads_per_kv = (uint32_t)(q->shape[1] / k->shape[1]),
        .causal = desc->causal ? TRD_CAUSAL_END + desc->alignment : TRD_CAUSAL_NONE,
        .scale = isnan(desc->scale) ? (float)(1 / sqrt((double)q->shape[2])) : desc->scale,
    };
    // The lengths are on the device, so the choice goes by the average sequence.
    job->properties = properties_of(desc);
    job->repeats = constants.value_width ? (int64_t)params.sequences * params.heads : 0;
    job->m = trd_ceil_div(params.queries, trd_max(params.sequences, 1));
    job->n = 1;
    job->k = trd_ceil_div(params.keys, trd_max(params.sequences, 1));
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

// A group for each head and slot, as params.h lays out.
static void lower(const trd_job *job, const trd_caps *caps, uint64_t scratch, trd_passes *passes)
{
    (void)caps;
    (void)scratch;
    trd_attention_constants constants;
    trd_attention_params params;
    memcpy(&constants, job->arguments.constants, sizeof constants);
    memcpy(&params, job->arguments.params, sizeof params);

    trd_pass *pass = &passes->items[0];
    if (pass->groups == 0)
        return;
    params.slots = (params.queries - 1) / pass->tile.m + params.sequences;
    pass->groups = (int64_t)params.slots * params.heads;
    pass->work = (double)params.queries * params.heads * params.keys * // as if one sequence
                 (constants.width + constants.value_width);
    TRD_SET_ARGUMENTS(pass->arguments, constants, params);
}

const trd_operator trd_attention_operator = {
    .kind = TRD_OP_ATTENTION,
    .name = "attention",
    .defaults = &(const trd_attention_desc){.scale = NAN},
    .size = sizeof(trd_attention_desc),
    .first_size = TRD_SIZE_THROUGH(trd_attention_desc, causal),
    .tables = trd_attention_tables,
    .properties = properties,
    .describe = describe,
    .lower = lower,
};
