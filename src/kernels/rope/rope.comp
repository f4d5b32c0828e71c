// RoPE, after an optional RMSNorm of each head, in f32. A group owns one token and TILE_N heads. It
// computes the token's angles once, THREADS pairs at a time, into shared memory. A team takes each
// head, and a lane four pairs at a time.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/divide.glsl"
#include "kernels/rope/params.h"
#include "kernels/rope/angles.glsl"

STORED_PARAMS(trd_rope_params);
#define p stored.block

const uint LANES = 16;
#include "kernels/glsl/teams.glsl"

const uint TEAMS = THREADS / LANES;
const uint TURNS = TILE_N / TEAMS; // heads for a team
const bool CACHES = cache_type != TRD_NONE;

shared vec2 angles[THREADS];

uint64_t slot; // the token's

struct Head {
    Row x, result, weight, cached;
    bool exists, has_result, is_cached;
};

Row cache_row(trd_cache cache, uint head)
{
    uint page = uint(slot >> p.cache.page_shift);
    uint place = uint(slot) & (1u << p.cache.page_shift) - 1;
    return dense_row(trd_cache_address(cache, page, place, head), p.width, cache_type, QUADS);
}

Head head_at(uint token, uint head)
{
    uint side = head < p.q_heads ? 0 : 1, own = head - side * p.q_heads;
    trd_rope_side s = p.sides[side];
    uint64_t x = s.x.address + s.x.token_stride * token + s.x.head_stride * own;
    uint64_t result = s.result.address + s.result.token_stride * token + s.result.head_stride * own;
    bool is_cached = CACHES && side == 1 && slot >> p.cache.page_shift < p.cache.pages;
    return Head(Row(x, s.x_step, p.width, x_type, QUADS),
                Row(result, s.result_step, p.width, out_type, QUADS),
                dense_row(s.weight, p.width, weight_type, QUADS), cache_row(p.cache.k, own),
                head < p.heads, !CACHES || s.result.address != 0, is_cached);
}

// The entries from `begin` up to `end`, as a head of their own.
Head part_of(Head head, uint begin, uint end)
{
    head.x.address += head.x.step * begin;
    head.result.address += head.result.step * begin;
    head.weight.address += head.weight.step * begin;
    head.cached.address += head.cached.step * begin;
    head.x.width = head.result.width = head.weight.width = head.cached.width = end - begin;
    return head;
}

float norm_scale(Head head)
{
    vec4 squares = vec4(0);
    for (uint i = 4 * lane_index(); head.exists && i < p.width; i += 4 * LANES) {
        vec4 quad = load(head.x, i);
        squares += quad * quad;
    }
    return inversesqrt(team_sum(sum_of(squares)) / p.width + p.epsilon);
}

vec4 normed(Head head, uint first, float scale)
{
    vec4 quad = load(head.x, first);
    return weight_type != TRD_NONE ? quad * scale * load(head.weight, first) : quad;
}

void put(Head head, uint first, vec4 quad)
{
    if (head.has_result)
        store(head.result, first, quad);
    if (head.is_cached)
        store(head.cached, first, quad / p.cache.k_scale);
}

vec2 angle_of(int position, uint pair)
{
    if (angles_from == TRD_ANGLES_TABLES) {
        uint64_t offset = p.table_stride * clamp(position, 0, int(p.table_rows) - 1) + 4ul * pair;
        return vec2(load_one(p.cos_table + offset, TRD_F32),
                    load_one(p.sin_table + offset, TRD_F32));
    }
    if (angles_from == TRD_ANGLES_LISTED)
        return angle_at(listed_frequency(p.frequencies, pair), position);
    return angle_at(frequency_of(p.first_frequency, p.ratio, pair), position);
}

// Turns the four pairs from `pair` on, whose angles begin at angles[at].
void rotate(Head head, float scale, uint pair, uint at)
{
    vec4 c = vec4(angles[at].x, angles[at + 1].x, angles[at + 2].x, angles[at + 3].x);
    vec4 s = vec4(angles[at].y, angles[at + 1].y, angles[at + 2].y, angles[at + 3].y);
    if (neighbours != 0) {
        Head turning = part_of(head, 0, p.rotated);
        bool both = 2 * pair + 4 < p.rotated;
        vec4 low = normed(turning, 2 * pair, scale);
        vec4 high = both ? normed(turning, 2 * pair + 4, scale) : vec4(0);
        turn_pairs(low, high, c, s);
        put(turning, 2 * pair, low);
        if (both)
            put(turning, 2 * pair + 4, high);
    } else {
        Head low = part_of(head, 0, p.rotated / 2), high = part_of(head, p.rotated / 2, p.rotated);
        vec4 a = normed(low, pair, scale), b = normed(high, pair, scale);
        turn_pairs(a, b, c, s);
        put(low, pair, a);
        put(high, pair, b);
    }
}

void move_values(uint token, uint head)
{
    trd_heads v = p.cache.values;
    uint64_t address = v.address + v.token_stride * token + v.head_stride * head;
    Row from = dense_row(address, p.width, x_type, QUADS), to = cache_row(p.cache.v, head);
    for (uint i = 4 * lane_index(); i < p.width; i += 4 * LANES)
        store(to, i, divide(load(from, i), p.cache.v_scale, cache_type));
}

void main()
{
    uint across = ceil_div(p.heads, TILE_N), pairs = p.rotated / 2;
    uint token = group_index() / across,
         first_head = group_index() % across * TILE_N + team_index();
    int position = load_optional_int(p.positions, token, int(token), uint64_t(stored));
    slot = CACHES ? load_index(p.cache.slots, TRD_I32, token) : 0;

    float scales[TURNS];
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++)
        scales[turn] =
            weight_type != TRD_NONE ? norm_scale(head_at(token, first_head + turn * TEAMS)) : 1;

    for (uint first = 0; first < pairs; first += THREADS) {
        uint count = min(pairs - first, THREADS);
        if (first > 0)
            barrier(); // the last angles have been used
        if (thread_index() < count)
            angles[thread_index()] = p.magnitude * angle_of(position, first + thread_index());
        barrier(); // the angles are there, and the norm has read what is about to be overwritten
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            Head head = head_at(token, first_head + turn * TEAMS);
            for (uint at = 4 * lane_index(); head.exists && at < count; at += 4 * LANES)
                rotate(head, scales[turn], first + at, at);
        }
    }

    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        Head rest = part_of(head_at(token, first_head + turn * TEAMS), p.rotated, p.width);
        for (uint i = 4 * lane_index(); rest.exists && i < rest.x.width; i += 4 * LANES)
            put(rest, i, normed(rest, i, scales[turn]));
    }

    for (uint turn = 0; CACHES && turn < TURNS; turn++) {
        uint head = first_head + turn * TEAMS;
        if (head < p.heads && head_at(token, head).is_cached)
            move_values(token, head - p.q_heads);
    }
}
