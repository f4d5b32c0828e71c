// The first pass of sampling: applies the penalty, and sums up each chunk in f32. See params.h.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/sample/rows.glsl"
#include "kernels/glsl/divide.glsl"

vec4 scores[TURNS];

void load_logits(uint row, uint chunk)
{
    Row logits = dense_row(p.logits + p.logits_stride * row, p.vocabulary, TRD_F32, false);
    if (logits.address % 16 == 0 && (chunk + 1) * TRD_CHUNK <= p.vocabulary) {
        logits.quads = true;
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++)
            scores[turn] = load(logits, token_at(chunk, turn));
    } else {
        logits.quads = false;
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            uint token = token_at(chunk, turn);
            scores[turn] = mix(vec4(-INFINITY), load(logits, token), within(logits, token));
        }
    }
}

// The quotient is exact, so that ties fall as they do on the CPU.
void penalize(uint chunk, trd_sample_rules rules)
{
    uint words[TURNS];
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint token = token_at(chunk, turn);
        words[turn] = token < p.vocabulary ? seen_word(rules.slot, token).bits : 0;
    }
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        vec4 quad = scores[turn];
        uint seen = words[turn] >> token_at(chunk, turn) % 32 & 15;
        for (; seen != 0; seen &= seen - 1) {
            bvec4 next = equal(ivec4(findLSB(seen)), ivec4(0, 1, 2, 3));
            float logit = next.x ? quad.x : next.y ? quad.y : next.z ? quad.z : quad.w;
            float score = logit < 0 ? logit * rules.penalty : exact_quotient(logit, rules.penalty);
            quad = mix(quad, vec4(score), next);
        }
        scores[turn] = quad;
    }
}

// NaN becomes +inf and subnormals become 0, since a GPU's maximum need not keep either.
vec4 tamed(vec4 quad)
{
    uvec4 size = floatBitsToUint(quad) & 0x7FFFFFFFu;
    quad = mix(quad, vec4(0), lessThan(size, uvec4(0x800000u)));
    return mix(quad, vec4(INFINITY), greaterThan(size, uvec4(0x7F800000u)));
}

void main()
{
    uint across = ceil_div(p.chunks, TEAMS), row = group_index() / across;
    uint chunk = group_index() % across * TEAMS + team_index();
    trd_sample_rules rules = Rules(p.settings).at[row];
    load_logits(row, chunk);
    rules = trd_resolve_rules(rules, p);
    if (rules.penalty != 1)
        penalize(chunk, rules);

    float peak = -INFINITY, mass = 0;
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        scores[turn] = tamed(scores[turn]);
        peak = max(peak, max_of(scores[turn]));
        if (chunk < p.chunks)
            store_quad(score_address(row, token_at(chunk, turn)), TRD_F32, scores[turn]);
    }
    peak = team_max(peak);
    [[unroll]] for (uint i = 0; i < 4 * TURNS; i++)
        mass += share_beside(scores[i / 4][i % 4], peak, rules.rate);
    mass = team_sum(mass);
    if (chunk < p.chunks && lane_index() == 0)
        summaries_of(row).at[chunk] = trd_chunk_summary(peak, mass);
}
