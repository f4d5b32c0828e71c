// The second pass of sampling: one group finds a row's floor, then the chunk that the random word
// falls in, then the token. See params.h. Shares are f32, and weights are shares in fixed point.
// Every branch round a barrier goes by values that all threads have alike.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_memory_scope_semantics : require
#include "kernels/sample/rows.glsl"
#include "kernels/sample/bins.glsl"

#define each_chunk(chunk) for (uint chunk = thread_index(); chunk < p.chunks; chunk += THREADS)
#define summary_of(chunk) summaries_of(group_index()).at[chunk]

shared uint top_key, bottom_key; // of the largest peak, and of the least that is finite
shared uint first_chunk, first_token;
shared uint listed[TRD_BINS], listed_count;

trd_sample_rules rules;
float top;

// Which tokens are kept.
struct Cut {
    uint floor; // a key
    float least_share;
};

uint key_of(float score)
{
    return trd_key_of_bits(floatBitsToUint(score));
}

float share_of(float score, Cut cut)
{
    float share = share_beside(score, top, rules.rate);
    return key_of(score) >= cut.floor && share >= cut.least_share ? share : 0;
}

// The words are converted apart: NVIDIA's compiler (580) saturates the low one of uint64_t(float).
uint64_t weight_of(float share)
{
    const float WORD = 4294967296.0;
    float high = share * (1 / TRD_LEAST_SHARE / WORD);
    return join_words(uvec2(fract(high) * WORD, high));
}

// total * fraction / 2^32.
uint64_t portion(uint64_t total, uint fraction)
{
    return (total >> 32) * fraction + (uint64_t(uint(total)) * fraction >> 32);
}

float score_of(uint token)
{
    return load_one(score_address(group_index(), token), TRD_F32);
}

void load_chunk(uint chunk, out vec4 scores[TURNS])
{
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++)
        scores[turn] = load_quad(score_address(group_index(), token_at(chunk, turn)), TRD_F32);
}

void find_top()
{
    vec4 ends = vec4(-INFINITY);
    each_chunk(chunk) {
        float peak = summary_of(chunk).peak;
        ends.xy = max(ends.xy, vec2(peak, peak > -INFINITY ? -peak : peak));
    }
    ends = team_max(ends);
    empty_bins();
    if (thread_index() == 0) {
        top_key = 0;
        bottom_key = first_chunk = first_token = ~0u;
    }
    barrier(); // shared memory is ready
    if (lane_index() == 0) {
        atomicMax(top_key, key_of(ends.x), IN_GROUP);
        atomicMin(bottom_key, key_of(-ends.y), IN_GROUP);
    }
    barrier(); // both are final
    top = uintBitsToFloat(trd_bits_of_key(top_key));
}

uint first_of_the_top()
{
    each_chunk(chunk) {
        if (summary_of(chunk).peak == top)
            atomicMin(first_chunk, chunk, IN_GROUP);
    }
    barrier(); // it is final
    uint first = min(first_chunk, p.chunks - 1) * TRD_CHUNK;
    for (uint token = first + thread_index(); token < first + TRD_CHUNK; token += THREADS)
        if (score_of(token) == top)
            atomicMin(first_token, token, IN_GROUP);
    barrier(); // likewise
    return first_token;
}

// Lists the chunks that keep a token, in any order, and returns their count. A round of the bins
// must come between two calls.
uint list_chunks(Cut cut)
{
    if (thread_index() == 0)
        listed_count = 0;
    barrier(); // the list is empty
    each_chunk(chunk) {
        if (share_of(summary_of(chunk).peak, cut) > 0)
            listed[atomicAdd(listed_count, 1, IN_GROUP)] = chunk;
    }
    barrier(); // and now whole
    return listed_count;
}

uint64_t length_of(float score, bool by_share)
{
    return by_share ? weight_of(share_beside(score, top, rules.rate)) : 1;
}

void add_if_within(trd_key_range range, float score, bool by_share)
{
    uint depth = range.high - key_of(score);
    if (depth <= range.high - range.low)
        add_to_bin(depth >> range.shift, length_of(score, by_share));
}

// A floor that keeps just the tokens from the top down to the one at `position`, and its equals.
// None is below `floor`.
uint find_floor(uint floor, uint64_t position, bool by_share)
{
    trd_key_range range = trd_range_of(top_key, floor);
    bool settled;
    do {
        uint count = list_chunks(Cut(range.low, TRD_LEAST_SHARE));
        for (uint at = team_index(); at < count; at += TEAMS) {
            vec4 scores[TURNS];
            load_chunk(listed[at], scores);
            [[unroll]] for (uint i = 0; i < 4 * TURNS; i++)
                add_if_within(range, scores[i / 4][i % 4], by_share);
        }
        close_bins();
        Bin bin = find_bin(position);
        position = bin.position;
        range = trd_range_of_bin(range, bin.index);
        // A bin that is too light for two tokens need not be looked into.
        uint64_t least = length_of(uintBitsToFloat(trd_bits_of_key(range.low)), by_share);
        settled = range.low == range.high || bin.weight <= least + least / 2;
    } while (!settled);
    return range.low;
}

// If k chunks have peaks above some floor, then so do k tokens.
uint floor_from_peaks()
{
    trd_key_range range = trd_range_of(top_key, bottom_key);
    each_chunk(chunk)
        add_if_within(range, summary_of(chunk).peak, false);
    if (close_bins() < rules.top_k)
        return TRD_LOWEST_KEY;
    return trd_range_of_bin(range, find_bin(rules.top_k - 1).index).low;
}

// Gives each chunk a bin with the weight that it keeps, and returns the total.
uint64_t weigh_chunks(Cut cut)
{
    if (cut.floor == TRD_LOWEST_KEY && cut.least_share == TRD_LEAST_SHARE) {
        each_chunk(chunk) {
            trd_chunk_summary summary = summary_of(chunk);
            add_to_bin(chunk, weight_of(share_of(summary.peak, cut) * summary.mass));
        }
        return close_bins();
    }
    uint count = list_chunks(cut);
    for (uint first = 0; first < count; first += TEAMS) {
        uint at = first + team_index(), chunk = listed[min(at, count - 1)];
        vec4 scores[TURNS];
        load_chunk(chunk, scores);
        float mass = 0;
        [[unroll]] for (uint i = 0; i < 4 * TURNS; i++)
            mass += share_of(scores[i / 4][i % 4], cut);
        mass = team_sum(mass);
        if (at < count && lane_index() == 0)
            add_to_bin(chunk, weight_of(mass));
    }
    return close_bins();
}

uint floor_of_top_p(uint floor)
{
    uint64_t total = weigh_chunks(Cut(floor, TRD_LEAST_SHARE));
    float negligible =
        trd_negligible_share(rules.top_p, float(total) * TRD_LEAST_SHARE, p.vocabulary);
    floor = clamp(key_of(top + log2(negligible) / rules.rate), floor, top_key);
    return find_floor(floor, portion(total, uint(rules.top_p * 4294967296.0)), true);
}

uint draw()
{
    Cut cut = Cut(TRD_LOWEST_KEY, rules.min_p);
    if (rules.top_k > 0)
        cut.floor = find_floor(floor_from_peaks(), rules.top_k - 1, false);
    if (rules.top_p < 1)
        cut.floor = floor_of_top_p(cut.floor);

    Bin chunk = find_bin(portion(weigh_chunks(cut), rules.random));
    uint first = min(chunk.index, p.chunks - 1) * TRD_CHUNK;
    for (uint i = thread_index(); i < TRD_CHUNK; i += THREADS)
        add_to_bin(i, weight_of(share_of(score_of(first + i), cut)));
    close_bins();
    return first + find_bin(chunk.position).index;
}

void main()
{
    rules = Rules(p.settings).at[group_index()];
    find_top();
    rules = trd_resolve_rules(rules, p);
    int token = -1;
    if (top_key >= TRD_LOWEST_KEY && top_key < TRD_INFINITE_KEY) {
        if (rules.rate > 0)
            token = int(draw());
        else
            token = int(first_of_the_top());
    }

    if (thread_index() != 0)
        return;
    Word(element(p.tokens, TRD_I32, group_index())).bits = token;
    if (rules.slot >= 0 && token >= 0)
        atomicOr(seen_word(rules.slot, token).bits, 1u << token % 32, IN_GROUP);
}
