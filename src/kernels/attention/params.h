// Attention, dense and paged. A call has up to three passes:
//
//     schedule  shares out the groups among sequences of differing lengths
//     attend    gives each group a tile of rows and a part of their keys: see work.h
//     combine   merges the partial results of the sequences that have several parts
#ifndef TRD_KERNELS_ATTENTION_PARAMS_H
#define TRD_KERNELS_ATTENTION_PARAMS_H

#include "kernels/blocks.h"

// Properties of a problem. TRD_QUADS covers q, k, v and the result.
#define TRD_HEADS_ALIGNED (1U << 1) // heads are aligned runs of 8 entries, and strides are near
#define TRD_QKV_F16 (1U << 2)       // q is f16, and k and v are f16 or FP8
#define TRD_QKV_BF16 (1U << 3)      // the same for bf16
#define TRD_UP_TO_128 (1U << 4)     // both widths are at most 128
#define TRD_UP_TO_64 (1U << 5)      // or at most 64
#define TRD_MAY_TILE (1U << 6)      // the method allows the kernels for prefill
#define TRD_MAY_DECODE (1U << 7)    // and those for a few queries
#define TRD_ROUNDS_ONCE (1U << 10) // weights of q's type do: it is f16, or values are wider than 32
#define TRD_ONLY_SCALED (1U << 11) // scores are products times a scale above 0, and no more
#define TRD_IN_BOXES (1U << 12)    // bulk copies can move the heads: see in_boxes in ops/attend.c
#define TRD_FEW_HEADS (1U << 16)   // the sequences have at most 128 KV heads between them

#define TRD_NEAR_BYTES 0xFFFFFFFFU // the most from one token or page to the next
#define TRD_BOX_ROWS 64            // a box has as many whole queries as fit in these
#define TRD_MAX_HEAD_WIDTH 256
#define TRD_PARTITION_KEYS 512 // in each of the parts that the caller asks to see

// `layout_kind` is a TRD_LAYOUT_ value. The last four say which options are in use: `ragged` is
// for starts or lengths.
#define TRD_ATTENTION_CONSTANTS(X)                                                                 \
    X(0, q_type)                                                                                   \
    X(1, kv_type)                                                                                  \
    X(2, out_type)                                                                                 \
    X(3, mask_type)                                                                                \
    X(4, width)                                                                                    \
    X(5, value_width) X(6, layout_kind) X(7, capped) X(8, sparse) X(9, with_lse) X(10, ragged)
TRD_CONSTANTS(trd_attention_constants, TRD_ATTENTION_CONSTANTS);

#define TRD_SCHEDULES 1U // see own_schedule.glsl
#define TRD_COMBINES 2U  // see arrival.glsl

// The sequences, and how they are divided among groups.
TRD_BLOCK(trd_batch)
{
    uint64_t q_starts, kv_starts; // 0: each sequence has all `queries`, or all `keys`
    uint64_t kv_lengths;          // optional
    uint64_t schedule;            // optional: a trd_share for each sequence
    uint32_t sequences, queries, keys;
    uint32_t kv_heads, heads_per_kv;
    uint32_t causal, aligns_ends;
    uint32_t window; // 0 for none; a window is always causal

    uint32_t tile_rows, step_keys; // of the pass that attends
    uint32_t slots;
    uint32_t parts;      // of each sequence, or with a schedule the most
    uint32_t partitions; // 1 if each part is TRD_PARTITION_KEYS, and even a lone one is partial
    uint32_t partial_slots, partial_rows; // that there is room for; the rows are those of a slot
    uint32_t duties;                      // that the pass that attends takes over from the others
};

// A sequence's slots begin at `first_slot`, and in the partial results at `first_partial`.
#define TRD_SHARE_INTS 3
TRD_BLOCK(trd_share)
{
    uint32_t first_slot, first_partial, parts;
};

// A tensor with an entry or a head for each query of each head. Strides are in bytes.
TRD_BLOCK(trd_queries)
{
    uint64_t address;
    uint64_t sequence_stride, token_stride, head_stride;
};

TRD_SHARED uint64_t trd_query_address(trd_queries tensor, uint32_t sequence, uint32_t token,
                                      uint32_t head)
{
    return tensor.address + tensor.sequence_stride * sequence + tensor.token_stride * token +
           tensor.head_stride * head;
}

TRD_BLOCK(trd_mask)
{
    trd_queries rows;
    uint64_t step;          // bytes from one key to the next
    uint32_t queries, keys; // that it has entries for; later ones take the last
};

TRD_BLOCK(trd_paging)
{
    uint64_t tables, table_stride; // bytes
    uint32_t pages, page_shift;    // a page holds 1 << page_shift tokens
};

// See trd_paged_attention_desc. A head's offset is first_offset + its number * offset_step, where
// the number is that of the KV head with `by_kv_head`. Both are already reduced modulo `stride`.
TRD_BLOCK(trd_pattern)
{
    uint32_t stride, block, local;
    uint32_t first_offset, offset_step, by_kv_head;
};

// A partial row is `value_width` f32 results, padded to whole quads, and then one more quad that
// opens with its top score and the sum of its weights.
TRD_SHARED uint32_t trd_totals_offset(uint32_t results)
{
    return (results + 3) / 4 * 16;
}

TRD_SHARED uint32_t trd_partial_size(uint32_t results)
{
    return trd_totals_offset(results) + 16;
}

TRD_SHARED uint64_t trd_partial_address(uint64_t partials, uint32_t row, uint32_t results)
{
    return partials + TRD_AS(uint64_t, row) * trd_partial_size(results);
}

TRD_BLOCK(trd_attention_params)
{
    trd_batch batch;
    trd_queries q, result, lse;
    trd_cache k, v;
    uint64_t slopes, partials;
    trd_mask mask;
    trd_paging paging;
    trd_pattern pattern;
    float scale, softcap, v_scale; // `scale` includes the keys' own
    uint32_t mask_quads;           // 1 if the mask's rows are aligned to quads and have no gaps
};

// The block of a pass that counts its arrivals. Each run has a copy of its own, so they start at 0.
#define TRD_COUNTERS_AT 400
#define TRD_COUNTERS 144 // of a byte each
TRD_BLOCK(trd_counted_params)
{
    trd_attention_params call;
    uint32_t counters[TRD_COUNTERS / 4];
};

// The caller's view of the partitions, which only the pass that combines needs. A tensor's sequence
// is its query, and its token is the partition.
TRD_BLOCK(trd_combine_params)
{
    trd_attention_params call;
    trd_queries tops, totals, results;
};

#endif
