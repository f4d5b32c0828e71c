// Which rows and keys each group of attention takes. This file is C, CUDA and GLSL; its includer
// first defines trd_int_at(address, index, otherwise), which gives `otherwise` for address 0.
//
// The heads that share a KV head are the rows of one matrix, so that they read it once: row r of a
// sequence is head r % heads_per_kv of query r / heads_per_kv. The rows are cut into tiles, and the
// keys that a tile sees into parts. Each pair of a tile and a part is a slot, with a group for each
// KV head.
//
// All that is read from the device is the caller's, so it is clamped.
#ifndef TRD_KERNELS_ATTENTION_WORK_H
#define TRD_KERNELS_ATTENTION_WORK_H

#include "kernels/attention/params.h"

TRD_BLOCK(trd_sequence)
{
    uint32_t first_query, queries, first_key, keys;
};

TRD_BLOCK(trd_work)
{
    uint32_t sequence, kv_head;
    uint32_t first_query, first_key; // the tokens that the sequence begins with
    uint32_t first_row, rows;        // no rows for a slot that no sequence needs
    uint32_t begin, end;             // the keys of the part that some row sees
    int32_t shift;                   // query i has the position i + shift
    uint32_t partial;                // the first row's number among the partial ones
    uint32_t part, parts;
    uint32_t counter; // of arrivals, for the tile and the KV head
    bool is_partial;
};

TRD_SHARED uint32_t trd_least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

TRD_SHARED uint32_t trd_pieces(uint32_t count, uint32_t size)
{
    return (count + size - 1) / size;
}

TRD_SHARED uint32_t trd_up_to(int64_t value, uint32_t most)
{
    return value < 0 ? 0 : value > TRD_AS(int64_t, most) ? most : TRD_AS(uint32_t, value);
}

TRD_SHARED uint32_t trd_start_at(uint64_t starts, uint32_t index, uint32_t otherwise, uint32_t most)
{
    return trd_up_to(trd_int_at(starts, index, TRD_AS(int32_t, otherwise)), most);
}

TRD_SHARED trd_sequence trd_sequence_at(trd_batch b, uint32_t index)
{
    trd_sequence s;
    s.first_query = trd_start_at(b.q_starts, index, 0, b.queries);
    s.queries = trd_start_at(b.q_starts, index + 1, b.queries, b.queries);
    s.queries -= trd_least(s.first_query, s.queries);
    s.first_key = trd_start_at(b.kv_starts, index, 0, b.keys);
    s.keys = trd_start_at(b.kv_starts, index + 1, b.keys, b.keys);
    s.keys -= trd_least(s.first_key, s.keys);
    s.keys = trd_start_at(b.kv_lengths, index, s.keys, s.keys);
    return s;
}

TRD_SHARED uint32_t trd_tiles_of(trd_batch b, uint32_t queries)
{
    return trd_pieces(queries * b.heads_per_kv, b.tile_rows);
}

// The most steps that a tile of the sequence takes if its keys are not split.
TRD_SHARED uint32_t trd_steps_in(trd_batch b, trd_sequence s)
{
    return trd_pieces(b.window != 0 ? trd_least(s.keys, b.window + b.tile_rows) : s.keys,
                      b.step_keys);
}

// The fewest steps for a part in a schedule whose tiles take `all_steps`. That is above the average
// over the partial slots, so those never run out.
TRD_SHARED uint32_t trd_part_steps(trd_batch b, uint64_t all_steps)
{
    return trd_up_to(TRD_AS(int64_t, all_steps / b.partial_slots), 0x7FFFFFFF) + 1;
}

TRD_SHARED uint32_t trd_parts_for(trd_batch b, trd_sequence s, uint32_t part_steps)
{
    uint32_t parts = trd_least(trd_steps_in(b, s) / part_steps, b.parts);
    return parts > 1 ? parts : 1;
}

// Without a schedule, packed sequences get the tiles from q_starts[s] * heads_per_kv / tile_rows +
// s on, which is always enough and wastes at most one.
TRD_SHARED trd_share trd_share_at(trd_batch b, uint32_t index)
{
    uint32_t start = trd_start_at(b.q_starts, index, 0, b.queries);
    uint32_t tile = b.q_starts == 0    ? index * trd_tiles_of(b, b.queries)
                    : b.sequences == 1 ? 0
                                       : start * b.heads_per_kv / b.tile_rows + index;
    uint32_t at = TRD_SHARE_INTS * index;
    int32_t slot = TRD_AS(int32_t, tile * b.parts);
    trd_share share;
    share.first_slot = TRD_AS(uint32_t, trd_int_at(b.schedule, at, slot));
    share.first_partial = TRD_AS(uint32_t, trd_int_at(b.schedule, at + 1, slot));
    share.parts = TRD_AS(uint32_t, trd_int_at(b.schedule, at + 2, TRD_AS(int32_t, b.parts)));
    return share;
}

TRD_SHARED uint32_t trd_sequence_of_slot(trd_batch b, uint32_t slot)
{
    if (b.q_starts == 0 && b.schedule == 0)
        return slot / (b.slots / b.sequences);
    uint32_t index = 0;
    for (uint32_t count = b.sequences; count > 1; count -= count / 2)
        if (trd_share_at(b, index + count / 2).first_slot <= slot)
            index += count / 2;
    return index;
}

// The number of a slot's first partial row.
TRD_SHARED uint32_t trd_partial_at(trd_batch b, uint32_t partial_slot, uint32_t kv_head)
{
    return (trd_least(partial_slot, b.partial_slots - 1) * b.kv_heads + kv_head) * b.partial_rows;
}

// A query at `position` sees the keys from the first of these up to the second.
TRD_SHARED uint32_t trd_first_seen(trd_batch b, int32_t position, uint32_t keys)
{
    return b.window != 0 ? trd_up_to(TRD_AS(int64_t, position) - b.window + 1, keys) : 0;
}

TRD_SHARED uint32_t trd_end_seen(trd_batch b, int32_t position, uint32_t keys)
{
    return b.causal != 0 ? trd_up_to(TRD_AS(int64_t, position) + 1, keys) : keys;
}

// These four speak of one of a group's rows.
TRD_SHARED uint32_t trd_query_of(trd_batch b, trd_work work, uint32_t row)
{
    return (work.first_row + row) / b.heads_per_kv;
}

TRD_SHARED uint32_t trd_head_of(trd_batch b, trd_work work, uint32_t row)
{
    return work.kv_head * b.heads_per_kv + (work.first_row + row) % b.heads_per_kv;
}

TRD_SHARED int32_t trd_position_of(trd_batch b, trd_work work, uint32_t row)
{
    return TRD_AS(int32_t, trd_query_of(b, work, row)) + work.shift;
}

TRD_SHARED uint64_t trd_row_address(trd_batch b, trd_work work, trd_queries tensor, uint32_t row)
{
    return trd_query_address(tensor, work.sequence, work.first_query + trd_query_of(b, work, row),
                             trd_head_of(b, work, row));
}

// Parts meet at multiples of `step_keys`.
TRD_SHARED trd_work trd_cut_part(trd_batch b, trd_work work)
{
    uint32_t origin = work.begin / b.step_keys * b.step_keys;
    uint32_t size =
        trd_pieces(trd_pieces(work.end - origin, b.step_keys), work.parts) * b.step_keys;
    if (b.partitions != 0) {
        origin = 0;
        size = TRD_PARTITION_KEYS;
    }
    int64_t begin = TRD_AS(int64_t, work.part) * size + origin;
    work.end = trd_up_to(begin + size, work.end);
    work.begin = trd_up_to(begin > TRD_AS(int64_t, work.begin) ? begin : work.begin, work.end);
    return work;
}

// The last slots go first, since they are the longest in a causal problem. But in a step of
// decoding they are the spare ones of its schedule, and would only hold up the start.
TRD_SHARED uint32_t trd_slot_of(trd_batch b, uint32_t group)
{
    bool in_order = b.schedule != 0 && b.queries <= (b.q_starts != 0 ? b.sequences : 1);
    return in_order ? group / b.kv_heads : b.slots - 1 - group / b.kv_heads;
}

// The work of a slot that is among those of `sequence`.
TRD_SHARED trd_work trd_work_in(trd_batch b, uint32_t slot, uint32_t kv_head, uint32_t sequence,
                                trd_sequence s, trd_share share)
{
    trd_work work;
    work.kv_head = kv_head;
    work.sequence = sequence;
    slot -= share.first_slot; // which wraps round for a slot before the first sequence

    uint32_t tile = slot / share.parts;
    work.first_query = s.first_query;
    work.first_key = s.first_key;
    work.first_row = tile < trd_tiles_of(b, s.queries) ? tile * b.tile_rows : 0;
    work.rows = tile < trd_tiles_of(b, s.queries)
                    ? trd_least(s.queries * b.heads_per_kv - work.first_row, b.tile_rows)
                    : 0;
    work.shift = b.aligns_ends != 0 ? TRD_AS(int32_t, s.keys - s.queries) : 0;
    work.begin = trd_first_seen(b, trd_position_of(b, work, 0), s.keys);
    work.end = work.rows > 0 ? trd_end_seen(b, trd_position_of(b, work, work.rows - 1), s.keys)
                             : work.begin;
    work.is_partial = share.parts > 1 || b.partitions != 0;
    work.partial = trd_partial_at(b, share.first_partial + slot, work.kv_head);
    work.part = slot - tile * share.parts;
    work.parts = share.parts;
    // A tile that is counted has at least two partial slots.
    work.counter = (share.first_partial + tile * share.parts) / 2 * b.kv_heads + work.kv_head;
    if (work.is_partial)
        return trd_cut_part(b, work);
    return work;
}

TRD_SHARED trd_work trd_find_work(trd_batch b, uint32_t group)
{
    uint32_t slot = trd_slot_of(b, group), sequence = trd_sequence_of_slot(b, slot);
    return trd_work_in(b, slot, group % b.kv_heads, sequence, trd_sequence_at(b, sequence),
                       trd_share_at(b, sequence));
}

// What the pass that combines does for a row of the result.
TRD_BLOCK(trd_combination)
{
    uint32_t sequence, token, head;
    uint32_t partial, partial_step; // rows
    uint32_t parts;
    bool wanted; // false if the row is in no sequence, or is already written
};

TRD_SHARED trd_combination trd_find_combination(trd_batch b, uint32_t row)
{
    trd_combination c;
    uint32_t heads = b.kv_heads * b.heads_per_kv, token = row / heads;
    c.head = row % heads;
    c.sequence = b.q_starts != 0 ? 0 : trd_least(token / b.queries, b.sequences - 1);
    c.token = token - c.sequence * b.queries;
    for (uint32_t count = b.q_starts != 0 ? b.sequences : 0; count > 1; count -= count / 2)
        if (trd_start_at(b.q_starts, c.sequence + count / 2, 0, b.queries) <= token)
            c.sequence += count / 2;

    trd_sequence s = trd_sequence_at(b, c.sequence);
    trd_share share = trd_share_at(b, c.sequence);
    uint32_t query = c.token - s.first_query;
    uint32_t own_row = query * b.heads_per_kv + c.head % b.heads_per_kv;
    uint32_t slot = share.first_partial + own_row / b.tile_rows * share.parts;
    c.partial = trd_partial_at(b, slot, c.head / b.heads_per_kv) + own_row % b.tile_rows;
    c.partial_step = b.kv_heads * b.partial_rows;
    c.parts = b.partitions != 0 ? trd_pieces(s.keys, TRD_PARTITION_KEYS) : share.parts;
    c.wanted = query < s.queries && (share.parts > 1 || b.partitions != 0) &&
               slot < b.partial_slots && c.parts <= b.partial_slots - slot;
    return c;
}

// A head's offset in a block-sparse pattern.
TRD_SHARED uint32_t trd_pattern_offset(trd_pattern pattern, uint32_t head, uint32_t kv_head)
{
    uint64_t number = pattern.by_kv_head != 0 ? kv_head : head;
    return TRD_AS(uint32_t, (pattern.first_offset + number * pattern.offset_step) % pattern.stride);
}

// Whether a query at `position`, which is not negative, sees the page that begins at `page_start`.
TRD_SHARED bool trd_pattern_sees(trd_pattern pattern, uint32_t offset, int32_t position,
                                 uint32_t page_start)
{
    uint32_t block = page_start / pattern.block;
    return block + pattern.local > TRD_AS(uint32_t, position) / pattern.block ||
           (block + offset) % pattern.stride == 0;
}

#endif
