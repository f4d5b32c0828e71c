// Attention for four rows in plain f32 arithmetic, for any types, widths and alignment. Keys and
// values go straight from memory to registers. The warps take four keys at a time in turn, each
// with a softmax of its own, and are joined at the end. A lane holds one quad in every 32 of a
// head, and it weighs key lane % 4 for row lane / 4 % 4.
#include "kernels/attention/cuda/heads.cuh"
#include "kernels/attention/cuda/results.cuh"
#include "kernels/attention/cuda/scores.cuh"
#include "kernels/cuda/teams.cuh"

constexpr uint32_t WARPS = 4, ROWS = 4, KEYS = 4, SPAN = 4 * WARP;
constexpr uint32_t SPANS = TRD_MAX_HEAD_WIDTH / SPAN;

// The warp's sum of dots[lane % COUNT]. At each level a lane passes on the half that is not its
// own.
template <uint32_t COUNT> INLINE float own_sum(const float (&dots)[COUNT])
{
    if constexpr (COUNT == 1) {
        return dots[0] + __shfl_xor_sync(ALL_LANES, dots[0], ROWS * KEYS);
    } else {
        float half[COUNT / 2];
        bool upper = threadIdx.x & COUNT / 2;
#pragma unroll
        for (uint32_t i = 0; i < COUNT / 2; i++) {
            float low = dots[i], high = dots[i + COUNT / 2];
            half[i] =
                (upper ? high : low) + __shfl_xor_sync(ALL_LANES, upper ? low : high, COUNT / 2);
        }
        return own_sum(half);
    }
}

struct Walk {
    Quad q[ROWS][SPANS], sums[ROWS][SPANS];
    float top = LOWEST, total = 0; // of the lane's row; the total is only of the lane's keys

    INLINE float product(const uint4 (&keys)[KEYS][SPANS]) const
    {
        float dots[ROWS * KEYS] = {};
        EACH (span, SPANS)
            if (span * SPAN < width)
                EACH (key, KEYS) {
                    Quad k = from_bits(keys[key][span], kv_type);
                    EACH (row, ROWS)
                        dots[row * KEYS + key] += sum_of(q[row][span] * k);
                }
        return own_sum(dots);
    }

    INLINE void add(float score, const uint4 (&values)[KEYS][SPANS])
    {
        float old_top = top;
        top = fmaxf(top, team_max(score, KEYS));
        float shrink = weight_of(old_top, top), weight = weight_of(score, top);
        total = total * shrink + weight;
#pragma unroll
        for (uint32_t span = 0; span < SPANS && span * SPAN < value_width; span++) {
            EACH (row, ROWS)
                sums[row][span] *= __shfl_sync(ALL_LANES, shrink, row * KEYS);
            EACH (key, KEYS) {
                Quad v = from_bits(values[key][span], kv_type);
                EACH (row, ROWS)
                    sums[row][span] += v * __shfl_sync(ALL_LANES, weight, row * KEYS + key);
            }
        }
    }
};

KERNEL(WARPS *WARP) decode_plain(PARAMS(trd_attention_params) p)
{
    take_turn();
    trd_work work = find_work(p.batch, blockIdx.x);
    if (work.rows == 0)
        return;
    uint32_t warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, own_row = lane / KEYS % ROWS;
    Query query = query_at(p, work, own_row);
    Walk walk;
    EACH (i, ROWS * SPANS) {
        walk.q[i / SPANS][i % SPANS] = query_quad(p, work, i / SPANS, i % SPANS * SPAN + 4 * lane);
        walk.sums[i / SPANS][i % SPANS] = 0;
    }

#pragma unroll 1
    for (uint32_t first = work.begin + warp * KEYS; first < work.end; first += WARPS * KEYS) {
        float bias = bias_of(p, query, first + lane % KEYS);
        if (__all_sync(ALL_LANES, bias == -INFINITY))
            continue;
        uint4 keys[KEYS][SPANS] = {}, values[KEYS][SPANS] = {};
        Place places[KEYS];
        EACH (key, KEYS)
            places[key] = place_of(p, work, first + key);
        EACH (i, KEYS * SPANS) {
            uint32_t key = i % KEYS, span = i / KEYS;
            if (span * SPAN < width)
                keys[key][span] = key_bits(p, work, places[key], span * SPAN + 4 * lane);
            if (span * SPAN < value_width)
                values[key][span] = value_bits(p, work, places[key], span * SPAN + 4 * lane);
        }
        walk.add(biased(score_of(p, walk.product(keys)), bias), values);
    }

    __shared__ float4 sums[ROWS][WARPS][SPANS * WARP];
    __shared__ float2 totals[ROWS][WARPS];
    float total = team_sum(walk.total, KEYS);
    if (lane == own_row * KEYS)
        totals[own_row][warp] = {walk.top, total};
    EACH (i, ROWS * SPANS) {
        Quad quad = walk.sums[i / SPANS][i % SPANS];
        sums[i / SPANS][warp][i % SPANS * WARP + lane] = {quad[0], quad[1], quad[2], quad[3]};
    }
    __syncthreads(); // each warp now takes a row
#pragma unroll 1
    for (uint32_t quad = lane; warp < work.rows && 4 * quad < value_width; quad += WARP) {
        Part whole = join_parts<WARPS>(WARPS, [&](uint32_t i) {
            float4 sum = sums[warp][i][quad];
            return Part{Quad(sum.x, sum.y, sum.z, sum.w), totals[warp][i].x, totals[warp][i].y};
        });
        result_of(p, work, warp).store(4 * quad, whole, p.v_scale);
    }
}
