// A warp's share of decode.cu's tile: its queries, its running softmax and its sums.
#pragma once

#include "kernels/attention/cuda/decode_operands.cuh"

// In f16, weights are this much larger: many keys too light for it may add up to something.
constexpr float F16_GAIN = 256;

// Weights as the `b` that meets the values, from the pairs that are laid out as the scores.
INLINE uint2 transposed(uint2 pairs)
{
    asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pairs.x));
    asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pairs.y));
    return pairs;
}

// Eight rows. A lane has the softmax of rows 2t and 2t + 1, and the totals of only its own keys.
struct Octet {
    uint64_t address; // of query g
    Queries q;
    Query queries[2];
    float tops[2] = {LOWEST, LOWEST}, totals[2] = {}, sums[2 * SPANS][4] = {};
    float biases[4], products[2][4]; // two chains of products wait less than one
    uint2 weights, remainders;

    // The few columns of a narrow head can all nearly cancel, and then weights of 8 bits are too
    // coarse for the contract. So what their rounding left out is multiplied by the values too.
    static INLINE bool is_refined()
    {
        return kv_type == TRD_BF16 && value_width <= 32;
    }

    // All that needs no wait for earlier kernels.
    INLINE void aim(const trd_attention_params &p, const trd_work &work, uint32_t first)
    {
        address = trd_row_address(p.batch, work, p.q, min(first + lane() / 4, work.rows - 1));
        asm volatile("" : "+l"(address)); // or nvcc would put it off
        if (work.rows)
            EACH (i, 2) {
                queries[i] = query_at(p, work, first + lane() % 4 * 2 + i);
                asm volatile("" : "+r"(queries[i].begin), "+r"(queries[i].count));
            }
    }

    INLINE void begin_step(const trd_attention_params &p, uint32_t first)
    {
        EACH (i, 4) {
            biases[i] = bias_of(p, queries[i % 2], first + key_in_step(lane() / 4 + i / 2 * 8));
            products[0][i] = products[1][i] = 0;
        }
    }

    // From the products to the weights. The earlier sums are brought to the new tops.
    INLINE void weigh(const trd_attention_params &p)
    {
        float scores[4], shrinks[2];
        EACH (i, 4) {
            float product = (products[0][i] + products[1][i]) * (i % 2 ? q.factors.y : q.factors.x);
            scores[i] = biased(score_of(p, product), biases[i]);
        }
        EACH (i, 2) {
            float top = fmaxf(tops[i], fmaxf(scores[i], scores[i + 2]));
#pragma unroll
            for (uint32_t apart = 4; apart < WARP; apart *= 2)
                top = fmaxf(top, __shfl_xor_sync(ALL_LANES, top, apart));
            shrinks[i] = weight_of(tops[i], top);
            tops[i] = top;
        }
        Quad exact = quad_of([&](uint32_t i) { return weight_of(scores[i], tops[i % 2]); });
        EACH (i, 2)
            totals[i] = totals[i] * shrinks[i] + (exact[i] + exact[i + 2]);
        EACH (i, 8 * SPANS)
            sums[i / 4][i % 4] *= shrinks[i % 2];
        uint2 rounded =
            kv_type == TRD_BF16 ? pack_quad(exact, TRD_BF16) : pack_quad(exact * F16_GAIN, TRD_F16);
        weights = transposed(rounded);
        if (is_refined())
            remainders = transposed(pack_quad(exact - unpack_quad(rounded, TRD_BF16), TRD_BF16));
    }

    // Writes the rows as trd_room has them, for decode_join.cuh.
    INLINE void leave(char *rows)
    {
        EACH (i, 2) {
            char *row = rows + (lane() % 4 * 2 + i) * room().row;
            float *places[] = {reinterpret_cast<float *>(row) + column_of(0),
                               reinterpret_cast<float *>(row) + column_of(1)};
            uint32_t columns = value_width;
#pragma unroll
            for (uint32_t apart = 4; apart < WARP; apart *= 2)
                totals[i] += __shfl_xor_sync(ALL_LANES, totals[i], apart);
            if (lane() < 4)
                totals_of(row) = {tops[i], totals[i]};
#pragma unroll
            for (uint32_t j = 0; j < 4 * SPANS && j / 4 * SPAN < columns; j++)
                places[j % 2][j / 2 * 16] = sums[j / 2][j % 2 * 2 + i];
        }
    }
};

struct Tile {
    Octet octets[2];

    // Calls function(octet, its first row).
    template <class Function> INLINE void each(Function function)
    {
        function(octets[0], 0);
        if (tile_m > 8)
            function(octets[1], 8);
    }

    INLINE void score(uint32_t stage)
    {
        Reader reader = key_reader(stage);
#pragma unroll
        for (uint32_t span = 0; span < SPANS && span * SPAN < width; span++) {
            Span keys = reader.span(span);
            each([&](Octet &o, uint32_t) {
                EACH (i, 2)
                    multiply_add(o.products[i], keys.halves[i], o.q.pairs[2 * span + i], kv_type);
            });
        }
    }

    // `kept` has the bits of the lane's two pairs of keys that the work has.
    INLINE void add_values(uint32_t stage, uint2 kept)
    {
        Reader reader = value_reader(stage + room().keys);
#pragma unroll
        for (uint32_t span = 0; span < SPANS && span * SPAN < value_width; span++) {
            Span values = reader.span(span);
            for (uint4 &a : values.halves)
                a = {a.x & kept.x, a.y & kept.x, a.z & kept.y, a.w & kept.y};
            each([&](Octet &o, uint32_t) {
                EACH (i, 2) {
                    multiply_add(o.sums[2 * span + i], values.halves[i], o.weights, kv_type);
                    if (span == 0 && Octet::is_refined())
                        multiply_add(o.sums[i], values.halves[i], o.remainders, kv_type);
                }
            });
        }
    }
};
