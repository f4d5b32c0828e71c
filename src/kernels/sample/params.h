// Drawing a token from each row of logits, in two passes and with no sort.
//
// The scan cuts rows into chunks, and group g owns `tile.n` tokens of row g / across, where
// `across` tiles cover a row. It writes the scores, which are the logits after the penalty, and a
// summary of each chunk. The draw has one group for each row.
//
// A token's share is its probability over that of the row's top token. Top-k and top-p each come
// down to a floor on the scores: the score of the token that lies at some position when all are
// laid out in falling order, each as long as 1 or as its share. A histogram of a range of scores
// tells which bin holds that position, and that bin is the next range. The summaries let each sweep
// skip the chunks that have nothing in its range, which are usually nearly all.
#ifndef TRD_KERNELS_SAMPLE_PARAMS_H
#define TRD_KERNELS_SAMPLE_PARAMS_H

#include "kernels/blocks.h"

#define TRD_CHUNK 512 // tokens
#define TRD_BIN_BITS 10
#define TRD_BINS (1 << TRD_BIN_BITS) // and a row has at most that many chunks

// Smaller shares count as 0. Those of a whole row sum to less than f32 can tell from 1.
#define TRD_LEAST_SHARE (1.0F / 4194304 / 4194304) // 2^-44

TRD_BLOCK(trd_chunk_summary)
{
    float peak; // the largest score, or +inf if there is a NaN
    float mass; // the sum of the shares, if that were the row's top
};

TRD_BLOCK(trd_sample_params)
{
    uint64_t logits, settings, seen, tokens;
    uint64_t scores;                     // f32 [rows, chunks, TRD_CHUNK], filled out with -inf
    uint64_t summaries;                  // [rows, chunks]
    uint64_t logits_stride, seen_stride; // in bytes
    uint32_t vocabulary, chunks, slots;
};

// trd_sample_settings, for both languages.
TRD_BLOCK(trd_sample_rules)
{
    float temperature;
    int32_t top_k;
    float top_p, min_p, penalty;
    int32_t slot;
    uint32_t random;
    float rate; // set below: a share is 2^(rate * (score - top)). 0 for a greedy draw
};

// Gives each step that is off one value: a top_k of 0, a top_p or penalty of 1, a slot of -1.
TRD_SHARED trd_sample_rules trd_resolve_rules(trd_sample_rules r, trd_sample_params params)
{
    float bounded = r.temperature < 1e-30F ? 1e-30F : r.temperature < 1e30F ? r.temperature : 1e30F;
    r.rate = r.temperature > 0 ? 1.44269504F / bounded : 0;
    r.top_k = r.top_k > 0 && r.top_k < TRD_AS(int32_t, params.vocabulary) ? r.top_k : 0;
    r.top_p = r.top_p >= 0 && r.top_p < 1 ? r.top_p : 1;
    r.min_p = r.min_p > TRD_LEAST_SHARE && r.min_p <= 1 ? r.min_p : TRD_LEAST_SHARE;
    r.slot = TRD_AS(uint32_t, r.slot) < params.slots ? r.slot : -1;
    r.penalty = r.slot >= 0 && r.penalty > 0 && r.penalty <= 3.4028234e38F ? r.penalty : 1;
    return r;
}

// A key is a score's bits, rearranged to sort as the score does. Both zeros have one key.
#define TRD_LOWEST_KEY 0x00800001U // of a finite score
#define TRD_INFINITE_KEY 0xFF800000U

TRD_SHARED uint32_t trd_key_of_bits(uint32_t bits)
{
    return bits >= 0x80000000U ? 0U - bits : bits + 0x80000000U;
}

TRD_SHARED uint32_t trd_bits_of_key(uint32_t key)
{
    return key >= 0x80000000U ? key - 0x80000000U : 0U - key;
}

// Keys from `high` down to `low`, in bins of 2^shift.
TRD_BLOCK(trd_key_range)
{
    uint32_t high, low, shift;
};

// The range with the narrowest bins that cover it.
TRD_SHARED trd_key_range trd_range_of(uint32_t high, uint32_t low)
{
    trd_key_range range;
    range.high = high;
    range.low = low;
    range.shift = 0;
    for (uint32_t step = 16; step > 0; step /= 2)
        if ((high - low) >> (range.shift + step - 1) >= TRD_BINS)
            range.shift += step;
    return range;
}

TRD_SHARED trd_key_range trd_range_of_bin(trd_key_range range, uint32_t bin)
{
    uint32_t high = range.high - (bin << range.shift), span = (1U << range.shift) - 1;
    return trd_range_of(high, high - range.low > span ? high - span : range.low);
}

// Tokens with a smaller share than this come to at most half of what top-p drops, if the shares sum
// to `total`. So they need not be looked at.
TRD_SHARED float trd_negligible_share(float top_p, float total, uint32_t vocabulary)
{
    return (1 - top_p) * total / TRD_AS(float, 2 * vocabulary);
}

#endif
