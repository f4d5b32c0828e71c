// work.h for the kernels whose parameter block is stored.
#define trd_int_at(address, index, otherwise)                                                      \
    load_optional_int(address, index, otherwise, uint64_t(stored))
#include "kernels/attention/work.h"

// A short call spends much of its time finding its work, so the compiler is told what is absent.
trd_batch known_batch()
{
    trd_batch batch = p.batch;
    if (ragged == 0)
        batch.q_starts = batch.kv_starts = batch.kv_lengths = batch.schedule = 0;
    return batch;
}
