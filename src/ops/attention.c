// Attention over a batch, or over packed sequences.
#include <math.h>

#include "common/sized.h"
#include "kernels/tables.h"
#include "ops/attend.h"
#include "ops/views.h"

enum { MASK_RANK = 4 };

static trd_status check_heads(const trd_attention_desc *desc, trd_door *door)
{
    const trd_tensor *q = &desc->q, *k = &desc->k, *v = &desc->v;
    TRD_TRY(trd_door_tensor(door, "q", q, TRD_ANY_RANK, TRD_DENSE_ROWS));
    if (q->rank != 3 && q->rank != 4)
        return TRD_REFUSE(door, "q is %s, and must have rank 3 (packed) or 4 (a batch)",
                          TRD_SHAPE(q));
    TRD_TRY(trd_door_tensor(door, "k", k, q->rank, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_tensor(door, "v", v, q->rank, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_same_type(door, "v", v, "k", k));
    if (memcmp(k->shape, v->shape, (size_t)(k->rank - 1) * sizeof *k->shape) != 0)
        return TRD_REFUSE(door, "k is %s and v is %s, and only their widths may differ",
                          TRD_SHAPE(k), TRD_SHAPE(v));
    if (q->rank == 4 && k->shape[0] != q->shape[0])
        return TRD_REFUSE(door, "q is %s and k is %s, and they must have as many sequences",
                          TRD_SHAPE(q), TRD_SHAPE(k));
    return TRD_OK;
}

static trd_status read_sequences(const trd_attention_desc *desc, trd_door *door, trd_batch *batch)
{
    const trd_tensor *q = &desc->q, *q_starts = &desc->q_starts, *kv_starts = &desc->kv_starts;
    if (q_starts->type && q->rank == 4)
        return TRD_REFUSE(door, "q_starts is for packed sequences, and q, %s, is a batch",
                          TRD_SHAPE(q));
    if (kv_starts->type && !q_starts->type)
        return TRD_REFUSE(door, "kv_starts is given without q_starts");
    TRD_TRY(trd_door_starts(door, "q_starts", q_starts, TRD_OPTIONAL));
    int64_t sequences = q->rank == 4 ? q->shape[0] : q_starts->type ? q_starts->shape[0] - 1 : 1;
    unsigned use = TRD_INTEGERS | TRD_OPTIONAL;
    TRD_TRY(trd_door_vector(door, "kv_starts", kv_starts, sequences + 1, use));
    TRD_TRY(trd_door_vector(door, "kv_lengths", &desc->kv_lengths, sequences, use));
    TRD_TRY(trd_door_choice(door, "alignment", (int)desc->alignment, TRD_ALIGN_STARTS));
    *batch = (trd_batch){
        .q_starts = trd_address(q_starts),
        .kv_starts = trd_address(kv_starts->type ? kv_starts : q_starts),
        .kv_lengths = trd_address(&desc->kv_lengths),
        .sequences = (uint32_t)sequences,
        .queries = (uint32_t)q->shape[q->rank - 3],
        .keys = (uint32_t)desc->k.shape[q->rank - 3],
        .causal = desc->causal,
        .aligns_ends = desc->alignment == TRD_ALIGN_ENDS,
    };
    return TRD_OK;
}

// The lengths of packed sequences are not known here, so for those any axis will do that is not
// empty.
static trd_status check_mask(const trd_attention_desc *desc, trd_door *door, const trd_batch *batch)
{
    const trd_tensor *mask = &desc->mask;
    TRD_TRY(trd_door_tensor(door, "mask", mask, TRD_ANY_RANK, TRD_OR_BOOL));
    int64_t whole[] = {batch->sequences, desc->q.shape[desc->q.rank - 2], batch->queries,
                       batch->keys};
    bool fits = mask->rank <= MASK_RANK;
    for (int32_t axis = 0; fits && axis < mask->rank; axis++) {
        int32_t place = MASK_RANK - mask->rank + axis;
        int64_t size = mask->shape[axis];
        fits = size == 1 || size == whole[place] || (batch->q_starts && place >= 2 && size > 0);
    }
    if (!fits)
        return TRD_REFUSE(door, "mask is %s, and must broadcast to %s", TRD_SHAPE(mask),
                          trd_shape_string(MASK_RANK, whole).text);
    return TRD_OK;
}

static void describe_mask(const trd_tensor *mask, trd_attend *call)
{
    int32_t keys = mask->rank - 1;
    trd_attention_params *p = &call->params.call;
    p->mask = (trd_mask){
        .rows = trd_queries_of(mask, keys - 3, keys - 1, keys - 2),
        .step = trd_byte_stride(mask, keys),
        .queries = keys > 0 ? (uint32_t)mask->shape[keys - 1] : 1,
        .keys = (uint32_t)mask->shape[keys],
    };
    trd_tensor quads = *mask;
    quads.shape[keys] = mask->shape[keys] / 4 * 4;
    p->mask_quads = trd_aligned_to(&quads, 4);
    call->constants.mask_type = mask->type;
}

static trd_cache cache_of(const trd_tensor *tensor)
{
    trd_queries view = trd_queries_of(tensor, tensor->rank - 4, tensor->rank - 3, tensor->rank - 2);
    return (trd_cache){view.address, view.sequence_stride, view.token_stride, view.head_stride, 0};
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_attention_desc *desc = descriptor;
    TRD_TRY(check_heads(desc, door));
    int32_t last = desc->q.rank - 1;
    trd_attend call = {
        .q = &desc->q,
        .k = &desc->k,
        .v = &desc->v,
        .out = &desc->out,
        .lse = &desc->lse,
        .alibi_slopes = &desc->alibi_slopes,
        .batched = desc->q.rank == 4,
        .kv_heads = desc->k.shape[last - 1],
        .width = desc->k.shape[last],
        .value_width = desc->v.shape[last],
        .window = desc->window,
        .scale = desc->scale,
        .softcap = desc->softcap,
        .k_scale = 1,
        .method = desc->method,
        .may_split = !desc->q_starts.type || desc->kv_starts.type,
        .params.call = {.k = cache_of(&desc->k), .v = cache_of(&desc->v), .v_scale = 1},
    };
    TRD_TRY(trd_attend_check(&call, door));
    TRD_TRY(read_sequences(desc, door, &call.params.call.batch));
    if (desc->mask.type != TRD_NONE) {
        TRD_TRY(check_mask(desc, door, &call.params.call.batch));
        describe_mask(&desc->mask, &call);
    }
    trd_attend_describe(&call, job);
    return TRD_OK;
}

const trd_operator trd_attention_operator = {
    .kind = TRD_OP_ATTENTION,
    .name = "attention",
    .defaults = &(const trd_attention_desc){.scale = NAN},
    .size = sizeof(trd_attention_desc),
    .first_size = TRD_SIZE_THROUGH(trd_attention_desc, causal),
    .tables = trd_attention_tables,
    .properties = trd_attend_properties,
    .describe = describe,
    .lower = trd_attend_lower,
};
