// The second pass of sampling on the CPU: finds a row's floor, then the chunk that the random word
// falls in, then the token. See params.h. Shares are f32, and their sums are in double precision.
#include "kernels/sample/cpu.h"

typedef struct drawing {
    trd_sample_row row;
    int64_t chunks;
    float top, bottom;     // the largest peak, and the least that is finite
    double bins[TRD_BINS]; // in turn for ranges of scores, for chunks, and for a chunk's tokens
} drawing;

// Which tokens are kept.
typedef struct cut {
    float floor, least_share;
} cut;

static uint32_t key_of(float score)
{
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return trd_key_of_bits(bits);
}

static float score_of(uint32_t key)
{
    uint32_t bits = trd_bits_of_key(key);
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

TRD_INLINE trd_vec shares_of(const drawing *d, trd_vec scores, cut kept)
{
    trd_vec shares = trd_shares_beside(scores, d->top, d->row.rules.rate);
    return trd_zero_unless((scores >= kept.floor) & (shares >= kept.least_share), shares);
}

static float share_of(const drawing *d, float score, cut kept)
{
    return score < kept.floor ? 0 : shares_of(d, trd_splat(score), kept)[0];
}

// With the bins laid end to end, the one that holds `position`, which becomes a position within it.
// Past the end, that is the last with any weight.
static uint32_t find_bin(const drawing *d, double *position)
{
    uint32_t found = 0;
    double start = 0, end = 0;
    for (uint32_t bin = 0; bin < TRD_BINS && end <= *position; bin++) {
        if (d->bins[bin] > 0) {
            found = bin;
            start = end;
            end += d->bins[bin];
        }
    }
    *position -= start;
    return found;
}

TRD_INLINE void add_if_within(drawing *d, trd_key_range range, float score, float length)
{
    uint32_t depth = range.high - key_of(score);
    if (depth <= range.high - range.low)
        d->bins[depth >> range.shift] += length;
}

static void add_chunk(drawing *d, trd_key_range range, const float *scores, bool by_share)
{
    float low = score_of(range.low), high = score_of(range.high);
    for (int i = 0; i < TRD_CHUNK; i += TRD_LANES) {
        trd_vec some = trd_load(scores + i), lengths = trd_splat(1);
        if (trd_total(trd_zero_unless((some >= low) & (some <= high), lengths)) == 0)
            continue;
        if (by_share)
            lengths = trd_shares_beside(some, d->top, d->row.rules.rate);
        for (int lane = 0; lane < TRD_LANES; lane++)
            add_if_within(d, range, some[lane], lengths[lane]);
    }
}

// The score of the token at `position`, counted from the top. None is below `floor`.
static float find_floor(drawing *d, float floor, double position, bool by_share)
{
    trd_key_range range = trd_range_of(key_of(d->top), key_of(floor));
    while (range.low != range.high) {
        memset(d->bins, 0, sizeof d->bins);
        for (int64_t chunk = 0; chunk < d->chunks; chunk++)
            if (key_of(d->row.summaries[chunk].peak) >= range.low)
                add_chunk(d, range, d->row.scores + chunk * TRD_CHUNK, by_share);
        range = trd_range_of_bin(range, find_bin(d, &position));
    }
    return score_of(range.low);
}

// If k chunks have peaks above some floor, then so do k tokens.
static float floor_from_peaks(drawing *d)
{
    trd_key_range range = trd_range_of(key_of(d->top), key_of(d->bottom));
    memset(d->bins, 0, sizeof d->bins);
    for (int64_t chunk = 0; chunk < d->chunks; chunk++)
        add_if_within(d, range, d->row.summaries[chunk].peak, 1);
    double position = d->row.rules.top_k - 1;
    uint32_t bin = find_bin(d, &position);
    return position < d->bins[bin] ? score_of(trd_range_of_bin(range, bin).low) : -FLT_MAX;
}

static float weigh_chunk(const drawing *d, int64_t chunk, cut kept)
{
    trd_chunk_summary summary = d->row.summaries[chunk];
    float share = share_of(d, summary.peak, kept);
    if (share == 0 || (kept.floor == -FLT_MAX && kept.least_share == TRD_LEAST_SHARE))
        return share * summary.mass;
    trd_vec masses = {0};
    for (int i = 0; i < TRD_CHUNK; i += TRD_LANES)
        masses += shares_of(d, trd_load(d->row.scores + chunk * TRD_CHUNK + i), kept);
    return trd_total(masses);
}

// Gives each chunk a bin with the shares that it keeps, and returns the total.
static double weigh_chunks(drawing *d, cut kept)
{
    memset(d->bins, 0, sizeof d->bins);
    double total = 0;
    for (int64_t chunk = 0; chunk < d->chunks; chunk++)
        total += d->bins[chunk] = weigh_chunk(d, chunk, kept);
    return total;
}

static float floor_of_top_p(drawing *d, float floor, uint32_t vocabulary)
{
    const trd_sample_rules *rules = &d->row.rules;
    double total = weigh_chunks(d, (cut){floor, TRD_LEAST_SHARE});
    float negligible = trd_negligible_share(rules->top_p, (float)total, vocabulary);
    floor = fmaxf(floor, d->top + log2f(negligible) / rules->rate);
    return find_floor(d, floor, total * rules->top_p, true);
}

static int64_t draw(drawing *d, uint32_t vocabulary)
{
    const trd_sample_rules *rules = &d->row.rules;
    cut kept = {-FLT_MAX, rules->min_p};
    if (rules->top_k > 0)
        kept.floor = find_floor(d, floor_from_peaks(d), rules->top_k - 1, false);
    if (rules->top_p < 1)
        kept.floor = floor_of_top_p(d, kept.floor, vocabulary);

    double position = weigh_chunks(d, kept) * ldexp(rules->random, -32);
    int64_t first = (int64_t)find_bin(d, &position) * TRD_CHUNK;
    memset(d->bins, 0, sizeof d->bins);
    for (int i = 0; i < TRD_CHUNK; i++)
        d->bins[i] = share_of(d, d->row.scores[first + i], kept);
    return first + find_bin(d, &position);
}

static int64_t first_of_the_top(const drawing *d)
{
    int64_t token = 0;
    while (d->row.summaries[token / TRD_CHUNK].peak != d->top)
        token += TRD_CHUNK;
    while (d->row.scores[token] != d->top)
        token++;
    return token;
}

static void sample(const trd_group *group)
{
    const trd_sample_params *p = group->params;
    drawing d = {trd_sample_row_at(p, group->index), p->chunks, -INFINITY, INFINITY, {0}};
    for (int64_t chunk = 0; chunk < d.chunks; chunk++) {
        float peak = d.row.summaries[chunk].peak;
        d.top = peak > d.top ? peak : d.top;
        d.bottom = peak < d.bottom && peak > -INFINITY ? peak : d.bottom;
    }
    int64_t token = -1;
    if (isfinite(d.top))
        token = d.row.rules.rate > 0 ? draw(&d, p->vocabulary) : first_of_the_top(&d);

    ((int32_t *)trd_pointer(p->tokens))[group->index] = (int32_t)token;
    if (d.row.seen && token >= 0)
        d.row.seen[token / 32] |= 1U << token % 32;
}

static const trd_variant scan =
    TRD_CPU_VARIANT("-scan", TRD_AT_LEVEL(trd_sample_scan), 0, 1, .m = 1, .n = 32 * TRD_CHUNK);

static const trd_variant variants[] = {
    {TRD_LEVEL_NAME, TRD_LEVEL_NEEDS, .host = sample, .tile = {.m = 1}, .speed = TRD_LEVEL_SPEED,
     .prelude = &scan},
};

TRD_DEFINE_CPU_TABLE(trd_sample, variants);
