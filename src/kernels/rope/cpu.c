// RoPE on the CPU. A group first measures its heads for the norm, since it may be writing over
// them. Then it takes the pairs a run at a time, and finds each token's angles once for all heads.
#include "kernels/rope/params.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/line.h"

enum { TOKENS = 8, HEADS = 32, PAIRS = 128 };

// A run of pairs, and their angles at one position.
typedef struct pair_run {
    int64_t first, count;
    uint64_t frequencies[PAIRS];
    float cos[2 * PAIRS], sin[2 * PAIRS]; // of each pair; for neighbours, of each entry
} pair_run;

typedef struct rope_head {
    trd_line x, out, weight, cached; // any but the first may have no type, and is then left out
    float factor;                    // that gives x a root mean square of 1
    float cache_scale;
} rope_head;

// The top 64 bits of a product.
static uint64_t multiply_high(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
    return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
}

// A phase counts 2^32 to the turn. It splits exactly into quarter turns and an angle within pi / 4
// of zero, where these Taylor series are good to 3e-8.
TRD_INLINE void store_cos_sin(float *cos, float *sin, trd_bits phase)
{
    trd_bits quarters = (phase + (1U << 29)) >> 30;
    trd_ints rest = (trd_ints)(phase - (quarters << 30));
    trd_vec t = __builtin_convertvector(rest, trd_vec) * (6.28318531F * 0x1p-32F), tt = t * t;
    trd_vec c = TRD_POLYNOMIAL(tt, 1, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320);
    trd_vec s = t * TRD_POLYNOMIAL(tt, 1, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880);
    trd_ints odd = (quarters & 1) == 1;
    trd_bits sign = quarters >> 1 << 31;
    trd_store(cos, (trd_vec)((trd_bits)trd_select(odd, -s, c) ^ sign));
    trd_store(sin, (trd_vec)((trd_bits)trd_select(odd, c, s) ^ sign));
}

static void find_angles(pair_run *run, const trd_rope_params *p, trd_rope_constants c,
                        int64_t token)
{
    int64_t position = p->positions ? ((const int32_t *)trd_pointer(p->positions))[token] : token;
    if (c.angles_from == TRD_ANGLES_TABLES) {
        uint64_t offset = trd_clamp(position, 0, (int64_t)p->table_rows - 1) * p->table_stride +
                          run->first * sizeof(float);
        memcpy(run->cos, trd_pointer(p->cos_table + offset), run->count * sizeof(float));
        memcpy(run->sin, trd_pointer(p->sin_table + offset), run->count * sizeof(float));
    } else {
        for (int64_t i = 0; i < run->count; i += TRD_LANES) {
            uint32_t phases[TRD_LANES];
            for (int lane = 0; lane < TRD_LANES; lane++)
                phases[lane] = run->frequencies[i + lane] * position >> (TRD_FREQUENCY_BITS - 32);
            store_cos_sin(run->cos + i, run->sin + i, (trd_bits)trd_load(phases));
        }
    }
    for (int64_t i = 0; p->magnitude != 1 && i < run->count; i++) {
        run->cos[i] *= p->magnitude;
        run->sin[i] *= p->magnitude;
    }
    for (int64_t i = run->count - 1; c.neighbours && i >= 0; i--) {
        float cos = run->cos[i], sin = run->sin[i];
        run->cos[2 * i] = run->cos[2 * i + 1] = cos;
        run->sin[2 * i] = -sin;
        run->sin[2 * i + 1] = sin;
    }
}

// Where a token's head goes in `cache`; a line with no type if it has no slot there.
TRD_INLINE trd_line cache_line(const trd_rope_params *p, trd_type type, const trd_cache *cache,
                               int64_t token, int64_t head)
{
    uint64_t slot = type ? trd_load_index(p->cache.slots, TRD_I32, token) : UINT64_MAX;
    uint64_t page = slot >> p->cache.page_shift, place = slot & ((1U << p->cache.page_shift) - 1);
    if (page >= p->cache.pages)
        return (trd_line){0};
    return trd_dense_line(trd_cache_address(*cache, page, place, head), type, p->width);
}

TRD_INLINE rope_head head_at(const trd_rope_params *p, trd_rope_constants c, int64_t token,
                             int64_t head, float factor)
{
    bool is_key = head >= p->q_heads;
    const trd_rope_side *side = &p->sides[is_key];
    head -= is_key ? p->q_heads : 0;
    uint64_t x = trd_head_address(&side->x, token, head);
    uint64_t out = trd_head_address(&side->result, token, head);
    return (rope_head){
        .x = trd_line_at(x, c.x_type, side->x_step, p->width),
        .out = trd_line_at(out, out ? c.out_type : TRD_NONE, side->result_step, p->width),
        .weight = trd_dense_line(side->weight, c.weight_type, p->width),
        .cached = cache_line(p, is_key ? c.cache_type : TRD_NONE, &p->cache.k, token, head),
        .factor = factor,
        .cache_scale = p->cache.k_scale,
    };
}

TRD_INLINE rope_head head_part(rope_head head, int64_t first, int64_t count)
{
    head.x = trd_line_part(head.x, first, count);
    head.out = trd_line_part(head.out, first, count);
    head.weight = trd_line_part(head.weight, first, count);
    head.cached = trd_line_part(head.cached, first, count);
    return head;
}

TRD_INLINE void put(const rope_head *head, int64_t i, trd_vec value)
{
    if (head->out.type != TRD_NONE)
        trd_write(head->out, i, value);
    if (head->cached.type != TRD_NONE)
        trd_write(head->cached, i, value / head->cache_scale);
}

TRD_INLINE trd_vec read_normed(const rope_head *head, int64_t i)
{
    trd_vec x = trd_read(head->x, i);
    return head->weight.type == TRD_NONE ? x : x * head->factor * trd_read(head->weight, i);
}

TRD_INLINE void turn_neighbours(rope_head head, const pair_run *run)
{
    rope_head part = head_part(head, 2 * run->first, 2 * run->count);
    for (int64_t i = 0; i < 2 * run->count; i += TRD_LANES) {
        trd_vec x = read_normed(&part, i), cos = trd_load(run->cos + i);
        put(&part, i, trd_fma(x, cos, trd_swap_neighbours(x) * trd_load(run->sin + i)));
    }
}

TRD_INLINE void turn_halves(rope_head head, const pair_run *run, int64_t pairs)
{
    rope_head low = head_part(head, run->first, run->count);
    rope_head high = head_part(head, run->first + pairs, run->count);
    for (int64_t i = 0; i < run->count; i += TRD_LANES) {
        trd_vec a = read_normed(&low, i), b = read_normed(&high, i);
        trd_vec cos = trd_load(run->cos + i), sin = trd_load(run->sin + i);
        put(&low, i, trd_fma(a, cos, -(b * sin)));
        put(&high, i, trd_fma(a, sin, b * cos));
    }
}

static void move_values(const trd_rope_params *p, trd_rope_constants c, int64_t token, int64_t head)
{
    uint64_t address = trd_head_address(&p->cache.values, token, head);
    trd_line from = trd_dense_line(address, c.x_type, p->width);
    trd_line to = cache_line(p, c.cache_type, &p->cache.v, token, head);
    for (int64_t i = 0; i < to.count; i += TRD_LANES)
        trd_write(to, i, trd_read(from, i) / p->cache.v_scale);
}

// Writes the entries of a head that do not turn, and its values. Returns its factor.
static float begin_head(const trd_rope_params *p, trd_rope_constants c, int64_t token,
                        int64_t index)
{
    rope_head head = head_at(p, c, token, index, 1);
    if (c.weight_type != TRD_NONE)
        head.factor = (float)(1 / sqrt(trd_sum_of_squares(head.x) / p->width + p->epsilon));
    rope_head rest = head_part(head, p->rotated, p->width - p->rotated);
    for (int64_t i = 0; i < rest.x.count; i += TRD_LANES)
        put(&rest, i, read_normed(&rest, i));
    if (head.cached.type != TRD_NONE)
        move_values(p, c, token, index - p->q_heads);
    return head.factor;
}

static void rope(const trd_group *group)
{
    const trd_rope_params *p = group->params;
    trd_rope_constants c = *(const trd_rope_constants *)group->constants;
    int64_t across = trd_ceil_div(p->heads, HEADS), pairs = p->rotated / 2;
    int64_t top = group->index / across * TOKENS, left = group->index % across * HEADS;
    int64_t tokens = trd_min(TOKENS, p->tokens - top), heads = trd_min(HEADS, p->heads - left);

    float factors[TOKENS][HEADS];
    for (int64_t t = 0; t < tokens; t++)
        for (int64_t h = 0; h < heads; h++)
            factors[t][h] = begin_head(p, c, top + t, left + h);

    pair_run run = {0};
    const uint64_t *listed = (const uint64_t *)trd_pointer(p->frequencies);
    uint64_t frequency = p->first_frequency;
    for (; run.first < pairs; run.first += PAIRS) {
        run.count = trd_min(PAIRS, pairs - run.first);
        for (int64_t i = 0; i < run.count; i++) {
            run.frequencies[i] =
                listed ? listed[run.first + i] >> (64 - TRD_FREQUENCY_BITS) : frequency;
            frequency = multiply_high(frequency, p->ratio);
        }
        for (int64_t t = 0; t < tokens; t++) {
            find_angles(&run, p, c, top + t);
            for (int64_t h = 0; h < heads; h++) {
                rope_head head = head_at(p, c, top + t, left + h, factors[t][h]);
                if (c.neighbours)
                    turn_neighbours(head, &run);
                else
                    turn_halves(head, &run, pairs);
            }
        }
    }
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", rope, 0, 1, .m = TOKENS, .n = HEADS),
};

TRD_DEFINE_CPU_TABLE(trd_rope, variants);
