// Lowering attention: how the keys are split among groups, and the passes that schedule the parts,
// attend to them and combine them. kernels/attention/work.h has the kernels' side of this.
#include "ops/attend.h"

// A group takes this many keys in 10 us, so parts of no more gain little from another pass (H100).
enum { BRIEF_KEYS = 1024 };

_Static_assert(offsetof(trd_counted_params, counters) == TRD_COUNTERS_AT, "they have moved");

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
        trd_max(wanted_groups / batch->kv_heads, properties & TRD_MUST_SPLIT ? 4 * tiles : 0);
    int64_t parts = trd_ceil_div(keys_seen(batch), least_keys);
    bool uneven = batch->sequences > 1 && (batch->q_starts || batch->kv_lengths);
    bool scheduled = false;
    if (batch->partitions) {
        parts = trd_ceil_div(trd_max(batch->keys, 1), TRD_PARTITION_KEYS);
        room = tiles * parts;
    } else if (!(properties & TRD_MAY_SPLIT) || room < 2 || tiles == 0) {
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
