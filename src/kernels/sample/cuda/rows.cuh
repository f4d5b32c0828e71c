// What both passes know of a row. A warp takes a chunk, and a lane TURNS quads of it.
#pragma once

#include "kernels/cuda/activations.cuh"
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/sample/params.h"

constexpr uint32_t TURNS = TRD_CHUNK / (4 * WARP);

// The first token of one of a lane's quads.
INLINE uint32_t token_at(uint32_t chunk, uint32_t turn)
{
    return chunk * TRD_CHUNK + 4 * (turn * WARP + threadIdx.x % WARP);
}

INLINE float share_beside(float score, float top, float rate)
{
    return score == top ? 1 : fast_exp2((score - top) * rate);
}

struct SampleRow {
    const trd_sample_params &p;
    uint32_t index;

    INLINE trd_sample_rules rules() const
    {
        return trd_resolve_rules(
            at<trd_sample_rules>(p.settings + sizeof(trd_sample_rules) * index), p);
    }

    INLINE uint64_t score_address(uint32_t token) const
    {
        return element(p.scores, TRD_F32, uint64_t(index) * (p.chunks * TRD_CHUNK) + token);
    }

    INLINE trd_chunk_summary &summary_of(uint32_t chunk) const
    {
        return at<trd_chunk_summary>(p.summaries + sizeof(trd_chunk_summary) *
                                                       (uint64_t(index) * p.chunks + chunk));
    }

    // The word that holds a token's bit.
    INLINE uint32_t &seen_word(int32_t slot, uint32_t token) const
    {
        return at<uint32_t>(element(p.seen + p.seen_stride * slot, TRD_I32, token / 32));
    }
};
