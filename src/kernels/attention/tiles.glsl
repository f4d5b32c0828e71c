// What the attention kernels share: finding a group's queries and keys, as params.h lays out.
#include "kernels/attention/params.h"

STORED_PARAMS(trd_attention_params);
#define p stored.block

const float LOG2_E = 1.4426950408889634;

struct Work {
    uint64_t q, k, v, result; // addresses of the first query's head and the first key's
    uint queries;             // at most TILE_M; 0 for a slot that no sequence needs
    uint keys;                // as many as the last query sees
    int reach;                // query i sees the keys up to i + reach
};

uint start_of(uint64_t starts, uint sequence, uint tokens)
{
    int start = load_optional_int(starts, sequence, int(sequence * tokens), uint64_t(stored));
    return uint(clamp(start, 0, int(tokens)));
}

uint first_slot_of(uint sequence)
{
    return start_of(p.q_starts, sequence, p.queries) / TILE_M + sequence;
}

uint64_t head_address(trd_heads heads, uint token, uint head)
{
    return heads.address + heads.token_stride * token + heads.head_stride * head;
}

Work find_work()
{
    uint head = group_index() % p.heads, slot = p.slots - 1 - group_index() / p.heads;
    uint sequence = 0;
    for (uint count = p.sequences; count > 1; count -= count / 2)
        if (first_slot_of(sequence + count / 2) <= slot)
            sequence += count / 2;

    uint q_start = start_of(p.q_starts, sequence, p.queries);
    uint k_start = start_of(p.kv_starts, sequence, p.keys);
    uint queries = max(start_of(p.q_starts, sequence + 1, p.queries), q_start) - q_start;
    uint keys = max(start_of(p.kv_starts, sequence + 1, p.keys), k_start) - k_start;
    uint tile = slot - first_slot_of(sequence); // wraps round for a slot before the first sequence

    Work work;
    work.queries = tile < ceil_div(queries, TILE_M) ? min(queries - tile * TILE_M, TILE_M) : 0;
    int first = int(tile * TILE_M);
    work.reach = p.causal == TRD_CAUSAL_NONE    ? int(keys)
                 : p.causal == TRD_CAUSAL_START ? first
                                                : first + int(keys) - int(queries);
    work.keys = uint(clamp(int64_t(work.reach) + work.queries, 0l, int64_t(keys)));
    work.q = head_address(p.q, q_start + first, head);
    work.result = head_address(p.result, q_start + first, head);
    work.k = head_address(p.k, k_start, head / p.heads_per_kv);
    work.v = head_address(p.v, k_start, head / p.heads_per_kv);
    return work;
}

bool sees(uint keys, int reach, uint query, uint key)
{
    return key < keys && int(key - query) <= reach;
}

// Whether some query does not see all of the TILE_N keys from `first` on.
bool needs_mask(Work work, uint first)
{
    return !sees(work.keys, work.reach, 0, first + TILE_N - 1);
}

// The score that others are measured from: the top one, unless no key has been seen yet.
float origin_of(float top)
{
    return top == -INFINITY ? 0 : top;
}
