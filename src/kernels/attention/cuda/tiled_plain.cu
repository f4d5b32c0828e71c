// Attention for many queries in plain f32 arithmetic, for any types, widths and alignment.
//
// A group has 64 rows, whose queries stay in shared memory. Keys and values pass through it in
// slabs of a step's 64 keys by 64 columns. A team of 16 lanes owns four rows: each lane holds their
// scores with every 16th key, and one quad of their sums for each slab.
#include "kernels/attention/cuda/heads.cuh"
#include "kernels/attention/cuda/results.cuh"
#include "kernels/attention/cuda/steps.cuh"
#include "kernels/attention/cuda/tiled.h"
#include "kernels/cuda/teams.cuh"

constexpr uint32_t SIDE = TRD_STEP_KEYS, LANES = SIDE / 4, SLABS = TRD_MAX_HEAD_WIDTH / SIDE;

struct alignas(16) Cell : Quad {
};

struct Room {
    Cell slab[SIDE][LANES + 1];
    Cell weights[SIDE / 4][SIDE]; // a team's four rows, for each key
    Cell queries[1];              // rows of query_pitch() cells
};

INLINE uint32_t query_pitch()
{
    return ceil_div(width, 4) | 1;
}

template <class Bits> INLINE void fill_slab(Room &room, const Place (&places)[4], Bits bits_of)
{
    uint4 bits[4];
    EACH (i, 4)
        bits[i] = bits_of(places[i]);
    __syncthreads(); // the last slab has been read
    EACH (i, 4)
        room.slab[threadIdx.x / LANES * 4 + i][threadIdx.x % LANES] = {from_bits(bits[i], kv_type)};
    __syncthreads(); // this one is written, as are the queries and the weights
}

// Adds to the products of row i with the lane's key j.
INLINE void add_products(const Room &room, uint32_t first_quad, Quad (&products)[4])
{
    const Cell *queries = room.queries + threadIdx.x / LANES * 4 * query_pitch() + first_quad;
    uint32_t quads = min(ceil_div(width, 4) - first_quad, LANES);
#pragma unroll 2
    for (uint32_t quad = 0; quad < quads; quad++) {
        Cell keys[4];
        EACH (j, 4)
            keys[j] = room.slab[threadIdx.x % LANES + LANES * j][quad];
        EACH (i, 4) {
            Cell query = queries[i * query_pitch() + quad];
            EACH (n, 16)
                products[i][n % 4] += query[n / 4] * keys[n % 4][n / 4];
        }
    }
}

// A step's values are added up on their own first, which keeps a long sum accurate.
INLINE void add_values(const Room &room, uint32_t slab, Quad shrink, Quad (&sums)[SLABS][4])
{
    Quad added[4] = {0, 0, 0, 0};
#pragma unroll 8
    for (uint32_t key = 0; key < SIDE; key++) {
        Cell weights = room.weights[threadIdx.x / LANES][key];
        Cell value = room.slab[key][threadIdx.x % LANES];
        EACH (i, 4)
            added[i] += weights[i] * value;
    }
    EACH (own, SLABS)
        if (own == slab && own * SIDE < value_width)
            EACH (i, 4)
                sums[own][i] = sums[own][i] * shrink[i] + added[i];
}

KERNEL(SIDE *SIDE / 16, 2) attend(PARAMS(trd_attention_params) p)
{
    take_turn();
    trd_work work = find_work(p.batch, blockIdx.x);
    if (work.rows == 0)
        return;
    Room &room = *dynamic_shared<Room>();
    uint32_t lane = threadIdx.x % LANES, first_row = threadIdx.x / LANES * 4;
    Cell *weights = room.weights[first_row / 4]; // which first hold the biases
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < SIDE * query_pitch(); i += tile_threads)
        room.queries[i] = {query_quad(p, work, i / query_pitch(), i % query_pitch() * 4)};

    // But for a mask or a pattern, every row sees the keys between these with no bias.
    Query first_query = query_at(p, work, 0);
    uint32_t common_begin = query_at(p, work, SIDE).begin;
    uint32_t common_end = p.slopes ? 0 : first_query.begin + first_query.count;

    Quad sums[SLABS][4] = {}, top = LOWEST, total = 0; // the total is the lane's share
    Steps steps = {p, work, reinterpret_cast<uint32_t *>(&room.slab[0][LANES])};
    for (uint32_t first = steps.start(); (first = steps.from(first)) < work.end; first += SIDE) {
        Place places[4];
        EACH (i, 4)
            places[i] = place_of(p, work, first + first_row + i);
        Quad scores[4] = {0, 0, 0, 0}, shrink;
#pragma unroll 1
        for (uint32_t column = 0; column < width; column += SIDE) {
            fill_slab(room, places,
                      [&](Place at) { return key_bits(p, work, at, column + 4 * lane); });
            add_products(room, column / 4, scores);
        }
        EACH (n, 16)
            scores[n / 4][n % 4] = score_of(p, scores[n / 4][n % 4]);
        if (steps.is_marked(first) || first < common_begin || first + SIDE > common_end) {
#pragma unroll 1
            for (uint32_t i = 0; i < 4; i++) {
                Query query = query_at(p, work, first_row + i);
#pragma unroll 1
                for (uint32_t key = lane; key < SIDE; key += LANES)
                    weights[key][i] = bias_of(p, query, first + key);
            }
            EACH (n, 16)
                scores[n / 4][n % 4] =
                    biased(scores[n / 4][n % 4], weights[lane + n % 4 * LANES][n / 4]);
        }
        EACH (i, 4) {
            float best = fmaxf(top[i], team_max(max_of(scores[i]), LANES));
            shrink[i] = weight_of(top[i], best);
            top[i] = best;
            scores[i] = quad_of([&](uint32_t j) { return weight_of(scores[i][j], best); });
            total[i] = total[i] * shrink[i] + sum_of(scores[i]);
        }
        EACH (j, 4)
            weights[lane + LANES * j] = {quad_of([&](uint32_t i) { return scores[i][j]; })};
#pragma unroll 1
        for (uint32_t column = 0; column < value_width; column += SIDE) {
            fill_slab(room, places,
                      [&](Place at) { return value_bits(p, work, at, column + 4 * lane); });
            add_values(room, column / SIDE, shrink, sums);
        }
    }

    EACH (i, 4) {
        total[i] = team_sum(total[i], LANES);
        Result result = result_of(p, work, first_row + i);
        if (first_row + i < work.rows && lane == 0)
            result.store_totals(top[i], total[i]);
        float factor = total[i] == 0 ? 0 : p.v_scale * fast_inverse(total[i]);
#pragma unroll 1
        for (uint32_t column = 4 * lane; first_row + i < work.rows && column < value_width;
             column += SIDE) {
            result.store(column, sums[0][i] * factor);
            EACH (slab, SLABS - 1)
                if (SIDE * (slab + 1) < value_width)
                    sums[slab][i] = sums[slab + 1][i];
        }
    }
}
