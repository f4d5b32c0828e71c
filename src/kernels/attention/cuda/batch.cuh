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
