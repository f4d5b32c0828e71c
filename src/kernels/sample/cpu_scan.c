// The first pass of sampling on the CPU: applies the penalty, and sums up each chunk.
#include "kernels/sample/cpu.h"

static void penalize(float *scores, const uint32_t *seen, int64_t count, float penalty)
{
    for (int64_t word = 0; word < trd_ceil_div(count, 32); word++) {
        for (uint32_t bits = seen[word]; bits; bits &= bits - 1) {
            float *score = scores + 32 * word + __builtin_ctz(bits);
            *score = *score < 0 ? *score * penalty : *score / penalty;
        }
    }
}

static trd_chunk_summary summarize(const float *scores, float rate)
{
    trd_vec peaks = trd_splat(-INFINITY), masses = {0};
    for (int i = 0; i < TRD_CHUNK; i += TRD_LANES) {
        // Beside a NaN, trd_at_most gives its first argument.
        peaks = trd_at_least(peaks, trd_at_most(trd_splat(INFINITY), trd_load(scores + i)));
    }
    float peak = trd_largest_lane(peaks);
    for (int i = 0; rate > 0 && isfinite(peak) && i < TRD_CHUNK; i += TRD_LANES)
        masses += trd_shares_beside(trd_load(scores + i), peak, rate);
    return (trd_chunk_summary){peak, trd_total(masses)};
}

void TRD_AT_LEVEL(trd_sample_scan)(const trd_group *group)
{
    const trd_sample_params *p = group->params;
    int64_t across = trd_ceil_div(p->vocabulary, group->tile->n), index = group->index / across;
    int64_t first = group->index % across * group->tile->n;
    int64_t end = trd_min(first + group->tile->n, p->vocabulary);
    const float *logits = (const float *)trd_pointer(p->logits + index * p->logits_stride);
    trd_sample_row row = trd_sample_row_at(p, index);
    for (; first < end; first += TRD_CHUNK) {
        float *scores = row.scores + first;
        int64_t count = trd_min(end - first, TRD_CHUNK);
        memcpy(scores, logits + first, count * sizeof *scores);
        for (int64_t i = count; i < TRD_CHUNK; i++)
            scores[i] = -INFINITY;
        if (row.seen && row.rules.penalty != 1)
            penalize(scores, row.seen + first / 32, count, row.rules.penalty);
        row.summaries[first / TRD_CHUNK] = summarize(scores, row.rules.rate);
    }
}
