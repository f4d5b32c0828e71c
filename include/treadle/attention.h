// Attention, dense and over a paged cache, and the operators that keep such a cache.
//
//     trd_paged_attention_desc decode;
//     trd_op_init(&decode.op, TRD_OP_PAGED_ATTENTION, sizeof decode);
//     decode.q = q;                                          // [sequences, heads, width]
//     decode.k_cache = keys;                                 // [pages, 16, kv_heads, width]
//     decode.v_cache = values;
//     decode.page_tables = tables;                           // i32 [sequences, most pages]
//     decode.kv_lengths = lengths;                           // i32 [sequences]
//     decode.out = out;
//     trd_launch(device, NULL, &decode.op, &error);
//
// The rules at the top of treadle/operators.h hold here too. Both kinds of attention compute, for
// each query of each head, with no score matrix in memory:
//
//     s[j] = scale * dot(q, k[j])
//     s[j] = softcap * tanh(s[j] / softcap)                  with `softcap`
//     s[j] = s[j] - alibi_slopes[head] * |p - j| + mask[j]   with those
//     out  = the sum of softmax(s)[j] * v[j], over the keys j that the query sees
//     lse  = log(the sum of exp(s[j]) over those keys)
//
// - p is the query's position among the keys of its sequence: see trd_alignment.
// - Query head h reads key and value head h / (heads / kv_heads).
// - A query that sees no key gives zeros, and an lse of -inf.
// - Keys and values outside a sequence never reach its results, whatever they hold. Rows of the
//   outputs that are in no sequence are left as they are.
// - Values within a sequence must be finite, even those that a mask hides. For padding that may
//   hold anything, give `kv_lengths`.
// - Starts, lengths and page ids are read on the device, where nothing can refuse them. Starts and
//   lengths are clamped to what there is, so wrong ones give wrong rows but no access outside.
// - Heads hold at most 256 entries, with no gaps. They are fastest in whole, aligned 16 bytes.
#ifndef TREADLE_ATTENTION_H
#define TREADLE_ATTENTION_H

#include "treadle/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TRD_OP_ATTENTION = 8,
    TRD_OP_PAGED_ATTENTION = 9,
    TRD_OP_MERGE = 10,
    TRD_OP_CACHE_WRITE = 11,
    TRD_OP_COPY_PAGES = 12,
};

// The position p of query i, in a sequence of L queries and S keys.
typedef enum trd_alignment {
    TRD_ALIGN_ENDS = 0,   // i + S - L: what a key cache needs
    TRD_ALIGN_STARTS = 1, // i: as in PyTorch's is_causal
} trd_alignment;

// How the work is divided. Each method serves every call, with results that agree.
typedef enum trd_method {
    TRD_METHOD_AUTO = 0,
    TRD_METHOD_TILED = 1,    // large tiles of queries: for prefill
    TRD_METHOD_ONE_PASS = 2, // a few queries at a time, each over all its keys: for decoding
    TRD_METHOD_SPLIT = 3,    // the same over parts of the keys, then a merge: for long contexts
} trd_method;

// Sequences come in one of two forms. In a batch, each tensor of heads has a leading axis:
// [sequences, queries, heads, width] and so on. Without that axis, they are packed along the tokens
// as for trd_pool_desc.
typedef struct trd_attention_desc {
    trd_op op;
    trd_tensor q;         // [(sequences,) queries, heads, width]
    trd_tensor k;         // [(sequences,) keys, kv_heads, width]
    trd_tensor v;         // [(sequences,) keys, kv_heads, value_width], of the type of `k`
    trd_tensor out;       // [(sequences,) queries, heads, value_width]
    trd_tensor lse;       // optional output, f32 [(sequences,) queries, heads]
    trd_tensor q_starts;  // if packed, optional i32 [sequences + 1], no gaps; default: one sequence
    trd_tensor kv_starts; // optional, likewise; default: `q_starts`
    trd_tensor kv_lengths; // optional i32 [sequences], no gaps: how many of its keys each one uses
    // Optional. It broadcasts as in NumPy to [sequences, heads, queries, keys], where a packed
    // sequence counts from its own start, and takes the last entry of an axis that is too short.
    // Numbers are added to the scores, and -inf hides a key; of TRD_BOOL, false hides it.
    trd_tensor mask;
    trd_tensor alibi_slopes; // optional f32 [heads] with no gaps
    int64_t window;          // sees only p - window < j <= p, causal or not. Default 0: no window
    float scale;             // default NaN, which stands for 1 / sqrt(width)
    float softcap;           // default 0: none
    trd_alignment alignment; // default TRD_ALIGN_ENDS
    trd_method method;       // default TRD_METHOD_AUTO
    bool causal;             // sees only j <= p. Default false
} trd_attention_desc;

// A paged cache is two tensors, of pages that hold a power of two of tokens, at least 8. The rank
// of `k_cache` tells their layout:
//
//     token-major  k_cache [pages, page_size, kv_heads, width]
//                  v_cache [pages, page_size, kv_heads, value_width]
//     split        k_cache [pages, kv_heads, width / x, page_size, x], where x entries are 16 bytes
//                  v_cache [pages, kv_heads, value_width, page_size]
//
// Both have one type, which may be FP8, and no gaps along the last axis. An entry stands for its
// value times `k_scale` or `v_scale`.

// Causal attention with aligned ends, where token t of sequence s is in slot t % page_size of page
// page_tables[s, t / page_size]. A page id that the cache lacks reads as keys and values of zero.
// Table entries and slots past a sequence's length, or before the window of its first query, never
// reach a result.
typedef struct trd_paged_attention_desc {
    trd_op op;
    trd_tensor q; // [queries, heads, width]
    trd_tensor k_cache;
    trd_tensor v_cache;
    trd_tensor page_tables; // i32 [sequences, most pages] with no gaps in a row
    trd_tensor kv_lengths;  // i32 [sequences] with no gaps; they count the queries' own tokens
    trd_tensor q_starts;    // optional i32 [sequences + 1] with no gaps; default: one query each
    trd_tensor out;         // [queries, heads, value_width]
    trd_tensor lse;         // optional output, f32 [queries, heads]
    trd_tensor alibi_slopes;
    // Optional outputs, together and without `q_starts`: what vLLM's v2 kernel leaves for each
    // partition of 512 keys. There are at least enough for `max_length`. Those past a sequence's
    // length are left as they are, and one with no key to see gets -inf, 0 and zeros. They rule out
    // the methods that do not split.
    trd_tensor partition_max;  // f32 [queries, heads, partitions]: the top score m
    trd_tensor partition_sums; // likewise: the sum of exp(s - m)
    trd_tensor partition_out;  // [queries, heads, partitions, value_width], of the type of `out`
    int64_t max_length;        // lengths are clamped to this. Default 0: to what a table can hold
    int64_t window;
    // A block-sparse pattern, if `sparse_stride` is above 1 (default 0). A query's block is
    // p / sparse_block, and a key's is (its page's first token) / sparse_block. A key is seen only
    // if its block is above the query's less `sparse_local`, or if its block plus the head's offset
    // is a multiple of `sparse_stride`. With step = sparse_head_step and rank = sparse_rank, that
    // offset is 1 + (rank * heads + head) * step, or for a negative step
    // 1 + (rank * kv_heads + kv_head) * -step.
    int32_t sparse_stride;
    int32_t sparse_block; // tokens; default 64
    int32_t sparse_local;
    int32_t sparse_head_step;
    int32_t sparse_rank;
    float scale;
    float softcap;
    float k_scale; // a normal number above 0; default 1
    float v_scale; // likewise
    trd_method method;
} trd_paged_attention_desc;

// Joins the results of attention over disjoint parts of the keys into the result over all of them.
// A part whose lse is -inf adds nothing, whatever it holds.
typedef struct trd_merge_desc {
    trd_op op;
    trd_tensor parts;    // [parts, ..., width], with no gaps along the last axis
    trd_tensor part_lse; // f32 [parts, ...]
    trd_tensor out;      // [..., width], with no gaps along the last axis
    trd_tensor lse;      // optional output, f32 [...], if that has an axis
} trd_merge_desc;

// Stores k[t] / k_scale and v[t] / v_scale in slot slots[t] % page_size of page
// slots[t] / page_size. A token whose slot the cache lacks, such as -1, is skipped. If two tokens
// name one slot, it gets a mix of both.
typedef struct trd_cache_write_desc {
    trd_op op;
    trd_tensor k;     // [tokens, kv_heads, width] with no gaps along the last axis
    trd_tensor v;     // [tokens, kv_heads, value_width], likewise, of the type of `k`
    trd_tensor slots; // i32 or i64 [tokens] with no gaps
    trd_tensor k_cache;
    trd_tensor v_cache;
    float k_scale; // a normal number above 0; default 1
    float v_scale; // likewise
} trd_cache_write_desc;

// For each pair (a, b), copies the bits of page a of `from` to page b of `to`, which may be the
// same view. With one of them in a TRD_MEMORY_HOST buffer, this swaps pages to or from the host.
// Pairs are copied all at once, so a page that one writes must be in no other. A pair that names a
// page which is not there is skipped.
typedef struct trd_copy_pages_desc {
    trd_op op;
    trd_tensor from;  // [pages, ...] of any type, with no gaps within a page
    trd_tensor to;    // likewise, of the same type and the same shape but for the count of pages
    trd_tensor pairs; // i32 or i64 [count, 2] with no gaps
} trd_copy_pages_desc;

#ifdef __cplusplus
}
#endif
#endif
