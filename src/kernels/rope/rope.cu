// RoPE after an optional RMSNorm of each head, in f32, for any width, strides and rotated part. A
// group owns one token and tile_n heads, a warp one head, and a lane one pair at a time.
#include "kernels/cuda/teams.cuh"
#include "kernels/rope/token.cuh"

INLINE float entry_of(Row row, uint32_t i)
{
    return load_one(row.address + row.step * i, row.type);
}

INLINE void set_entry(Row row, uint32_t i, float value)
{
    store_one(row.address + row.step * i, row.type, value);
}

KERNEL(256) rope(PARAMS(trd_rope_params) p)
{
    take_turn();
    Token token(p, false);
    uint32_t lane = threadIdx.x % WARP, number = token.first_head + threadIdx.x / WARP;
    if (number >= p.heads)
        return;
    token.load();
    Head head = token.head_at(number);

    float squares = 0;
    for (uint32_t i = lane; weight_type != TRD_NONE && i < p.width; i += WARP)
        squares += entry_of(head.x, i) * entry_of(head.x, i);
    // The shuffles also part these reads from the writes below, which may be to the same place.
    float scale = rsqrtf(team_sum(squares) / p.width + p.epsilon);
    auto get = [&](uint32_t i) {
        float x = entry_of(head.x, i);
        return weight_type != TRD_NONE ? x * scale * entry_of(head.weight, i) : x;
    };
    auto put = [&](uint32_t i, float value) {
        if (head.has_result)
            set_entry(head.result, i, value);
        if (head.is_cached)
            set_entry(head.cached_key, i, value / p.cache.k_scale);
    };

    for (uint32_t pair = lane; pair < p.rotated / 2; pair += WARP) {
        uint32_t low = neighbours ? 2 * pair : pair, high = low + (neighbours ? 1 : p.rotated / 2);
        float a = get(low), b = get(high);
        float2 angle = token.angle_of(pair);
        put(low, a * angle.x - b * angle.y);
        put(high, a * angle.y + b * angle.x);
    }
    for (uint32_t i = p.rotated + lane; i < p.width; i += WARP)
        put(i, get(i));
    for (uint32_t i = lane; head.is_cached && i < p.width; i += WARP)
        set_entry(head.cached_values, i, entry_of(head.values, i) / p.cache.v_scale);
}
