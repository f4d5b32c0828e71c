// The cases of writing to a paged cache: both layouts, FP8 to the bit, and slots that it lacks.
#include <math.h>

#include "check/cases/pages.h"
#include "check/cases/planted.h"
#include "check/suite.h"
#include "core/fp8.h"

typedef struct spec {
    int64_t tokens, pages, page_size, heads, width, value_width;
    trd_form input, cache, slots;
    float k_scale, v_scale;
} spec;

// clang-format off
static const spec quick[] = {
    // tokens, pages, page size, heads, width, value width
    {37,  5,  16, 3, 128, 72,  F16 | PADDED,   F16 | SPLIT,           I64, 1,      1},
    {35,  7,  8,  2, 120, 120, F32,            E4M3,                  I64, 0.37F,  0.5F},
    {33,  3,  32, 2, 32,  27,  F32 | ASKEW,    E5M2 | SPLIT | ASKEW,  I32, 3,      1e-3F},
};

static const spec full[] = {
    {70,  9,  16, 8, 128, 128, BF16,           BF16,                  I32, 1,      1},
    {70,  9,  16, 2, 64,  80,  F32,            F32 | SPLIT | PADDED,  I32, 1,      1},
    {40,  9,  8,  3, 33,  7,   F16 | ASKEW,    F16 | ASKEW,           I64, 1,      1},
    {40,  2,  64, 2, 256, 8,   F32,            BF16 | SPLIT,          I64, 1,      1},
    {40,  9,  8,  2, 96,  192, BF16 | PADDED,  F16 | PADDED,          I32, 1,      1},
    {40,  9,  8,  2, 80,  80,  F16,            F16 | SPLIT,           I64, 0.25F,  1.7F},
    {40,  9,  8,  2, 20,  300, F32 | SHIFTED,  F32,                   I32, 1e35F,  1},
    {80,  6,  16, 8, 128, 128, F16,            E4M3 | SPLIT,          I64, 0.1F,   1},
    {80,  6,  16, 8, 128, 128, BF16,           E5M2 | PADDED,         I64, 0.25F,  0.75F},
    {35,  7,  8,  2, 120, 120, F32,            E4M3,                  I64, 0x1p-126F, 3e-37F},
    {35,  7,  8,  2, 120, 120, F32,            E4M3,                  I64, 7e35F,  0x1p127F},
    {35,  7,  8,  2, 120, 120, F32 | REPEATED, E5M2 | SHIFTED,        I32, 0.013F, 1},
    {70000, 4400, 16, 1, 4, 4, F16,            F16,                   I32, 1,      1},
    {1,   1,  8,  1, 1,   1,   F32,            F32,                   I32, 1,      1},
    {20,  4,  8,  2, 8,   0,   F16,            F16 | SPLIT,           I64, 1,      1},
    {20,  0,  8,  2, 8,   8,   F16,            F16,                   I32, 1,      1},
    {0,   4,  8,  2, 8,   8,   F16,            F16,                   I32, 1,      1},
};

static const spec large[] = {
    {24,  3,  8,  2, 64,  64,  F16,            F16 | SPLIT | FAR,     I64, 1,      1},
    {24,  3,  8,  2, 64,  64,  F32,            E4M3 | FAR,            I64, 0.37F,  0.5F},
    {3,   2,  8,  2, 64,  64,  F16 | FAR,      F16,                   I32, 1,      1},
};
// clang-format on

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_cache_write_desc *desc = &c->desc.cache_write;
    trd_reference_cache cache = {s->pages, s->page_size,   s->heads,
                                 s->width, s->value_width, trd_cache_x(s->cache)};
    trd_operand *k =
        trd_case_input(c, "k", &desc->k, s->input, trd_heads(s->tokens, s->heads, s->width));
    trd_operand *v =
        trd_case_input(c, "v", &desc->v, s->input, trd_heads(s->tokens, s->heads, s->value_width));
    trd_operand *slots =
        trd_case_constant(c, "slots", &desc->slots, s->slots | SHIFTED, trd_vector(s->tokens));
    trd_operand *k_cache =
        trd_case_output(c, "k_cache", &desc->k_cache, s->cache, trd_key_pages(&cache), NULL);
    trd_operand *v_cache =
        trd_case_output(c, "v_cache", &desc->v_cache, s->cache, trd_value_pages(&cache), NULL);
    desc->k_scale = s->k_scale;
    desc->v_scale = s->v_scale;
    trd_case_note(c, "k_scale %.9g, v_scale %.9g", s->k_scale, s->v_scale);
    trd_type type = k_cache->view.type;
    c->exact = trd_is_fp8(type) || (s->k_scale == 1 && s->v_scale == 1);
    k->deviation = s->k_scale;
    v->deviation = s->v_scale;
    if (!trd_case_allocate(c) || !trd_plant_slots(c, slots, s->pages * s->page_size))
        return false;

    if (c->exact) {
        trd_plant_casts(c, k, type, s->k_scale);
        trd_plant_casts(c, v, type, s->v_scale);
    }
    trd_case_store(c);
    trd_reference_cache_write(desc, k->values, v->values, slots->values, k_cache->values,
                              v_cache->values);
    return true;
}

static float pick_scale(trd_case *c)
{
    return (float)exp2((double)trd_case_pick(c, -8000, 8000) / 1000);
}

static bool build_random(trd_case *c)
{
    spec s = {.tokens = trd_case_pick(c, 1, 90), .k_scale = 1, .v_scale = 1};
    s.pages = trd_case_pick(c, 1, 9);
    s.page_size = 8 << trd_case_pick(c, 0, 3);
    s.heads = trd_case_pick(c, 1, 5);
    s.input = trd_case_pick_form(c, PADDED | ASKEW);
    s.cache = trd_case_pick_form(c, PADDED | ASKEW);
    s.slots = trd_case_pick(c, 0, 1) ? I32 : I64;
    if (trd_case_pick(c, 0, 1)) {
        s.cache = (s.cache & ~TYPE_BITS) | (trd_form)trd_case_pick(c, E4M3, E5M2);
        s.k_scale = pick_scale(c);
        s.v_scale = pick_scale(c);
    }
    s.cache |= trd_case_pick(c, 0, 1) ? SPLIT : 0;
    int64_t unit = trd_case_pick(c, 0, 1) ? 4 : 1;
    s.width = trd_round_up(trd_case_pick(c, 1, 140), trd_max(trd_cache_x(s.cache), unit));
    s.value_width = trd_round_up(trd_case_pick(c, 1, 140), unit);
    return build(c, &s);
}

const trd_suite trd_cache_write_suite = {
    .kind = TRD_OP_CACHE_WRITE,
    .desc_size = sizeof(trd_cache_write_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
