// Checking a call of attention, and describing it as a job.
#include "ops/attend.h"

#include <math.h>

#include "core/fp8.h"
#include "ops/views.h"

// With fewer keys, another pass costs more than splitting saves (H100).
enum { KEYS_TO_SPLIT = 192 };

const char *const trd_attend_properties[] = {
    "it needs heads of whole, aligned runs of 8 entries, and tokens and pages under 4 GiB apart",
    "it needs f16 for q, and f16 or FP8 for k and v",
    "it needs bf16 for q, and bf16 or FP8 for k and v",
    "it needs widths of at most 128",
    "it needs widths of at most 64",
    "it is tiled, and the method is not",
    "it is for a few queries, and the method is tiled",
    [9] = "it needs f16, or values wider than 32",
    "it needs a scale above 0, and no mask, slopes, sparse pattern or softcap",
    "it needs an aligned out, up to 64 heads a KV head, and no FP8, split or windowed pages",
    [15] = "it needs at most 128 KV heads in all the sequences together",
};

static trd_status check_options(const trd_attend *call, const trd_door *door)
{
    TRD_TRY(trd_door_choice(door, "method", (int)call->method, TRD_METHOD_SPLIT));
    if (isinf(call->scale))
        return TRD_REFUSE(door, "scale is %g, and must be finite", call->scale);
    if (call->softcap != 0 && (!isnormal(call->softcap) || call->softcap < 0))
        return TRD_REFUSE(door, "softcap is %g, and must be finite and above 0, or 0 for none",
                          call->softcap);
    if (call->window < 0)
        return TRD_REFUSE(door, "window is %" PRId64 ", and must be above 0, or 0 for none",
                          call->window);
    return TRD_OK;
}

trd_status trd_attend_check(const trd_attend *call, trd_door *door)
{
    TRD_TRY(check_options(call, door));
    const trd_tensor *q = call->q;
    int64_t heads = q->shape[q->rank - 2], width = q->shape[q->rank - 1];
    if (call->width != width || width == 0 || call->value_width == 0)
        return TRD_REFUSE(door,
                          "queries are %" PRId64 " wide, keys %" PRId64 " and values %" PRId64
                          ": the first two must be the same, and none 0",
                          width, call->width, call->value_width);
    if (call->kv_heads == 0 || heads % call->kv_heads)
        return TRD_REFUSE(door, "%" PRId64 " query heads is not a multiple of %" PRId64 " KV heads",
                          heads, call->kv_heads);
    if (trd_max(width, call->value_width) > TRD_MAX_HEAD_WIDTH)
        return TRD_FAIL(door->error, TRD_UNSUPPORTED,
                        "keys are %" PRId64 " wide and values %" PRId64 ", and the limit is %d",
                        width, call->value_width, TRD_MAX_HEAD_WIDTH);

    int64_t shape[TRD_MAX_RANK];
    memcpy(shape, q->shape, sizeof shape);
    shape[q->rank - 1] = call->value_width;
    TRD_TRY(trd_door_shaped(door, "out", call->out, q->rank, shape, TRD_WRITES | TRD_DENSE_ROWS));
    TRD_TRY(trd_door_shaped(door, "lse", call->lse, q->rank - 1, shape,
                            TRD_WRITES | TRD_OPTIONAL | TRD_ONLY_F32));
    return trd_door_vector(door, "alibi_slopes", call->alibi_slopes, heads,
                           TRD_OPTIONAL | TRD_ONLY_F32);
}

// A box can leave out the junk at one of its ends, and a page under a window may have it at both.
static bool in_boxes(const trd_attend *call)
{
    uint32_t layout = call->constants.layout_kind;
    return call->k->type == call->q->type && trd_type_size(call->q->type) == 2 &&
           trd_aligned_to_16_bytes(call->out) &&
           call->params.call.batch.heads_per_kv - 1 < TRD_BOX_ROWS &&
           (layout == TRD_LAYOUT_DENSE || (layout == TRD_LAYOUT_PAGED && !call->window));
}

static uint32_t option_properties(const trd_attend *call)
{
    const trd_attention_constants *c = &call->constants;
    bool only_scaled = call->params.call.scale > 0 && !c->mask_type && !c->sparse && !c->capped &&
                       !call->alibi_slopes->type;
    return (only_scaled ? TRD_ONLY_SCALED : 0) | (in_boxes(call) ? TRD_IN_BOXES : 0) |
           (c->q_type == TRD_F16 || call->value_width > 32 ? TRD_ROUNDS_ONCE : 0);
}

static uint32_t kernel_properties(const trd_attend *call)
{
    uint32_t found = TRD_QUADS | TRD_HEADS_ALIGNED;
    const trd_tensor *tensors[] = {call->q, call->k, call->v, call->out};
    for (size_t i = 0; i < TRD_COUNT(tensors); i++) {
        if (!trd_aligned_to(tensors[i], 4))
            found &= ~TRD_QUADS;
        if (!trd_aligned_to(tensors[i], 8) && tensors[i] != call->out)
            found &= ~TRD_HEADS_ALIGNED;
    }
    const trd_attention_params *p = &call->params.call;
    uint64_t pages = call->constants.layout_kind ? p->k.outer_stride | p->v.outer_stride : 0;
    uint64_t columns = p->k.column_stride | p->v.column_stride;
    if ((pages | columns | p->k.token_stride | p->v.token_stride) > TRD_NEAR_BYTES)
        found &= ~TRD_HEADS_ALIGNED;
    trd_type type =
        call->k->type == call->q->type || trd_is_fp8(call->k->type) ? call->q->type : TRD_NONE;
    int64_t width = trd_max(call->width, call->value_width);
    return found | (type == TRD_F16 ? TRD_QKV_F16 : 0) | (type == TRD_BF16 ? TRD_QKV_BF16 : 0) |
           (width <= 128 ? TRD_UP_TO_128 : 0) | (width <= 64 ? TRD_UP_TO_64 : 0);
}

static uint32_t method_properties(const trd_attend *call)
{
    const trd_batch *batch = &call->params.call.batch;
    switch (batch->partitions ? TRD_METHOD_SPLIT : call->method) {
    case TRD_METHOD_TILED: return TRD_MAY_TILE;
    case TRD_METHOD_ONE_PASS: return TRD_MAY_DECODE;
    case TRD_METHOD_SPLIT: return TRD_MAY_DECODE | TRD_MAY_SPLIT | TRD_MUST_SPLIT;
    default:
        return TRD_MAY_TILE | TRD_MAY_DECODE |
               (call->may_split && batch->keys > KEYS_TO_SPLIT ? TRD_MAY_SPLIT : 0);
    }
}

trd_queries trd_queries_of(const trd_tensor *tensor, int32_t sequence, int32_t token, int32_t head)
{
    uint64_t strides[3];
    int32_t axes[] = {sequence, token, head};
    for (size_t i = 0; i < TRD_COUNT(axes); i++)
        strides[i] =
            axes[i] < 0 || tensor->shape[axes[i]] <= 1 ? 0 : trd_byte_stride(tensor, axes[i]);
    return (trd_queries){trd_address(tensor), strides[0], strides[1], strides[2]};
}

// A batch whose `q` has rank 3 has one query in each sequence.
static trd_queries like_q(const trd_attend *call, const trd_tensor *tensor)
{
    int32_t head = call->q->rank - 2;
    return trd_queries_of(tensor, call->batched ? 0 : -1,
                          call->batched && head == 1 ? -1 : head - 1, head);
}

void trd_attend_describe(trd_attend *call, trd_job *job)
{
    trd_attention_constants *c = &call->constants;
    c->q_type = call->q->type;
    c->kv_type = call->k->type;
    c->out_type = call->out->type;
    c->width = (uint32_t)call->width;
    c->value_width = (uint32_t)call->value_width;
    c->capped = call->softcap != 0;
    c->with_lse = call->lse->type != TRD_NONE;

    trd_attention_params *p = &call->params.call;
    p->q = like_q(call, call->q);
    p->result = like_q(call, call->out);
    p->lse = like_q(call, call->lse);
    p->slopes = trd_address(call->alibi_slopes);
    p->scale = (float)((isnan(call->scale) ? 1 / sqrt(c->width) : call->scale) * call->k_scale);
    p->softcap = call->softcap;

    trd_batch *batch = &p->batch;
    batch->kv_heads = (uint32_t)call->kv_heads;
    batch->heads_per_kv = (uint32_t)(call->q->shape[call->q->rank - 2] / call->kv_heads);
    batch->window = (uint32_t)trd_min(call->window, INT32_MAX);
    c->ragged = batch->q_starts || batch->kv_lengths;
    batch->causal = batch->causal || batch->window;

    // The lengths are on the device, so the choice goes by the average of packed sequences.
    int64_t packed = trd_max(batch->sequences, 1);
    job->properties = kernel_properties(call) | option_properties(call) | method_properties(call);
    job->repeats = (int64_t)batch->sequences * batch->kv_heads;
    job->properties |= job->repeats <= 128 ? TRD_FEW_HEADS : 0;
    job->m =
        trd_ceil_div((int64_t)batch->queries * batch->heads_per_kv, batch->q_starts ? packed : 1);
    job->n = c->width + c->value_width;
    job->k = trd_ceil_div(batch->keys, batch->kv_starts ? packed : 1);
    job->divisible = job->properties & TRD_MAY_SPLIT;
    TRD_SET_ARGUMENTS(job->arguments, *c, call->params);
}
