#include "ops/attend.h"

#include <math.h>

#include "core/fp8.h"
#include "ops/views.h"

// Properties that no variant expects, for lowering to go by.
enum { MAY_SPLIT = 1 << 8, MUST_SPLIT = 1 << 9 };

// With fewer keys, another pass costs more than splitting saves (H100).
enum { KEYS_TO_SPLIT = 192 };

// A group takes this many keys in 10 us, so parts of no more gain little from another pass (H100).
enum { BRIEF_KEYS = 1024 };

_Static_assert(offsetof(trd_counted_params, counters) == TRD_COUNTERS_AT, "they have moved");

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
    case TRD_METHOD_SPLIT: return TRD_MAY_DECODE | MAY_SPLIT | MUST_SPLIT;
    default:
        return TRD_MAY_TILE | TRD_MAY_DECODE |
               (call->may_split && batch->keys > KEYS_TO_SPLIT ? MAY_SPLIT : 0);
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
    job->divisible = job->properties & MAY_SPLIT;
    TRD_SET_ARGUMENTS(job->arguments, *c, call->params);
}

// The most tiles that the sequences can have: see trd_share_at.
static int64_t count_tiles(const trd_batch *batch)
{
    int64_t rows = (int64_t)batch->queries * batch->heads_per_kv;
    if (rows == 0 || batch->sequences == 0)
        return 0;
    return batch->q_starts ? (rows - 1) / batch->tile_rows + batch->sequences
                           : trd_ceil_div(rows, batch->tile_rows) * batch->sequences;
}

static int64_t keys_seen(const trd_batch *batch)
{
    return batch->window ? trd_min(batch->keys, batch->window) : batch->keys;
}

// Splits the keys until each of the device's units has its groups, and returns whether that takes a
// schedule. The room for partial results does not depend on whether this call does split, so a plan
// also serves smaller ones that do.
static bool divide(trd_batch *batch, uint32_t properties, int64_t wanted_groups, int64_t least_keys)
{
    int64_t tiles = count_tiles(batch);
    int64_t room =
        trd_max(wanted_groups / batch->kv_heads, properties & MUST_SPLIT ? 4 * tiles : 0);
    int64_t parts = trd_ceil_div(keys_seen(batch), least_keys);
    bool uneven = batch->sequences > 1 && (batch->q_starts || batch->kv_lengths);
    bool scheduled = false;
    if (batch->partitions) {
        parts = trd_ceil_div(trd_max(batch->keys, 1), TRD_PARTITION_KEYS);
        room = tiles * parts;
    } else if (!(properties & MAY_SPLIT) || room < 2 || tiles == 0) {
        parts = room = 0;
    } else if (uneven) {
        scheduled = parts > 1;
    } else {
        parts = trd_min(parts, room / tiles);
    }
    batch->parts = (uint32_t)trd_max(parts, 1);
    batch->partial_slots = (uint32_t)trd_min(room, UINT32_MAX);
    batch->partial_rows =
        (uint32_t)trd_min(batch->tile_rows, (int64_t)batch->queries * batch->heads_per_kv);
    return scheduled;
}

// Has a cluster take each tile and join its parts, if that beats the way that `batch` is divided.
// Uneven lengths then go unscheduled, so that is only for parts too short to hold up the rest.
static bool divide_among_clusters(trd_batch *batch, int64_t largest, bool scheduled)
{
    if (batch->parts == 1 || batch->partitions)
        return false;
    int64_t tiles = count_tiles(batch);
    int64_t even = trd_clamp(batch->partial_slots / tiles, 1, batch->parts);
    // A cluster must fit in one of the device's blocks of units, so large ones leave some idle.
    int64_t fitting = trd_max((int64_t)batch->partial_slots * 3 / 4 / tiles, 2);
    int64_t parts = trd_min(trd_min(even, fitting), largest);
    if (keys_seen(batch) > parts * BRIEF_KEYS && (scheduled || parts < even))
        return false;
    batch->parts = (uint32_t)parts;
    return true;
}

// The work of the other two passes that the one that attends can take over.
static uint32_t duties_of(const trd_pass *attend, const trd_batch *batch, bool scheduled,
                          const trd_caps *caps)
{
    const trd_variant *variant = attend->variant;
    // It needs a lane for each sequence, and has 32 bits for the sum of their steps.
    double steps = (double)count_tiles(batch) * batch->keys / batch->step_keys;
    bool schedules = (variant->self_sufficient || variant->cluster) && scheduled &&
                     batch->sequences <= caps->subgroup_size &&
                     steps * batch->sequences < INT32_MAX;

    // Work that is cut into slices for the watchdog would have a set of counters for each.
    int64_t partial_slots = trd_min(batch->partial_slots, batch->slots);
    bool combines = variant->self_sufficient && batch->parts > 1 &&
                    trd_min(batch->parts, partial_slots) <= UINT8_MAX &&
                    partial_slots / 2 * batch->kv_heads <= TRD_COUNTERS && !batch->partitions &&
                    attend->work < caps->submission_work;
    return (schedules ? TRD_SCHEDULES : 0) | (combines ? TRD_COMBINES : 0);
}

void trd_attend_lower(const trd_job *job, const trd_caps *caps, uint64_t scratch,
                      trd_passes *passes)
{
    trd_attention_constants constants;
    trd_combine_params params;
    memcpy(&constants, job->arguments.constants, sizeof constants);
    memcpy(&params, job->arguments.params, sizeof params);
    trd_pass attend = passes->items[0];
    const trd_variant *variant = attend.variant;

    trd_batch *batch = &params.call.batch;
    batch->tile_rows = attend.tile.m;
    int64_t least_keys = attend.tile.k;
    if (variant->expects & TRD_IN_BOXES) {
        batch->tile_rows -= attend.tile.m / TRD_BOX_ROWS * (TRD_BOX_ROWS % batch->heads_per_kv);
        least_keys = 2 * (int64_t)BRIEF_KEYS; // merging tiles this large takes up to 20 us (H100)
    }
    batch->step_keys = attend.tile.k;
    bool scheduled =
        divide(batch, job->properties, (int64_t)caps->units * variant->groups_per_unit, least_keys);
    int64_t largest = caps->features & TRD_HAS_SM90 ? variant->cluster : 1;
    bool clustered = variant->cluster && divide_among_clusters(batch, largest, scheduled);
    scheduled = scheduled && !clustered;
    int64_t tiles = count_tiles(batch);
    int64_t slots = scheduled ? tiles + batch->partial_slots : tiles * batch->parts;
    batch->slots = (uint32_t)slots;
    uint64_t partial_rows = (uint64_t)batch->partial_slots * batch->kv_heads * batch->partial_rows;
    uint64_t partial_bytes = partial_rows * trd_partial_size(constants.value_width);
    params.call.partials = scratch;
    batch->schedule = scheduled ? scratch + partial_bytes : 0;

    int64_t rows = (int64_t)batch->queries * batch->heads_per_kv * batch->kv_heads *
                   (batch->q_starts ? 1 : batch->sequences);
    attend.groups = slots * batch->kv_heads;
    attend.work = (double)rows * batch->keys * (double)job->n; // packed ones as if they were one
    attend.extras.cluster = clustered && batch->parts > 1 ? batch->parts : 0;
    batch->duties =
        attend.extras.cluster ? TRD_COMBINES : duties_of(&attend, batch, scheduled, caps);
    TRD_SET_ARGUMENTS(attend.arguments, constants, (trd_counted_params){.call = params.call});

    trd_pass schedule = trd_pass_of(variant->prelude, scheduled && !(batch->duties & TRD_SCHEDULES),
                                    batch->sequences);
    TRD_SET_ARGUMENTS(schedule.arguments, (trd_attention_constants){0}, *batch);

    bool partial = slots && !clustered && (batch->parts > 1 || batch->partitions);
    bool combined = partial && !(batch->duties & TRD_COMBINES);
    trd_pass combine =
        trd_pass_of(variant->postlude, combined ? trd_ceil_div(rows, variant->postlude->tile.m) : 0,
                    (double)partial_rows * constants.value_width);
    trd_attention_constants results = {.out_type = constants.out_type,
                                       .value_width = constants.value_width,
                                       .with_lse = constants.with_lse,
                                       .ragged = constants.ragged};
    TRD_SET_ARGUMENTS(combine.arguments, results, params);

    uint64_t shares = (uint64_t)batch->sequences * TRD_SHARE_INTS * sizeof(int32_t);
    *passes = (trd_passes){
        .items = {schedule, attend, combine},
        .count = 3,
        .scratch_size = partial_bytes ? partial_bytes + shares : 0,
        .uses_scratch = partial,
    };
}
