// Attention for many queries on Hopper, with heads of up to WIDTH columns and KEYS keys in a step.
//
// A group stays for the whole call and takes one tile after another. Its first warpgroup moves data
// (hopper_feed.cuh), and each of the two crews keeps the scores and sums of 64 rows in registers,
// in f32. In a cluster of two groups, each loads half of the keys and values for both.
//
// The matrix units are kept busy in three ways. A crew starts a step's scores together with the
// product of the last step's weights and values, and works out the new weights during the second.
// The crews take turns to start their products. And steps run on from one tile into the next.
#include "kernels/attention/cuda/hopper_feed.cuh"
#include "kernels/attention/cuda/results.cuh"
#include "kernels/cuda/cluster.cuh"
#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/teams.cuh"

#ifndef HOLDS_QUERIES
#define HOLDS_QUERIES (WIDTH <= 128) // in registers, which spares shared memory
#endif
#ifndef LATE
#define LATE 1
#endif
#ifndef TURNS
#define TURNS 1
#endif

// A weight is 2 to the power of its score in bits, less the row's base. The base is set to give the
// best key so far 2^GAIN, as many keys too light for f16 may add up to something. It then stays
// until a weight would pass 2^CEILING, so most steps neither find a maximum nor scale the sums.
constexpr float GAIN = 8, CEILING = 15;

// A thread's two rows are 8 apart: entry i of the scores or the sums is in row i / 2 % 2.
struct Softmax {
    float base[2], total[2]; // the total is the thread's share
};

struct Crew {
    const trd_attention_params &p;
    Room &r;
    uint32_t crew, line; // the first of the warp's rows among the crew's

    uint32_t tile, step, steps_left;
    int32_t begin[2], end[2]; // of the keys that a row sees, from the thread's first in the step
    Softmax softmax;
    bool has_base[2];
    uint4 queries[WIDTH / 16], weights[KEYS / 16];
    float scores[KEYS / 2], sums[WIDTH / 2];

    INLINE uint32_t my_row(uint32_t half) const
    {
        return first_row_of(crew) + line + threadIdx.x % WARP / 4 + 8 * half;
    }

    // For load_matrices and store_matrices of the columns from 16 * `depth` on.
    INLINE uint32_t square(const Heads<ROWS> &heads, uint32_t depth) const
    {
        return (heads.chunk(line + threadIdx.x % 16, threadIdx.x / 16 % 2) ^ depth % 4 * 32) +
               depth / 4 * ROWS * LINE;
    }

    INLINE bool open_tile()
    {
        if (!r.wait_for_work(tile))
            return false;
        const trd_work &work = r.work(tile);
        steps_left = __shfl_sync(ALL_LANES, steps_of(work), 0);
        EACH (half, 2) {
            int32_t position = trd_position_of(p.batch, work, min(my_row(half), work.rows - 1));
            uint32_t first = work.begin + threadIdx.x % 4 * 2;
            begin[half] = int32_t(trd_first_seen(p.batch, position, work.end) - first);
            end[half] = int32_t(trd_end_seen(p.batch, position, work.end) - first);
            has_base[half] = false;
        }
        softmax = {};
        r.query_ring[crew].wait_until_full(tile);
        if (HOLDS_QUERIES) {
            EACH (depth, WIDTH / 16)
                queries[depth] = load_matrices(square(r.queries[crew], depth));
            barrier_arrive(r.query_ring[crew].empty(tile));
        } else {
            publish_shared();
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

    INLINE void hide_edges()
    {
        if (__any_sync(ALL_LANES, end[0] < int32_t(KEYS - 6)))
            EACH (i, KEYS / 2)
                scores[i] = int32_t(i / 4 * 8 + i % 2) < end[i / 2 % 2] ? scores[i] : -INFINITY;
        if (__any_sync(ALL_LANES, begin[1] > 0))
            EACH (i, KEYS / 2)
                scores[i] = int32_t(i / 4 * 8 + i % 2) >= begin[i / 2 % 2] ? scores[i] : -INFINITY;
        EACH (half, 2)
            begin[half] -= KEYS, end[half] -= KEYS;
    }

    // Numbers pass a positive one just if their bits do, and integers have a maximum of three.
    INLINE bool needs_new_base() const
    {
        int32_t best[2] = {};
        EACH (i, KEYS / 4)
            asm("{.reg .s32 t; max.s32 t, %0, %1; max.s32 %0, t, %2;}"
                : "+r"(best[i % 2])
                : "r"(__float_as_int(scores[2 * i])), "r"(__float_as_int(scores[2 * i + 1])));
        return __any_sync(ALL_LANES, max(best[0], best[1]) > __float_as_int(CEILING));
    }

    INLINE void move_base(float (&shrink)[2])
    {
        float best[4] = {scores[0], scores[1], scores[2], scores[3]}, rise[2];
        EACH (i, KEYS / 2 - 4)
            best[i % 4] = fmaxf(best[i % 4], scores[i + 4]);
        EACH (half, 2) {
            float over = team_max(fmaxf(best[2 * half], best[2 * half + 1]), 4) - GAIN;
            bool moves = over > (has_base[half] ? 0 : -INFINITY);
            float base = softmax.base[half] + (moves ? over : 0);
            rise[half] = base - softmax.base[half];
            shrink[half] = fast_exp2(fminf(-rise[half], 0));
            softmax.base[half] = base;
            softmax.total[half] *= shrink[half];
            has_base[half] |= moves;
        }
        EACH (i, KEYS / 2)
            scores[i] -= rise[i / 2 % 2];
    }

    // Turns the products into weights. Returns whether the sums so far must `shrink`.
    INLINE bool weigh(float (&shrink)[2])
    {
        pin(scores);
        release(r.key_ring.empty(step));
        if (!HOLDS_QUERIES && steps_left == 1)
            barrier_arrive(r.query_ring[crew].empty(tile));
        float factor = LOG2_E * p.scale;
        EACH (i, KEYS / 2)
            scores[i] = fmaf(scores[i], factor, -softmax.base[i / 2 % 2]);
        hide_edges();
        bool moves = !__all_sync(ALL_LANES, has_base[0] && has_base[1]) || needs_new_base();
        if (moves)
            move_base(shrink);
        EACH (i, KEYS / 2) {
            scores[i] = fast_exp2(scores[i]);
            softmax.total[i / 2 % 2] += scores[i];
        }
        pin(scores);
        return moves;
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
        const trd_work &work = r.work(closed);
        float factor[2];
        EACH (half, 2) {
            last.total[half] = team_sum(last.total[half], 4);
            factor[half] = last.total[half] == 0 ? 0 : p.v_scale * fast_inverse(last.total[half]);
        }
        bool staged = is_staged(work);
        auto pair = [&](uint32_t i) {
            return pack_pair(sums[i] * factor[i / 2 % 2], sums[i + 1] * factor[i / 2 % 2], out_type);
        };
        if (staged)
            EACH (i, WIDTH / 16)
                store_matrices(square(r.results[crew], i),
                               {pair(8 * i), pair(8 * i + 2), pair(8 * i + 4), pair(8 * i + 6)});
        EACH (half, 2) {
            if ((staged && !with_lse) || my_row(half) >= work.rows)
                continue;
            Result result = result_of(p, work, my_row(half));
            if (threadIdx.x % 4 == 0)
                result.store_totals((last.base[half] + GAIN) * (1 / LOG2_E),
                                    last.total[half] * exp2f(-GAIN));
            EACH (i, WIDTH / 8)
                if (!staged && 8 * i < value_width)
                    at<float2>(result.address + 32 * i + threadIdx.x % 4 * 8) = {
                        sums[4 * i + 2 * half] * factor[half],
                        sums[4 * i + 2 * half + 1] * factor[half]};
        }
        barrier_arrive(r.result_ring[crew].full(closed));
    }

    INLINE void wait_for_turn() const
    {
        if (TURNS)
            asm volatile("bar.sync %0, %1;" ::"r"(1 + crew), "n"(2 * WARPGROUP) : "memory");
    }

    INLINE void pass_turn() const
    {
        if (TURNS)
            asm volatile("bar.arrive %0, %1;" ::"r"(2 - crew), "n"(2 * WARPGROUP) : "memory");
    }

    INLINE void run()
    {
        tile = step = 0;
        if (!open_tile())
            return;
        if (crew == 1)
            pass_turn();
        float shrink[2];
        r.key_ring.wait_until_full(step);
        start_scores();
        products_wait<0>();
        weigh(shrink);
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
            bool shrinks = weigh(shrink);
            if (opens && LATE) // here, it keeps ptxas from moving the next wait above the weights
                r.result_ring[crew].wait_until_empty(tile - 1);
            products_wait<0>();
            pin(sums);
            if (opens && !LATE)
                r.result_ring[crew].wait_until_empty(tile - 1);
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
        r.result_ring[crew].wait_until_empty(tile - 1);
        products_wait<0>();
        pin(sums);
        release(r.value_ring.empty(step - 1));
        close_tile(tile - 1, last);
    }
};

KERNEL((1 + CREWS) * WARPGROUP, 1) attend(PARAMS(trd_hopper_params) params, PARAMS(Maps) maps)
{
    Room &r = room();
    let_next_start();
    if (threadIdx.x / 2 == WARP / 2)
        prefetch_map(maps.of[threadIdx.x % 2]);
    if (threadIdx.x == 0) {
        r.work_ring.init(1, CREWS * WARP);
        r.key_ring.init(1, cluster_groups() * CREWS * CREW_WARPS);
        r.value_ring.init(1, cluster_groups() * CREWS * CREW_WARPS);
        EACH (crew, CREWS) {
            r.query_ring[crew].init(WARP, WARPGROUP);
            r.result_ring[crew].init(WARPGROUP, WARP);
        }
        publish_barriers();
    }
    if (cluster_groups() > 1) {
        cluster_arrive();
        cluster_wait();
    } else {
        __syncthreads();
    }
    wait_for_earlier();

    uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);
    if (warp >= CREW_WARPS) {
        take_registers<232>();
        Crew{params.call, r, warp / CREW_WARPS - 1, warp % CREW_WARPS * 16}.run();
    } else {
        shed_registers<40>();
        if (warp < CREWS)
            serve_crew(params.call, warp);
        else if (warp == CREWS)
            load_steps(params, maps);
        else
            find_tiles(params);
    }
}
