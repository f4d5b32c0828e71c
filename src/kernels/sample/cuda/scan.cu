// The first pass of sampling: applies the penalty, and sums up each chunk in f32. See params.h.
#include <float.h>

#include "kernels/sample/cuda/rows.cuh"

constexpr uint32_t THREADS = 128, WARPS = THREADS / WARP;

// NaN becomes +inf and subnormals become 0, as on every back end.
INLINE float score_of(float logit, bool seen, float penalty)
{
    if (seen)
        logit = logit < 0 ? logit * penalty : logit / penalty;
    return isnan(logit) ? INFINITY : fabsf(logit) < FLT_MIN ? 0 : logit;
}

KERNEL(THREADS) sample_scan(PARAMS(trd_sample_params) p)
{
    take_turn();
    uint32_t across = ceil_div(p.chunks, WARPS),
             chunk = blockIdx.x % across * WARPS + threadIdx.x / WARP;
    SampleRow row = {p, blockIdx.x / across};
    if (chunk >= p.chunks)
        return;

    Row logits = dense_row(p.logits + p.logits_stride * row.index, p.vocabulary, TRD_F32, false);
    logits.quads = logits.address % 16 == 0 && (chunk + 1) * TRD_CHUNK <= p.vocabulary;
    Quad scores[TURNS];
#pragma unroll
    for (uint32_t turn = 0; turn < TURNS; turn++)
        scores[turn] = logits.load(token_at(chunk, turn));
    trd_sample_rules rules = row.rules();

    float peak = -INFINITY, mass = 0;
#pragma unroll
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        uint32_t token = token_at(chunk, turn);
        bool penalized = rules.penalty != 1 && token < p.vocabulary;
        uint32_t seen = penalized ? row.seen_word(rules.slot, token) >> token % 32 : 0;
        Quad quad = logits.within(token, scores[turn], -INFINITY);
        scores[turn] =
            quad_of([&](uint32_t i) { return score_of(quad[i], seen >> i & 1, rules.penalty); });
        peak = fmaxf(peak, max_of(scores[turn]));
        store_quad(row.score_address(token), TRD_F32, scores[turn]);
    }
    peak = team_max(peak);
#pragma unroll
    for (uint32_t i = 0; i < 4 * TURNS; i++)
        mass += share_beside(scores[i / 4][i % 4], peak, rules.rate);
    mass = team_sum(mass);
    if (threadIdx.x % WARP == 0)
        row.summary_of(chunk) = {peak, mass};
}
