// A crew of hopper.cu: a warpgroup that keeps the scores and sums of 64 rows in registers, in f32.
//
// The matrix units are kept busy in three ways. A crew starts a step's scores together with the
// product of the last step's weights and values, and works out the new weights during the second.
// The crews take turns to start their products. And steps run on from one tile into the next.
#pragma once

#include "kernels/attention/cuda/hopper_feed.cuh"
#include "kernels/attention/cuda/results.cuh"
#include "kernels/cuda/cluster.cuh"
#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/teams.cuh"

constexpr bool HOLDS_QUERIES = WIDTH <= 128; // in registers, which spares shared memory

// A weight is 2 to the power of its score in bits, less the row's base. The base is set to give the
// best key so far 2^GAIN, as many keys too light for f16 may add up to something, and is not moved
// for less than SLACK. Most steps do not even look for their best key: they go by the old base, and
// are only done again if a thread's weights add up to more than f16 holds.
constexpr float GAIN = 7, SLACK = 3, LARGEST_F16 = 65504;

// A thread's two rows are 8 apart: entry i of the scores or the sums is in row i / 2 % 2.
struct Softmax {
    float base[2], total[2]; // the total is the thread's share
};

struct Crew {
    const trd_hopper_params &params;
    uint32_t crew, line; // the first of the warp's rows among the crew's
    const trd_attention_params &p = params.call;
    Room &r = room();
    uint32_t my_query[2]; // among the tile's

    uint32_t tile, step, steps_left;
    int32_t begin[2], end[2]; // of the keys that a row sees, from the thread's first in the step
    Softmax softmax;
    bool wary; // a step of the tile has been done again
    uint4 queries[WIDTH / 16], weights[KEYS / 16];
    float scores[KEYS / 2], sums[WIDTH / 2];

    INLINE uint32_t my_line(uint32_t half) const
    {
        return line + threadIdx.x % WARP / 4 + 8 * half;
    }

    // For load_matrices and store_matrices of the columns from 16 * `depth` on.
    INLINE uint32_t square(const Heads<ROWS> &heads, uint32_t depth) const
    {
        return (heads.chunk(line + threadIdx.x % 16, threadIdx.x / 16 % 2) ^ depth % 4 * 32) +
               depth / 4 * ROWS * LINE;
    }

    INLINE bool open_tile()
    {
        steps_left = r.wait_for_tile(tile);
        if (steps_left == 0)
            return false;
        const Tile &opened = r.tile(tile);
        uint32_t first = opened.work.begin + threadIdx.x % 4 * 2, keys = opened.work.end;
        EACH (half, 2) {
            int32_t position = int32_t(opened.query + my_query[half]) + opened.work.shift;
            begin[half] = int32_t(trd_first_seen(p.batch, position, keys) - first);
            end[half] = int32_t(trd_end_seen(p.batch, position, keys) - first);
        }
        softmax = {{LOWEST, LOWEST}, {0, 0}};
        wary = false;
        r.query_ring[crew].wait_until_full(tile);
        if (HOLDS_QUERIES) {
            EACH (depth, WIDTH / 16)
                queries[depth] = load_matrices(square(r.queries[crew], depth));
            barrier_arrive(r.query_ring[crew].empty(tile));
        }
        return true;
    }

    INLINE void start_scores()
    {
        const Heads<KEYS> &keys = r.keys[step % KEY_PLACES];
        products_begin();
        EACH (depth, WIDTH / 16) {
            if (depth > 0 && 16 * depth >= width)
                break;
            if (HOLDS_QUERIES)
                product(scores, queries[depth], keys.operand(depth), depth > 0, q_type);
            else
                product(scores, r.queries[crew].operand(depth), keys.operand(depth), depth > 0,
                        q_type);
        }
        products_commit();
    }

    INLINE void start_sums(bool adds)
    {
        const Heads<KEYS> &values = r.values[(step - 1) % VALUE_PLACES];
        r.value_ring.wait_until_full(step - 1);
        products_begin();
        EACH (depth, KEYS / 16)
            product<true>(sums, weights[depth], values.transposed_operand(depth), adds || depth > 0,
                          q_type);
        products_commit();
    }

    // Tells each group of the cluster that this warp has read a place.
    INLINE void release(uint32_t barrier) const
    {
        uint32_t lane = threadIdx.x % WARP;
        if (cluster_groups() == 1 && lane == 0)
            barrier_arrive(barrier);
        if (cluster_groups() > 1 && lane < cluster_groups())
            barrier_arrive_in(lane, barrier);
    }

    // The step's products again, by the warp alone.
    INLINE void redo_scores()
    {
        uint32_t lane = threadIdx.x % WARP;
        uint32_t mine = r.keys[step % KEY_PLACES].chunk(lane / 16 * 8 + lane % 8, lane / 8 % 2);
        auto &blocks = reinterpret_cast<float(&)[KEYS / 8][4]>(scores);
        EACH (i, KEYS / 2)
            scores[i] = 0;
        EACH (depth, WIDTH / 16) {
            uint4 a =
                HOLDS_QUERIES ? queries[depth] : load_matrices(square(r.queries[crew], depth));
            EACH (i, KEYS / 16) {
                uint4 b =
                    load_matrices((mine ^ depth % 4 * 32) + (depth / 4 * KEYS + 16 * i) * LINE);
                multiply_add(blocks[2 * i], a, {b.x, b.y}, q_type);
                multiply_add(blocks[2 * i + 1], a, {b.z, b.w}, q_type);
            }
        }
    }

    // Whether the first row, which sees the least, misses the thread's last key of the step.
    INLINE bool ends_within() const
    {
        return end[0] < int32_t(KEYS - 6);
    }

    INLINE void hide_edges()
    {
        if (__any_sync(ALL_LANES, ends_within()))
            EACH (i, KEYS / 2)
                scores[i] = int32_t(i / 4 * 8 + i % 2) < end[i / 2 % 2] ? scores[i] : -INFINITY;
        if (__any_sync(ALL_LANES, begin[1] > 0))
            EACH (i, KEYS / 2)
                scores[i] = int32_t(i / 4 * 8 + i % 2) >= begin[i / 2 % 2] ? scores[i] : -INFINITY;
    }

    // Returns whether the sums so far must `shrink`.
    INLINE bool move_base(float (&shrink)[2])
    {
        float best[4] = {scores[0], scores[1], scores[2], scores[3]};
        EACH (i, KEYS / 2 - 4)
            best[i % 4] = fmaxf(best[i % 4], scores[i + 4]);
        bool moves = false;
        EACH (half, 2) {
            float old = softmax.base[half];
            float base =
                team_max(fmaxf(best[2 * half], best[2 * half + 1]), 4) * (LOG2_E * p.scale) - GAIN;
            softmax.base[half] = base > old + SLACK ? base : old;
            shrink[half] = fast_exp2(old - softmax.base[half]);
            softmax.total[half] *= shrink[half];
            moves |= base > old + SLACK;
        }
        return __any_sync(ALL_LANES, moves);
    }

    // Turns the products into weights, and returns their sums.
    INLINE float2 exponentiate()
    {
        float added[2];
        EACH (i, KEYS / 2) {
            uint32_t half = i / 2 % 2;
            scores[i] = fast_exp2(fmaf(scores[i], LOG2_E * p.scale, -softmax.base[half]));
            added[half] = i == 2 * half ? scores[i] : added[half] + scores[i];
        }
        return {added[0], added[1]};
    }

    // Returns whether the sums so far must `shrink`.
    INLINE bool weigh(bool opens, float (&shrink)[2])
    {
        bool careful = __any_sync(ALL_LANES, opens || wary || ends_within() || begin[1] > 0);
        bool shrinks = false;
        float2 added;
        pin(scores);
        if (!careful) {
            added = exponentiate();
            careful = wary = __any_sync(ALL_LANES, fmaxf(added.x, added.y) > LARGEST_F16);
            if (wary)
                redo_scores();
        }
        release(r.key_ring.empty(step));
        if (!HOLDS_QUERIES && steps_left == 1)
            barrier_arrive(r.query_ring[crew].empty(tile));
        if (careful) {
            hide_edges();
            shrinks = move_base(shrink);
            added = exponentiate();
        }
        pin(scores);
        softmax.total[0] += added.x;
        softmax.total[1] += added.y;
        EACH (half, 2)
            begin[half] -= KEYS, end[half] -= KEYS;
        return shrinks;
    }

    INLINE void round_weights()
    {
        auto pair = [&](uint32_t i) { return pack_pair(scores[i], scores[i + 1], q_type); };
        EACH (i, KEYS / 16)
            weights[i] = {pair(8 * i), pair(8 * i + 2), pair(8 * i + 4), pair(8 * i + 6)};
        step++;
    }

    INLINE void close_tile(uint32_t closed, Softmax last)
    {
        const trd_work &work = r.tile(closed).work;
        float factor[2];
        EACH (half, 2) {
            last.total[half] = team_sum(last.total[half], 4);
            factor[half] = last.total[half] == 0 ? 0 : p.v_scale * fast_inverse(last.total[half]);
        }
        r.result_ring[crew].wait_until_empty(closed);
        bool staged = is_staged(work);
        auto pair = [&](uint32_t i) {
            return pack_pair(sums[i] * factor[i / 2 % 2], sums[i + 1] * factor[i / 2 % 2],
                             out_type);
        };
        if (staged)
            EACH (i, WIDTH / 16)
                store_matrices(square(r.results[crew], i),
                               {pair(8 * i), pair(8 * i + 2), pair(8 * i + 4), pair(8 * i + 6)});
        EACH (half, 2) {
            uint32_t lines = params.crew_queries * p.batch.heads_per_kv;
            uint32_t row = rank_of(crew) * lines + my_line(half);
            if ((staged && !with_lse) || my_line(half) >= lines || row >= work.rows)
                continue;
            Result result = result_of(p, work, row);
            if (threadIdx.x % 4 == 0)
                result.store_totals((last.base[half] + GAIN) * (1 / LOG2_E),
                                    last.total[half] * exp2f(-GAIN));
            EACH (i, WIDTH / 8)
                if (!staged && 8 * i < value_width)
                    at<float2>(result.address + 32 * i +
                               threadIdx.x % 4 * 8) = {sums[4 * i + 2 * half] * factor[half],
                                                       sums[4 * i + 2 * half + 1] * factor[half]};
        }
        publish_shared();
        barrier_arrive(r.result_ring[crew].full(closed));
    }

    // Barrier 1 + crew opens when the other crew has started its products.
    INLINE void wait_for_turn() const
    {
        asm volatile("bar.sync %0, %1;" ::"r"(1 + crew), "n"(2 * WARPGROUP) : "memory");
    }

    INLINE void pass_turn() const
    {
        asm volatile("bar.arrive %0, %1;" ::"r"(2 - crew), "n"(2 * WARPGROUP) : "memory");
    }

    INLINE void run()
    {
        tile = step = 0;
        EACH (half, 2)
            my_query[half] =
                rank_of(crew) * params.crew_queries + my_line(half) / p.batch.heads_per_kv;
        if (!open_tile())
            return;
        if (crew == 1)
            pass_turn();
        float shrink[2];
        r.key_ring.wait_until_full(step);
        start_scores();
        products_wait<0>();
        weigh(true, shrink);
        round_weights();

        bool adds = false;
        Softmax last;
        for (;;) {
            bool opens = --steps_left == 0;
            if (opens) {
                last = softmax;
                tile++;
                if (!open_tile())
                    break;
            }
            r.key_ring.wait_until_full(step);
            wait_for_turn();
            start_scores();
            start_sums(adds);
            pass_turn();
            products_wait<1>();
            bool shrinks = weigh(opens, shrink);
            products_wait<0>();
            pin(sums);
            release(r.value_ring.empty(step - 1));
            if (opens)
                close_tile(tile - 1, last);
            else if (shrinks)
                EACH (i, WIDTH / 2)
                    sums[i] *= shrink[i / 2 % 2];
            adds = !opens;
            round_weights();
        }
        if (crew == 0)
            wait_for_turn();
        start_sums(adds);
        products_wait<0>();
        pin(sums);
        release(r.value_ring.empty(step - 1));
        close_tile(tile - 1, last);
    }
};
