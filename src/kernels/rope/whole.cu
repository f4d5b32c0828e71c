// rope.cu for heads that turn whole and are at most tile_k wide. A group owns one token and tile_n
// heads. A team takes TURNS of the heads, and a lane the same four pairs of each, whose angles it
// finds once. No load's address depends on another load, and all are under way before one is used.
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/rope/token.cuh"

// A lane's eight entries of a head. Neighbours lie through `low` and then `high`; other pairs have
// one entry in each.
struct Share {
    Quad low, high;

    INLINE Share turned(Quad c, Quad s) const
    {
        Quad a = neighbours ? Quad(low[0], low[2], high[0], high[2]) : low;
        Quad b = neighbours ? Quad(low[1], low[3], high[1], high[3]) : high;
        Quad x = a * c - b * s, y = a * s + b * c;
        return neighbours ? Share{{x[0], y[0], x[1], y[1]}, {x[2], y[2], x[3], y[3]}} : Share{x, y};
    }

    INLINE Share over(float scale) const
    {
        return scale == 1 ? *this : Share{low / scale, high / scale};
    }
};

KERNEL(128) rope_whole(PARAMS(trd_rope_params) p)
{
    auto [lanes, team, lane] = Team(tile_k / 8);
    uint32_t low = neighbours ? 8 * lane : 4 * lane, high = low + (neighbours ? 4 : p.width / 2);
    auto load = [&](Row row) { return Share{row.load(low), row.load(high)}; };
    auto store = [&](Row row, Share share) {
        row.store(low, share.low);
        row.store(high, share.high);
    };
    Token token(p, true);
    uint32_t first_head = token.first_head + team * TURNS;
    bool works = 8 * lane < p.width;
    // A model's matrices have long since pushed the weights out of the cache.
    if (token.index == 0 && weight_type != TRD_NONE && works && first_head < p.heads)
        prefetch(element(p.sides[first_head >= p.q_heads].weight, weight_type, 8 * lane));
    take_turn();
    token.load();

    Share xs[TURNS] = {}, values[TURNS] = {}, weights[TURNS] = {};
#pragma unroll
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        Head head = token.head_at(first_head + turn);
        if (!works || first_head + turn >= p.heads)
            continue;
        xs[turn] = load(head.x);
        if (weight_type != TRD_NONE)
            weights[turn] = load(head.weight);
        if (cache_type != TRD_NONE && first_head + turn >= p.q_heads)
            values[turn] = load(head.values);
    }
    Quad c, s;
#pragma unroll
    for (uint32_t i = 0; i < 4; i++) {
        float2 angle = token.angle_of(works ? 4 * lane + i : 0);
        c[i] = angle.x;
        s[i] = angle.y;
    }

#pragma unroll
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        Share x = xs[turn];
        if (weight_type != TRD_NONE) {
            float squares = team_sum(sum_of(x.low * x.low + x.high * x.high), lanes);
            float scale = rsqrtf(__fdividef(squares, p.width) + p.epsilon);
            x = {x.low * scale * weights[turn].low, x.high * scale * weights[turn].high};
        }
        x = x.turned(c, s);
        Head head = token.head_at(first_head + turn);
        if (!works || first_head + turn >= p.heads)
            continue;
        if (head.has_result)
            store(head.result, x);
        if (head.is_cached) {
            store(head.cached_key, x.over(p.cache.k_scale));
            store(head.cached_values, values[turn].over(p.cache.v_scale));
        }
    }
}
