// Attention for many queries on a warp's matrix instructions, with every option and heads of up to
// WIDTH columns. Each of four warps owns BANDS times 16 rows, and keeps their scores and sums in
// registers, in f32. A step's values arrive during its scores, and the next keys during its sums.
#include "kernels/attention/cuda/results.cuh"
#include "kernels/attention/cuda/steps.cuh"
#include "kernels/attention/cuda/tiled_stage.cuh"
#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/teams.cuh"

// Weights are 2^GAIN times larger, as many keys too light for f16 may add up to something. A row's
// top is raised only when a score passes it by SLACK, after which they would soon not fit.
constexpr float GAIN = 8, SLACK = 4.5F;

// A thread has ROWS rows, 8 apart, and of each two neighbours in every 8 keys or columns.
constexpr uint32_t ROWS = 2 * BANDS, ENTRIES = KEYS / 4;

// Within a relative 1e-5, which is plenty for weights of 16 bits.
INLINE float short_tanh(float x)
{
    float far = 1 - 2 * fast_inverse(fast_exp2(2 * LOG2_E * x) + 1), square = x * x;
    return square > 0.005F ? far : x - x * square * (1.0F / 3);
}

struct Warp {
    const trd_attention_params &p;
    const trd_work &work;
    const Stage &stage;
    uint32_t lane = threadIdx.x % WARP, first_row = threadIdx.x / WARP * 16 * BANDS;

    Query queries[ROWS];
    float top[ROWS], total[ROWS] = {}; // the total is the thread's share
    float scores[BANDS][KEYS / 8][4], sums[BANDS][WIDTH / 8][4] = {};

    INLINE float &score(uint32_t row, uint32_t i)
    {
        return scores[row / 2][i / 2][row % 2 * 2 + i % 2];
    }

    INLINE uint32_t key_of(uint32_t first, uint32_t i) const
    {
        return first + lane % 4 * 2 + i / 2 * 8 + i % 2;
    }

    // Calls change(score, query, key) for each of the thread's scores.
    template <class Change> INLINE void each_score(uint32_t first, Change change)
    {
        EACH (row, ROWS)
            EACH (i, ENTRIES)
                score(row, i) = change(score(row, i), queries[row], key_of(first, i));
    }

    INLINE void find_products()
    {
        uint32_t pitch = trd_head_pitch(width);
        uint32_t my_query = stage.queries + (first_row + lane % 16) * pitch + lane / 16 * 16;
        uint32_t my_key = stage.keys + (lane / 16 * 8 + lane % 8) * pitch + lane / 8 % 2 * 16;
        EACH (row, ROWS)
            EACH (i, ENTRIES)
                score(row, i) = 0;
        EACH (depth, WIDTH / 16) {
            if (16 * depth >= width)
                break;
            uint4 a[BANDS];
            EACH (band, BANDS)
                a[band] = load_matrices(my_query + 16 * band * pitch + 32 * depth);
            EACH (pair, KEYS / 16) {
                uint4 b = load_matrices(my_key + 16 * pair * pitch + 32 * depth);
                EACH (band, BANDS) {
                    multiply_add(scores[band][2 * pair], a[band], {b.x, b.y}, q_type);
                    multiply_add(scores[band][2 * pair + 1], a[band], {b.z, b.w}, q_type);
                }
            }
        }
    }

    INLINE void find_scores(uint32_t first, bool marked)
    {
        if (capped)
            each_score(first, [&](float x, Query &, uint32_t) {
                return p.softcap * short_tanh(x * __fdividef(p.scale, p.softcap));
            });
        else
            each_score(first, [&](float x, Query &, uint32_t) { return __fmul_rn(x, p.scale); });
        if (p.slopes)
            each_score(first, [&](float x, Query &query, uint32_t key) {
                return x - query.slope * fabsf(float(int32_t(query.position - key)));
            });
        if (mask_type != TRD_NONE && marked)
            EACH (row, ROWS) {
                float bias[ENTRIES];
                load_mask(p, queries[row], bias, [&](uint32_t i) { return key_of(first, i); });
                EACH (i, ENTRIES)
                    score(row, i) = biased(score(row, i), bias[i]);
            }
        if (sparse && marked)
            EACH (row, ROWS) {
                uint32_t shown = 0; // a bit for every 8 keys, which share a page
#pragma unroll 1
                for (uint32_t i = 0; i < KEYS / 8; i++)
                    shown |= pattern_shows(p, queries[row], first + 8 * i) << i;
                EACH (i, ENTRIES)
                    score(row, i) = shown >> i / 2 & 1 ? score(row, i) : -INFINITY;
            }
        if (first < queries[ROWS - 1].begin || first + KEYS > queries[0].begin + queries[0].count)
            each_score(first, [&](float x, Query &query, uint32_t key) {
                return key - query.begin < query.count ? x : -INFINITY;
            });
    }

    INLINE void raise_tops()
    {
        float best[ROWS];
        bool passed = false;
        EACH (row, ROWS) {
            best[row] = top[row];
            EACH (i, ENTRIES)
                best[row] = fmaxf(best[row], score(row, i));
            passed |= best[row] - top[row] > SLACK;
        }
        if (!__any_sync(ALL_LANES, passed))
            return;
        float shrink[ROWS];
        EACH (row, ROWS) {
            best[row] = team_max(best[row], 4);
            shrink[row] = weight_of(top[row], best[row]);
            top[row] = best[row];
            total[row] *= shrink[row];
        }
        EACH (band, BANDS)
            EACH (i, WIDTH / 2)
                sums[band][i / 4][i % 4] *= shrink[2 * band + i / 2 % 2];
    }

    // A mask of numbers can make scores so large that only their difference may be scaled.
    INLINE void weigh()
    {
        bool vast = mask_type != TRD_NONE && mask_type != TRD_BOOL;
        EACH (row, ROWS) {
            float offset = vast || top[row] == LOWEST ? GAIN : GAIN - top[row] * LOG2_E;
            if (vast)
                EACH (i, ENTRIES)
                    score(row, i) -= top[row];
            EACH (i, ENTRIES) {
                score(row, i) = fast_exp2(score(row, i) * LOG2_E + offset);
                total[row] += score(row, i);
            }
        }
    }

    // The weights of 16 keys. They leave behind what their rounding left out.
    INLINE uint4 take_weights(uint32_t band, uint32_t depth)
    {
        uint32_t words[4];
        EACH (i, 4) {
            float *pair = scores[band][2 * depth + i / 2] + i % 2 * 2;
            words[i] = pack_pair(pair[0], pair[1], q_type);
            float2 rounded = unpack_pair(words[i], TRD_BF16);
            pair[0] -= rounded.x;
            pair[1] -= rounded.y;
        }
        return {words[0], words[1], words[2], words[3]};
    }

    template <uint32_t COLUMNS> INLINE void add_values()
    {
        uint32_t pitch = trd_head_pitch(value_width);
        uint4 a[BANDS][KEYS / 16];
        EACH (band, BANDS)
            EACH (depth, KEYS / 16)
                a[band][depth] = take_weights(band, depth);
        uint32_t my_value = stage.values + lane % 16 * pitch + lane / 16 * 16;
        EACH (pair, COLUMNS / 16) {
            if (16 * pair >= value_width)
                break;
            uint4 b[KEYS / 16];
            if (is_split())
                EACH (depth, KEYS / 16)
                    b[depth] = load_matrices(
                        stage.values + column_chunk(16 * pair, 0) +
                        column_chunk(lane / 16 * 8 + lane % 8, 2 * depth + lane / 8 % 2));
            else
                EACH (depth, KEYS / 16)
                    b[depth] = load_matrices<true>(my_value + 16 * depth * pitch + 32 * pair);
            EACH (depth, KEYS / 16)
                EACH (band, BANDS) {
                    multiply_add(sums[band][2 * pair], a[band][depth], {b[depth].x, b[depth].y},
                                 q_type);
                    multiply_add(sums[band][2 * pair + 1], a[band][depth], {b[depth].z, b[depth].w},
                                 q_type);
                }
        }
    }

    // A band's results pass through the warp's own part of shared memory, to leave in whole rows.
    // Each row there ends with its top and its total.
    INLINE void store_band(uint32_t band)
    {
        uint32_t pitch = trd_result_pitch(value_width), totals = 4 * padded(value_width);
        char *room = dynamic_shared() + threadIdx.x / WARP * 16 * pitch;
        EACH (half, 2) {
            float all = team_sum(total[2 * band + half], 4);
            if (lane % 4 == 0)
                *reinterpret_cast<float2 *>(room + (lane / 4 + 8 * half) * pitch +
                                            totals) = {top[2 * band + half], all};
        }
        float2 *mine = reinterpret_cast<float2 *>(room + lane / 4 * pitch) + lane % 4;
        float2 *below = mine + 8 * pitch / sizeof(float2);
        EACH (i, WIDTH / 8) {
            if (i % 2 == 0 && 8 * i >= value_width)
                break;
            mine[4 * i] = {sums[band][i][0], sums[band][i][1]};
            below[4 * i] = {sums[band][i][2], sums[band][i][3]};
        }
        __syncwarp();
#pragma unroll 1
        for (uint32_t row = lane / 8; row < 16 && first_row + 16 * band + row < work.rows;
             row += 4) {
            Result result = result_of(p, work, first_row + 16 * band + row);
            float2 pair = *reinterpret_cast<float2 *>(room + row * pitch + totals);
            float factor = pair.y == 0 ? 0 : p.v_scale * fast_inverse(pair.y);
            if (lane % 8 == 0)
                result.store_totals(pair.x, pair.y * exp2f(-GAIN));
#pragma unroll 1
            for (uint32_t column = lane % 8 * 4; column < value_width; column += 32) {
                float4 quad = *reinterpret_cast<float4 *>(room + row * pitch + 4 * column);
                result.store(column, Quad(quad.x, quad.y, quad.z, quad.w) * factor);
            }
        }
        __syncwarp();
    }
};

KERNEL(THREADS) attend(PARAMS(trd_attention_params) p)
{
    take_turn();
    trd_work work = find_work(p.batch, blockIdx.x);
    if (work.rows == 0)
        return;
    Stage stage = {p, work};
    Steps steps = {p, work, reinterpret_cast<uint32_t *>(dynamic_shared() + 2 * padded(width))};
    Warp warp = {p, work, stage};
    stage.fetch_queries();
    EACH (row, ROWS) {
        warp.queries[row] = query_at(p, work, warp.first_row + warp.lane / 4 + 8 * row);
        warp.top[row] = LOWEST;
    }

    // Each turn finds a step, and has its keys fetched during the sums of the one before.
    bool weighed = false;
    for (uint32_t first = steps.start();; first += KEYS) {
        first = steps.from(first);
        stage.fetch_keys(first);
        if (weighed) {
            warp.weigh();
            warp.add_values<WIDTH>();
            // The few columns of a narrow head can all nearly cancel, and then weights of 8 bits
            // are too coarse. So what their rounding left out is multiplied by the values too.
            if (q_type == TRD_BF16 && value_width <= 32)
                warp.add_values<32>();
        }
        stage.wait_for_keys();
        if (first >= work.end)
            break;
        stage.fetch_values(first);
        warp.find_products();
        warp.find_scores(first, steps.is_marked(first));
        warp.raise_tops();
        stage.wait_for_values(first);
        weighed = true;
    }
    EACH (band, BANDS)
        warp.store_band(band);
}
