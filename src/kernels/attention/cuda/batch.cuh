// work.h for CUDA.
#pragma once

#include "kernels/cuda/memory.cuh"
// That defines what this needs.
#include "kernels/attention/work.h"

// A short call spends much of its time finding its work, so the compiler is told what is absent.
INLINE trd_batch known_batch(trd_batch batch)
{
    if (!ragged)
        batch.q_starts = batch.kv_starts = batch.kv_lengths = batch.schedule = 0;
    return batch;
}

// In the pass that attends, it knows the tile too. trd_find_work of this gives a group's work.
INLINE trd_batch attending_batch(trd_batch batch)
{
    batch.tile_rows = tile_m;
    batch.step_keys = tile_k;
    return known_batch(batch);
}

// trd_sequence_of_slot for a whole warp, which looks in 32 places at once.
INLINE uint32_t sequence_of_slot(const trd_batch &b, uint32_t slot)
{
    if (b.q_starts == 0 && b.schedule == 0)
        return trd_sequence_of_slot(b, slot);
    uint32_t index = 0;
    for (uint32_t apart = b.sequences; apart > 1;) {
        apart = ceil_div(apart, WARP);
        uint32_t mine = index + threadIdx.x % WARP * apart;
        bool begun = mine < b.sequences && trd_share_at(b, mine).first_slot <= slot;
        index += (31 - __clz(__ballot_sync(ALL_LANES, begun) | 1)) * apart;
    }
    return index;
}

// trd_find_work likewise.
INLINE trd_work find_work(const trd_batch &batch, uint32_t group)
{
    trd_batch b = attending_batch(batch);
    uint32_t slot = trd_slot_of(b, group), sequence = sequence_of_slot(b, slot);
    return trd_work_in(b, slot, group % b.kv_heads, sequence, trd_sequence_at(b, sequence),
                       trd_share_at(b, sequence));
}
