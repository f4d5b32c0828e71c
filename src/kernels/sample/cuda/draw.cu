// The second pass of sampling: one group finds a row's floor, then the chunk that the random word
// falls in, then the token. See params.h. Shares are f32, and weights are shares in fixed point.
// Each thread keeps one chunk's summary. Every branch round a barrier goes by values that all
// threads have alike.
#include "kernels/sample/cuda/bins.cuh"
#include "kernels/sample/cuda/rows.cuh"

constexpr uint32_t THREADS = TRD_BINS, WARPS = THREADS / WARP;

__shared__ uint32_t listed[TRD_BINS], listed_count;

// Which tokens are kept.
struct Cut {
    uint32_t floor; // a key
    float least_share;
};

INLINE uint32_t key_of(float score)
{
    return trd_key_of_bits(__float_as_uint(score));
}

INLINE uint64_t weight_of(float share)
{
    return uint64_t(share * (1 / TRD_LEAST_SHARE));
}

// total * fraction / 2^32.
INLINE uint64_t portion(uint64_t total, uint32_t fraction)
{
    return __umul64hi(total, uint64_t(fraction) << 32);
}

// The least of the group's indices that are `wanted`.
INLINE uint32_t first_where(bool wanted)
{
    return uint32_t(-team_max(wanted ? -float(threadIdx.x) : -INFINITY, THREADS));
}

struct Draw {
    SampleRow row;
    trd_sample_rules rules;
    trd_chunk_summary own;
    float top;
    Bins bins;

    INLINE float score_of(uint32_t token) const
    {
        return at<float>(row.score_address(token));
    }

    INLINE float share_of(float score, Cut cut) const
    {
        float share = share_beside(score, top, rules.rate);
        return key_of(score) >= cut.floor && share >= cut.least_share ? share : 0;
    }

    INLINE uint32_t first_of_the_top() const
    {
        uint32_t first = first_where(own.peak == top) * TRD_CHUNK;
        return first + first_where(threadIdx.x < TRD_CHUNK && score_of(first + threadIdx.x) == top);
    }

    // Gives each chunk that keeps a token to a warp, as visit(chunk, scores), in any order. A round
    // of the bins must come between two calls.
    template <class Visit> INLINE void each_chunk(Cut cut, Visit visit) const
    {
        if (threadIdx.x == 0)
            listed_count = 0;
        __syncthreads(); // the list is empty
        if (share_of(own.peak, cut) > 0)
            listed[atomicAdd(&listed_count, 1)] = threadIdx.x;
        __syncthreads(); // and now whole
        for (uint32_t i = threadIdx.x / WARP; i < listed_count; i += WARPS) {
            Quad scores[TURNS];
#pragma unroll
            for (uint32_t turn = 0; turn < TURNS; turn++)
                scores[turn] = load_quad(row.score_address(token_at(listed[i], turn)), TRD_F32);
            visit(listed[i], scores);
        }
    }

    INLINE uint64_t length_of(float score, bool by_share) const
    {
        return by_share ? weight_of(share_beside(score, top, rules.rate)) : 1;
    }

    INLINE void add_if_within(trd_key_range range, float score, bool by_share)
    {
        uint32_t depth = range.high - key_of(score);
        if (depth <= range.high - range.low)
            bins.add(depth >> range.shift, length_of(score, by_share));
    }

    // A floor that keeps just the tokens from the top down to the one at `position`, and its
    // equals. None is below `floor`.
    INLINE uint32_t find_floor(uint32_t floor, uint64_t position, bool by_share)
    {
        for (trd_key_range range = trd_range_of(key_of(top), floor);;) {
            each_chunk({range.low, TRD_LEAST_SHARE}, [&](uint32_t, const Quad *scores) {
#pragma unroll
                for (uint32_t i = 0; i < 4 * TURNS; i++)
                    add_if_within(range, scores[i / 4][i % 4], by_share);
            });
            bins.close();
            Bin bin = bins.find(position);
            position = bin.position;
            range = trd_range_of_bin(range, bin.index);
            // A bin that is too light for two tokens need not be looked into.
            uint64_t least = length_of(__uint_as_float(trd_bits_of_key(range.low)), by_share);
            if (range.low == range.high || bin.weight <= least + least / 2)
                return range.low;
        }
    }

    // If k chunks have peaks above some floor, then so do k tokens.
    INLINE uint32_t floor_from_peaks()
    {
        float bottom = -team_max(own.peak > -INFINITY ? -own.peak : own.peak, THREADS);
        trd_key_range range = trd_range_of(key_of(top), key_of(bottom));
        add_if_within(range, own.peak, false);
        if (bins.close() < uint32_t(rules.top_k))
            return TRD_LOWEST_KEY;
        return trd_range_of_bin(range, bins.find(rules.top_k - 1).index).low;
    }

    // Gives each chunk a bin with the weight that it keeps, and returns the total.
    INLINE uint64_t weigh_chunks(Cut cut)
    {
        if (cut.floor == TRD_LOWEST_KEY && cut.least_share == TRD_LEAST_SHARE) {
            bins.add(threadIdx.x, weight_of(share_of(own.peak, cut) * own.mass));
            return bins.close();
        }
        each_chunk(cut, [&](uint32_t chunk, const Quad *scores) {
            float mass = 0;
#pragma unroll
            for (uint32_t i = 0; i < 4 * TURNS; i++)
                mass += share_of(scores[i / 4][i % 4], cut);
            mass = team_sum(mass);
            if (threadIdx.x % WARP == 0)
                bins.add(chunk, weight_of(mass));
        });
        return bins.close();
    }

    INLINE uint32_t floor_of_top_p(uint32_t floor)
    {
        uint64_t total = weigh_chunks({floor, TRD_LEAST_SHARE});
        float negligible =
            trd_negligible_share(rules.top_p, total * TRD_LEAST_SHARE, row.p.vocabulary);
        floor = min(max(key_of(top + __log2f(negligible) / rules.rate), floor), key_of(top));
        return find_floor(floor, portion(total, uint32_t(rules.top_p * 4294967296.0F)), true);
    }

    INLINE uint32_t at_random()
    {
        Cut cut = {TRD_LOWEST_KEY, rules.min_p};
        if (rules.top_k > 0)
            cut.floor = find_floor(floor_from_peaks(), rules.top_k - 1, false);
        if (rules.top_p < 1)
            cut.floor = floor_of_top_p(cut.floor);
        Bin chunk = bins.find(portion(weigh_chunks(cut), rules.random));

        uint32_t first = min(chunk.index, row.p.chunks - 1) * TRD_CHUNK;
        if (threadIdx.x < TRD_CHUNK)
            bins.add(threadIdx.x, weight_of(share_of(score_of(first + threadIdx.x), cut)));
        bins.close();
        return first + bins.find(chunk.position).index;
    }
};

KERNEL(THREADS) sample_draw(PARAMS(trd_sample_params) p)
{
    take_turn();
    SampleRow row = {p, blockIdx.x};
    Draw draw = {row, row.rules(), {-INFINITY, 0}};
    if (threadIdx.x < p.chunks)
        draw.own = row.summary_of(threadIdx.x);
    draw.bins.empty();
    draw.top = team_max(draw.own.peak, THREADS);

    int32_t token = -1;
    if (isfinite(draw.top))
        token = draw.rules.rate > 0 ? draw.at_random() : draw.first_of_the_top();
    if (threadIdx.x != 0)
        return;
    at<int32_t>(element(p.tokens, TRD_I32, row.index)) = token;
    if (draw.rules.slot >= 0 && token >= 0)
        atomicOr(&row.seen_word(draw.rules.slot, token), 1U << token % 32);
}
