// rope.comp for a few tokens, where all that counts is how soon it ends. A group owns one token and
// TILE_N heads, a team takes a head, and a lane four pairs, whose angles it finds for itself. No
// load's address depends on another load, and all are under way before the first is used.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/bits.glsl"
#include "kernels/glsl/divide.glsl"
#include "kernels/rope/step_params.h"
#include "kernels/rope/angles.glsl"

PUSHED_PARAMS(trd_rope_step_params);

const uint LANES = TRD_ROPE_STEP_WIDTH / 8;
#include "kernels/glsl/teams.glsl"

// A lane's two quads of a head, as memory holds them.
struct Share {
    uvec4 low, high;
};

#define low_entry() (neighbours != 0 ? 8 * lane_index() : 4 * lane_index())
#define high_entry() (low_entry() + (neighbours != 0 ? 4 : head_width / 2))

// One of the heads that lie side by side from `address` on.
Row head_row(uint64_t address, uint head, uint type)
{
    return dense_row(element(address, type, head * head_width), head_width, type, true);
}

Share load_share(Row row)
{
    return Share(load_bits(row, low_entry()), load_bits(row, high_entry()));
}

void store_share(Row row, vec4 low, vec4 high)
{
    store(row, low_entry(), low);
    store(row, high_entry(), high);
}

u64vec4 frequencies_from(uint pair)
{
    u64vec4 four;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        if (angles_from == TRD_ANGLES_LISTED)
            four[i] = listed_frequency(p.frequency, pair + i);
        else if (i == 0)
            four[i] = frequency_of(p.frequency, p.ratio, pair);
        else
            four[i] = multiply_fractions(four[i - 1], p.ratio);
    }
    return four;
}

void rotate(inout vec4 low, inout vec4 high, u64vec4 frequencies, int position)
{
    vec4 c, s;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        vec2 angle = p.magnitude * angle_at(frequencies[i], position);
        c[i] = angle.x;
        s[i] = angle.y;
    }
    turn_pairs(low, high, c, s);
}

void main()
{
    uint heads = p.q_heads + p.kv_heads, across = ceil_div(heads, TILE_N);
    uint token = group_index() / across, head = group_index() % across * TILE_N + team_index();
    bool works = head < heads && 8 * lane_index() < head_width, is_key = head >= p.q_heads;
    uint64_t qkv = p.qkv + uint64_t(p.qkv_stride) * token;

    int position = load_optional_int(p.positions, token, int(token), p.slots);
    int slot = load_int(p.slots, token);
    Share x = Share(uvec4(0), uvec4(0)), weight = x, values = x;
    u64vec4 frequencies = u64vec4(0);
    if (works) {
        x = load_share(head_row(qkv, head, x_type));
        if (weight_type != TRD_NONE)
            weight = load_share(head_row(is_key ? p.k_weight : p.q_weight, 0, weight_type));
        if (is_key)
            values = load_share(head_row(qkv, head + p.kv_heads, x_type));
        frequencies = frequencies_from(4 * lane_index());
    }

    vec4 low = from_bits(x.low, x_type), high = from_bits(x.high, x_type);
    if (weight_type != TRD_NONE) {
        float squares = team_sum(sum_of(low * low + high * high));
        float scale = inversesqrt(squares / head_width + p.epsilon);
        low = low * scale * from_bits(weight.low, weight_type);
        high = high * scale * from_bits(weight.high, weight_type);
    }
    rotate(low, high, frequencies, position);

    uint page = uint(slot) >> page_shift, place = uint(slot) & (1u << page_shift) - 1;
    if (works && !is_key) {
        uint64_t result = p.result + uint64_t(p.result_stride) * token;
        store_share(head_row(result, head, out_type), low, high);
    } else if (works && slot >= 0 && page < p.pages) {
        uint64_t offset = uint64_t(p.page_stride) * page;
        uint in_page = place * p.kv_heads + head - p.q_heads;
        store_share(head_row(p.k_cache + offset, in_page, cache_type), low / p.k_scale,
                    high / p.k_scale);
        store_share(head_row(p.v_cache + offset, in_page, cache_type),
                    divide(from_bits(values.low, x_type), p.v_scale, cache_type),
                    divide(from_bits(values.high, x_type), p.v_scale, cache_type));
    }
}
