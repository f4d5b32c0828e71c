// What both passes know of a row. A team takes a chunk, and a lane TURNS quads of it.
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/sample/params.h"

PUSHED_PARAMS(trd_sample_params);

const uint LANES = 32;
#include "kernels/glsl/teams.glsl"

const uint TEAMS = THREADS / LANES;
const uint TURNS = TRD_CHUNK / (4 * LANES);

CONSTANT(4) Rules { trd_sample_rules at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Summaries {
    trd_chunk_summary at[];
};

// The first token of one of a lane's quads.
uint token_at(uint chunk, uint turn)
{
    return chunk * TRD_CHUNK + 4 * (turn * LANES + lane_index());
}

uint64_t score_address(uint row, uint token)
{
    return element(p.scores, TRD_F32, uint64_t(row) * (p.chunks * TRD_CHUNK) + token);
}

Summaries summaries_of(uint row)
{
    return Summaries(p.summaries + 8ul * row * p.chunks);
}

// The word that holds a token's bit.
Word seen_word(int slot, uint token)
{
    return Word(element(p.seen + p.seen_stride * uint(slot), TRD_I32, token / 32));
}

// Vulkan does not promise that 2^0 is 1.
float share_beside(float score, float top, float rate)
{
    return score == top ? 1 : exp2(below(score, top) * rate);
}
