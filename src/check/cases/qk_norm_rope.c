// The cases of RoPE's fusion: with and without the norm and the cache, and a decode step's layout.
#include <math.h>
#include <stdlib.h>

#include "check/cases/planted.h"
#include "check/cases/rope.h"
#include "check/suite.h"
#include "core/fp8.h"

enum { STEP = PACKED | CACHE_ONLY, PAGES = 3 };

typedef struct spec {
    trd_rope_spec rope;
    int64_t kv_heads;
    trd_form weight, cache;
} spec;

// clang-format off
static const spec quick[] = {
    // tokens, heads, width, rotated
    {{11,    4,  128, 0,  BF16,         IN_PLACE,  STEP | DISTANT | STRETCHED},    2, BF16, F16},
    {{5,     3,  38,  22, F32 | ASKEW,  F32 | ODD, NEIGHBOURS | DISTANT | LISTED}, 1, F16,  E4M3},
};

static const spec full[] = {
    {{9,     28, 128, 0,  F32,          F32,       DISTANT | STRETCHED},           4, F32,  0},
    {{40,    4,  64,  0,  F16,          IN_PLACE,  PACKED},                        4, F32,  0},
    {{12,    2,  80,  32, F32 | PADDED, F16,       STEP | TABLES | JUNK},          1, F32,  BF16},
    {{25,    2,  256, 0,  F16,          IN_PLACE,  TABLES | NEIGHBOURS},           2, F16,  0},
    {{3,     2,  1030, 0, F32 | SPREAD, IN_PLACE,  DISTANT | LISTED},              1, BF16, 0},
    {{35000, 1,  8,   0,  F16,          F16,       0},                             1, F16,  0},
    {{0,     2,  64,  0,  F32,          F32,       0},                             1, F32,  0},
    {{1,     9,  64,  0,  F32,          F32,       STEP | DISTANT | STRETCHED},    3, F32,  F32},
    {{60,    7,  72,  0,  F32,          F16,       STEP | NEIGHBOURS | LISTED},    3, 0,    E4M3},
    {{13,    26, 128, 0,  F16,          IN_PLACE,  STEP | JUNK | LISTED},          2, 0,    E5M2},
};

static const spec large[] = {
    {{3,     4,  64,  0,  F16 | FAR,    F16 | FAR, DISTANT},                       2, F16,  0},
    {{3,     4,  64,  0,  F16 | FAR,    F16 | FAR, STEP | DISTANT},                2, F16,  F16 | FAR},
};
// clang-format on

typedef struct operands {
    trd_operand *q, *k, *v, *q_out, *k_out, *q_weight, *k_weight, *frequencies;
    trd_operand *slots, *k_cache, *v_cache;
} operands;

static void declare_heads(trd_case *c, const spec *s, operands *o)
{
    trd_qk_norm_rope_desc *desc = &c->desc.rope;
    const trd_rope_spec *r = &s->rope;
    trd_shape q_shape = trd_heads(r->tokens, r->heads, r->width);
    trd_shape k_shape = trd_heads(r->tokens, s->kv_heads, r->width);
    if (r->options & PACKED) {
        trd_tensor qkv =
            trd_case_place(c, r->x, trd_heads(r->tokens, r->heads + 2 * s->kv_heads, r->width));
        trd_tensor v = trd_tensor_slice(qkv, 1, r->heads + s->kv_heads, s->kv_heads);
        o->q = trd_case_part(c, "x", &desc->rope.x, trd_tensor_slice(qkv, 1, 0, r->heads));
        o->k = trd_case_part(c, "k", &desc->k, trd_tensor_slice(qkv, 1, r->heads, s->kv_heads));
        o->v = trd_case_part(c, "v", &desc->v, s->cache ? v : (trd_tensor){0});
    } else {
        trd_form v = s->cache ? r->x & ~(SPREAD | TRANSPOSED) : 0;
        o->q = trd_case_input(c, "x", &desc->rope.x, r->x, q_shape);
        o->k = trd_case_input(c, "k", &desc->k, r->x, k_shape);
        o->v = trd_case_input(c, "v", &desc->v, v, k_shape);
    }
    trd_form k_out = r->options & CACHE_ONLY ? 0 : r->out;
    o->q_out = trd_case_output(c, "out", &desc->rope.out, r->out, q_shape, o->q);
    o->k_out = trd_case_output(c, "k_out", &desc->k_out, k_out, k_shape, o->k);
    o->q->deviation = 300;  // squares overflow f16
    o->k->deviation = 0.01; // epsilon matters
}

static void declare_options(trd_case *c, const spec *s, operands *o)
{
    trd_qk_norm_rope_desc *desc = &c->desc.rope;
    const trd_rope_spec *r = &s->rope;
    trd_shape head = trd_vector(r->width);
    trd_shape pairs = trd_vector((r->rotated ? r->rotated : r->width) / 2);
    trd_shape pages = {4, {PAGES, 8 << r->tokens % 2, s->kv_heads, r->width}};
    o->q_weight = trd_case_constant(c, "q_weight", &desc->q_weight, s->weight, head);
    o->k_weight = trd_case_constant(c, "k_weight", &desc->k_weight, s->weight, head);
    o->frequencies = trd_case_constant(c, "frequencies", &desc->frequencies,
                                       r->options & LISTED ? I64 | SHIFTED : 0, pairs);
    o->slots = trd_case_constant(c, "slots", &desc->slots, s->cache ? I32 | SHIFTED : 0,
                                 trd_vector(r->tokens));
    o->k_cache = trd_case_output(c, "k_cache", &desc->k_cache, s->cache, pages, NULL);
    o->v_cache = trd_case_output(c, "v_cache", &desc->v_cache, s->cache, pages, NULL);
    if (r->options & STRETCHED)
        desc->epsilon = 1e-3F;
    if (r->options & LISTED) {
        desc->magnitude = 1.14F;
        desc->k_scale = 0.03F;
        desc->v_scale = 0.5F;
    }
    trd_case_note(c, "epsilon %g, magnitude %g, k_scale %g, v_scale %g", desc->epsilon,
                  desc->magnitude, desc->k_scale, desc->v_scale);
}

// An FP8 cache must hold the nearest number, unless a relative error of `slack` could change which
// that is.
static void expect_rounded(trd_operand *cache, double slack)
{
    trd_type type = cache->view.type;
    for (int64_t i = 0; trd_is_fp8(type) && i < cache->count; i++) {
        double value = cache->values[i], rounded = trd_reference_round(type, value * (1 - slack));
        if (value != TRD_UNTOUCHED)
            cache->values[i] =
                rounded == trd_reference_round(type, value * (1 + slack)) ? rounded : TRD_ANYTHING;
    }
}

static bool expect(const trd_qk_norm_rope_desc *desc, const operands *o,
                   trd_reference_angles angles)
{
    double *keys = calloc((size_t)o->k->count + 1, sizeof *keys);
    if (!keys)
        return false;
    trd_reference_qk_norm_rope(desc, o->q->values, o->k->values, o->q_weight->values,
                               o->k_weight->values, angles, o->q_out->values, keys);
    for (int64_t i = 0; i < o->k_out->count; i++)
        o->k_out->values[i] = keys[i];
    if (desc->k_cache.type != TRD_NONE) {
        trd_cache_write_desc write = {.k = desc->k,
                                      .k_cache = desc->k_cache,
                                      .v_cache = desc->v_cache,
                                      .k_scale = desc->k_scale,
                                      .v_scale = desc->v_scale};
        trd_reference_cache_write(&write, keys, o->v->values, o->slots->values, o->k_cache->values,
                                  o->v_cache->values);
        expect_rounded(o->k_cache, 1e-3); // a small entry bears the error of its pair
        expect_rounded(o->v_cache, 0);
    }
    free(keys);
    return true;
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    operands o;
    declare_heads(c, s, &o);
    trd_angle_operands angle_operands = trd_declare_angles(c, &s->rope);
    declare_options(c, s, &o);
    if (!trd_case_allocate(c) || !trd_plant_slots(c, o.slots, PAGES * o.k_cache->view.shape[1]))
        return false;

    trd_reference_angles angles = trd_plant_angles(c, &s->rope, angle_operands);
    for (int64_t i = 0; i < o.frequencies->count; i++)
        o.frequencies->values[i] = ldexp((int32_t)trd_random_bits(&c->random), 32 - (int)(i % 24));
    angles.frequencies = o.frequencies->values;
    trd_case_store(c);
    return expect(&c->desc.rope, &o, angles);
}

static bool build_random(trd_case *c)
{
    spec s = {.rope = trd_pick_rope(c)};
    s.kv_heads = trd_case_pick(c, 1, 3);
    s.weight = trd_case_pick(c, 0, 2) ? trd_case_pick_form(c, SHIFTED) : 0;
    s.cache = trd_case_pick(c, 0, 1) ? trd_case_pick_form(c, PADDED | ASKEW) : 0;
    if (s.cache && trd_case_pick(c, 0, 1))
        s.rope.options |= CACHE_ONLY;
    if (!(s.rope.options & TABLES) && trd_case_pick(c, 0, 1))
        s.rope.options |= LISTED;
    return build(c, &s);
}

const trd_suite trd_qk_norm_rope_suite = {
    .kind = TRD_OP_QK_NORM_ROPE,
    .desc_size = sizeof(trd_qk_norm_rope_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
