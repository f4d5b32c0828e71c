// Attention for 8 or 16 rows on mma.sync, with f32 sums. It is bound by memory, or in a short call
// by the waits that follow each other.
//
// A group's warps take 16 keys each in turn. Each has a ring of stages and a softmax of its own, so
// they meet only at the end, as do the groups of a cluster. Keys and values are the tall operand:
//
//     scores [16 keys, 8 rows] = keys x queries'      sums [columns, 8 rows] += values' x weights
//
// While earlier kernels still run, a warp guesses that they will leave its length and its pages as
// they are, and has its first keys brought to L2. When its turn comes, it asks for queries, keys
// and values at once, and beside them for what shows whether it guessed right.
#include "kernels/attention/cuda/decode_join.cuh"
#include "kernels/attention/cuda/decode_operands.cuh"
#include "kernels/attention/cuda/decode_work.cuh"

// In f16, weights are this much larger: many keys too light for it may add up to something.
INLINE float weight_gain()
{
    return kv_type == TRD_BF16 ? 1 : 256;
}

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
        EACH (i, 2)
            if (work.rows) {
                queries[i] = query_at(p, work, first + lane() % 4 * 2 + i);
                asm volatile("" : "+r"(queries[i].begin), "+r"(queries[i].count));
            }
    }

    INLINE void begin_step(const trd_attention_params &p, uint32_t first)
    {
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            biases[i] = bias_of(p, queries[i % 2], first + key_in_step(lane() / 4 + i / 2 * 8));
            products[0][i] = products[1][i] = 0;
        }
    }

    INLINE void weigh(const trd_attention_params &p)
    {
        float scores[4], shrinks[2];
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            float product = (products[0][i] + products[1][i]) * (i % 2 ? q.factors.y : q.factors.x);
            scores[i] = biased(score_of(p, product), biases[i]);
        }
#pragma unroll
        for (uint32_t i = 0; i < 2; i++) {
            float top = fmaxf(tops[i], fmaxf(scores[i], scores[i + 2]));
#pragma unroll
            for (uint32_t apart = 4; apart < WARP; apart *= 2)
                top = fmaxf(top, __shfl_xor_sync(ALL_LANES, top, apart));
            shrinks[i] = weight_of(tops[i], top);
            tops[i] = top;
        }
        Quad exact = quad_of([&](uint32_t i) { return weight_of(scores[i], tops[i % 2]); });
#pragma unroll
        for (uint32_t i = 0; i < 2; i++)
            totals[i] = totals[i] * shrinks[i] + (exact[i] + exact[i + 2]);
#pragma unroll
        for (uint32_t i = 0; i < 8 * SPANS; i++)
            sums[i / 4][i % 4] *= shrinks[i % 2];
        uint2 rounded = kv_type == TRD_BF16 ? pack_quad(exact, TRD_BF16)
                                            : pack_quad(exact * weight_gain(), TRD_F16);
        weights = transposed(rounded);
        if (is_refined())
            remainders = transposed(pack_quad(exact - unpack_quad(rounded, TRD_BF16), TRD_BF16));
    }

    INLINE void leave(char *rows)
    {
#pragma unroll
        for (uint32_t i = 0; i < 2; i++) {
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
#pragma unroll
                for (uint32_t i = 0; i < 2; i++)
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
#pragma unroll
                for (uint32_t i = 0; i < 2; i++) {
                    multiply_add(o.sums[2 * span + i], values.halves[i], o.weights, kv_type);
                    if (span == 0 && Octet::is_refined())
                        multiply_add(o.sums[i], values.halves[i], o.remainders, kv_type);
                }
            });
        }
    }
};

INLINE void wait_for_oldest_stage()
{
    static_assert(TRD_MAX_STAGES == 4);
    if (room().stages < 2)
        wait_for_batches<0>();
    if (room().stages == 2)
        wait_for_batches<1>();
    if (room().stages == 3)
        wait_for_batches<2>();
    if (room().stages > 3)
        wait_for_batches<3>();
    __syncwarp();
}

INLINE void walk(const trd_attention_params &p, Stream &stream, Tile &tile, uint32_t ring)
{
#pragma unroll 1
    for (uint32_t step = 0; stream.first_key(step) < stream.work.end; step++) {
        uint32_t first = stream.first_key(step),
                 stage = ring + modulo(step, room().stages) * room().stage;
        auto bits_of = [&](uint32_t index) {
            uint32_t key = first + key_in_step(index + lane() % 4 * 2);
            return !is_split()
                       ? ~0U
                       : (stream.has(key) ? 0xFFFF : 0) | (stream.has(key + 1) ? 0xFFFF0000 : 0);
        };
        tile.each([&](Octet &o, uint32_t) { o.begin_step(p, first); });
        uint32_t ahead = step + room().stages;
        Step next = stream.step_at(ahead);
        wait_for_oldest_stage();
        tile.score(stage);
        __syncwarp(); // the keys have been read
        fetch_keys(p, next, stage);
        tile.each([&](Octet &o, uint32_t) { o.weigh(p); });
        tile.add_values(stage, {bits_of(0), bits_of(8)});
        __syncwarp(); // and the values
        fetch_values(p, next, stage);
        if ((ahead + 1) % Stream::KNOWN_STEPS == 0)
            stream.pages = stream.look_up(ahead + 1);
    }
}

KERNEL(256, 1) decode(PARAMS(trd_attention_params) p)
{
    let_next_start();
    trd_batch batch = attending_batch(p.batch);
    uint32_t warp = warp_index();
    Join join = {Finder::in_cluster(batch), warp};
    join.open();
    bool guessing = Finder::can_guess(batch, p.slopes);
    if (!guessing)
        wait_for_earlier();

    char *own = dynamic_shared() + warp * room().ring;
    uint32_t ring = shared_address(own);
    Finder finder(batch);
    trd_work work;
    Stream stream = {p, work, warp};
    Tile tile;
    int32_t length = finder.load_length();
#pragma unroll 1
    for (;; guessing = false) {
        work = finder.find(length);
        stream.pages = stream.look_up(0);
        Step step = stream.step_at(0);
        if (guessing)
            hint(p, step);
        tile.each([&](Octet &o, uint32_t first) { o.aim(p, work, first); });
        join.aim(p, work, 0);
        wait_for_earlier();

        if (work.rows)
            tile.each([&](Octet &o, uint32_t) { o.q.load(o.address); });
#pragma unroll 1
        for (uint32_t i = 0;; step = stream.step_at(i)) {
            fetch_keys(p, step, ring + i * room().stage);
            fetch_values(p, step, ring + i * room().stage);
            if (room().stages == 1 || ++i == room().stages)
                break;
        }
        if (!ragged || !guessing)
            break;
        int32_t guessed = length;
        length = finder.load_length();
        uint32_t pages = stream.look_up(0);
        if (__all_sync(ALL_LANES, (length == guessed) & (pages == stream.pages)))
            break;
        wait_for_batches<0>();
    }
    finder.store_schedule();
    if (work.rows == 0)
        return;

    tile.each([&](Octet &o, uint32_t) { o.q.match_keys(); });
    walk(p, stream, tile, ring);
    tile.each([&](Octet &o, uint32_t first) { o.leave(own + first * room().row); });
    join.finish(p, work, p.v_scale * (kv_type == TRD_BF16 ? 1 : 1 / 256.0F));
}
