// From products of queries and keys to scores.
#pragma once

#include "kernels/attention/cuda/batch.cuh"
#include "kernels/merge/parts.cuh"

// The instruction has only 11 good bits. This is within a relative 3e-7.
INLINE float exact_tanh(float x)
{
    float u = x * x, series = -1382.0F / 155925;
    series = (((series * u + 62.0F / 2835) * u - 17.0F / 315) * u + 2.0F / 15) * u - 1.0F / 3;
    float far = 1 - 2 * fast_inverse(fast_exp2(2 * LOG2_E * fabsf(x)) + 1);
    return fabsf(x) >= 0.4F ? copysignf(far, x) : x + x * u * series;
}

// It is never fused with a sum, as a top score must be just the same number where it is subtracted.
INLINE float score_of(const trd_attention_params &p, float product)
{
    return capped ? __fmul_rn(p.softcap, exact_tanh(product * __fdividef(p.scale, p.softcap)))
                  : __fmul_rn(product, p.scale);
}

// What a row's bias depends on.
struct Query {
    uint64_t mask;
    int32_t position;
    uint32_t begin, count; // of the keys that it may see
    uint32_t offset;       // in a sparse pattern
    float slope;
};

// A row past the last stands for the last.
INLINE Query query_at(const trd_attention_params &p, const trd_work &work, uint32_t row)
{
    row = min(row, work.rows - 1);
    uint32_t head = trd_head_of(p.batch, work, row);
    uint32_t mask_row = min(trd_query_of(p.batch, work, row), p.mask.queries - 1);
    Query query;
    query.mask = trd_query_address(p.mask.rows, work.sequence, mask_row, head);
    query.position = trd_position_of(p.batch, work, row);
    query.begin = max(trd_first_seen(p.batch, query.position, work.end), work.begin);
    query.count = max(trd_end_seen(p.batch, query.position, work.end), query.begin) - query.begin;
    query.offset = sparse ? trd_pattern_offset(p.pattern, head, work.kv_head) : 0;
    query.slope = __int_as_float(trd_int_at(p.slopes, head, 0));
    return query;
}

// The mask's entry as a number to add.
INLINE float mask_at(const trd_attention_params &p, const Query &query, uint32_t key)
{
    uint64_t address = query.mask + p.mask.step * min(key, p.mask.keys - 1);
    if (mask_type == TRD_BOOL)
        return at<uint8_t>(address) ? 0 : -INFINITY;
    if (mask_type == TRD_NONE)
        return 0;
    return mask_type == TRD_F32 ? at<float>(address)
                                : unpack_pair(at<uint16_t>(address), mask_type).x;
}

INLINE bool pattern_shows(const trd_attention_params &p, const Query &query, uint32_t key)
{
    uint32_t page_start = key >> p.paging.page_shift << p.paging.page_shift;
    return !sparse || trd_pattern_sees(p.pattern, query.offset, query.position, page_start);
}

// It is -inf for a hidden key.
INLINE float bias_of(const trd_attention_params &p, const Query &query, uint32_t key)
{
    float bias = mask_at(p, query, key) - query.slope * fabsf(float(int32_t(query.position - key)));
    return key - query.begin < query.count && pattern_shows(p, query, key) ? bias : -INFINITY;
}

// A hidden key stays hidden whatever its score.
INLINE float biased(float score, float bias)
{
    return isinf(bias) ? bias : score + bias;
}
