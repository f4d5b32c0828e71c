// How a warp of decode.cu finds its work. The sequences' lengths are kept apart from the rest, so
// that it can guess them while earlier kernels still run.
#pragma once

#include "kernels/attention/cuda/decode_shape.cuh"
#include "kernels/attention/cuda/shares.cuh"

struct Finder {
    trd_batch batch; // without kv_lengths
    uint64_t lengths;
    uint32_t group, index; // of the lane's sequence
    trd_sequence sequence;
    trd_share share;

    // A short call cannot afford a pass to schedule it. So where a warp has a lane for each
    // sequence, every warp works out what schedule.cu would, and keeps the part that is its own.
    static INLINE bool schedules(const trd_batch &batch)
    {
        return ragged && batch.duties & TRD_SCHEDULES;
    }

    static INLINE bool in_cluster(const trd_batch &batch)
    {
        return has_sm90 && batch.duties & TRD_COMBINES;
    }

    // Whether nothing but lengths and pages is read before the keys.
    static INLINE bool can_guess(const trd_batch &batch, uint64_t slopes)
    {
        return has_sm90 && !batch.q_starts && (!batch.schedule || schedules(batch)) &&
               mask_type == TRD_NONE && !sparse && !slopes;
    }

    INLINE Finder(const trd_batch &whole)
        : batch(whole), lengths(whole.kv_lengths), group(blockIdx.x)
    {
        batch.kv_lengths = 0;
        if (in_cluster(batch)) { // then it is a tile's parts that are neighbours, and not its heads
            uint32_t cluster = group / batch.parts, part = batch.parts - 1 - group % batch.parts;
            group = (cluster / batch.kv_heads * batch.parts + part) * batch.kv_heads +
                    cluster % batch.kv_heads;
        }
        index = min(lane(), batch.sequences - 1);
        if (!schedules(batch)) {
            index = sequence_of_slot(batch, trd_slot_of(batch, group));
            share = trd_share_at(batch, index);
        }
        sequence = trd_sequence_at(batch, index);
    }

    INLINE int32_t load_length() const
    {
        return lengths ? load_fresh(lengths, index) : INT32_MAX;
    }

    INLINE trd_work find(int32_t length)
    {
        trd_sequence s = sequence;
        s.keys = trd_up_to(length, s.keys);
        uint32_t own = index;
        trd_share own_share = share;
        if (schedules(batch)) {
            uint32_t tiles = lane() < batch.sequences ? trd_tiles_of(batch, s.queries) : 0;
            uint32_t steps = __reduce_add_sync(ALL_LANES, tiles * trd_steps_in(batch, s));
            uint32_t parts = trd_parts_for(batch, s, trd_part_steps(batch, steps));
            uint64_t slots = slots_for(tiles, parts);
            share = share_of(running_sum(slots) - slots, parts);
            bool reached =
                lane() < batch.sequences && share.first_slot <= trd_slot_of(batch, group);
            own = WARP - 1 - __clz(__ballot_sync(ALL_LANES, reached));
            auto take = [&](uint32_t value) { return __shfl_sync(ALL_LANES, value, own); };
            s = {take(s.first_query), take(s.queries), take(s.first_key), take(s.keys)};
            own_share = {take(share.first_slot), take(share.first_partial), take(share.parts)};
        }
        return trd_work_in(batch, trd_slot_of(batch, group), group % batch.kv_heads, own, s,
                           own_share);
    }

    // The pass that combines needs the schedule.
    INLINE void store_schedule() const
    {
        if (schedules(batch) && blockIdx.x == 0 && threadIdx.x < batch.sequences)
            store_share(batch, index, share);
    }
};
