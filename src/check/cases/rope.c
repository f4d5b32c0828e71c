// The cases of RoPE: both pairings, partial rotation, distant positions, the caller's tables.
#include "check/cases/rope.h"

#include <inttypes.h>
#include <math.h>

#include "check/suite.h"

enum { TABLE_ROWS = 20 };

// clang-format off
static const trd_rope_spec quick[] = {
    // tokens, heads, width, rotated
    {9,     4,  128, 0,  F32,              F32,           DISTANT | STRETCHED},
    {7,     3,  38,  22, F16 | ASKEW,      IN_PLACE,      NEIGHBOURS},
    {12,    2,  64,  0,  BF16 | PADDED,    BF16,          TABLES | JUNK},
};

static const trd_rope_spec full[] = {
    {9,     2,  64,  0,  F32,              IN_PLACE,      NEIGHBOURS | DISTANT},
    {12,    2,  32,  0,  F32,              F32,           JUNK},
    {33,    5,  80,  32, F16,              F16 | PADDED,  DISTANT | STRETCHED},
    {25,    2,  96,  48, F32 | SPREAD,     F32 | ASKEW,   TABLES | NEIGHBOURS},
    {5,     3,  33,  32, F32 | TRANSPOSED, BF16 | SPREAD, DISTANT},
    {70000, 1,  4,   0,  F32,              F32,           0},
    {3,     2,  2,   0,  F32 | REPEATED,   F32,           DISTANT},
    {3,     2,  1024, 0, BF16,             IN_PLACE,      DISTANT},
    {0,     2,  64,  0,  F32,              F32,           DISTANT},
    {4,     0,  64,  0,  F32,              F32,           0},
};

static const trd_rope_spec large[] = {
    {3,     4,  64,  0,  F16 | FAR,        F16 | FAR,     DISTANT},
};
// clang-format on

trd_angle_operands trd_declare_angles(trd_case *c, const trd_rope_spec *s)
{
    trd_rope_desc *desc = &c->desc.rope.rope;
    desc->rotated = s->rotated;
    desc->pairs = s->options & NEIGHBOURS ? TRD_ROPE_NEIGHBOURS : TRD_ROPE_HALVES;
    if (s->options & STRETCHED) {
        desc->base = 1e6;
        desc->frequency_scale = 0.3;
    }
    trd_case_note(c, "%s, rotated %" PRId64 ", base %g, frequency_scale %g%s",
                  s->options & NEIGHBOURS ? "neighbours" : "halves", s->rotated, desc->base,
                  desc->frequency_scale, s->options & JUNK ? ", any positions" : "");

    trd_form positions = s->options & (DISTANT | JUNK) ? I32 | SHIFTED : 0;
    trd_form tables = s->options & TABLES ? F32 | (s->x & (PADDED | ASKEW)) : 0;
    trd_shape shape = trd_matrix(TABLE_ROWS, (s->rotated ? s->rotated : s->width) / 2);
    trd_angle_operands a;
    a.positions =
        trd_case_constant(c, "positions", &desc->positions, positions, trd_vector(s->tokens));
    a.cos = trd_case_constant(c, "cos", &desc->cos, tables, shape);
    a.sin = trd_case_constant(c, "sin", &desc->sin, tables, shape);
    return a;
}

trd_reference_angles trd_plant_angles(trd_case *c, const trd_rope_spec *s, trd_angle_operands a)
{
    for (int64_t i = 0; i < a.positions->count; i++) {
        int64_t distant = i ? trd_case_pick(c, 0, 131071) : 131071;
        a.positions->values[i] = s->options & JUNK ? trd_junk(i) : (double)distant;
    }
    for (int64_t i = 0; i < a.cos->count; i++) {
        double angle = 2 * a.cos->values[i];
        a.cos->values[i] = cos(angle);
        a.sin->values[i] = sin(angle);
    }
    return (trd_reference_angles){a.positions->values, a.cos->values, a.sin->values, NULL};
}

static bool build(trd_case *c, const void *row)
{
    const trd_rope_spec *s = row;
    trd_rope_desc *desc = &c->desc.rope.rope;
    trd_shape shape = trd_heads(s->tokens, s->heads, s->width);
    trd_operand *x = trd_case_input(c, "x", &desc->x, s->x, shape);
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, shape, x);
    trd_angle_operands operands = trd_declare_angles(c, s);
    if (!trd_case_allocate(c))
        return false;

    trd_reference_angles angles = trd_plant_angles(c, s, operands);
    trd_case_store(c);
    trd_reference_rope(desc, x->values, angles, out->values);
    return true;
}

trd_rope_spec trd_pick_rope(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    trd_rope_spec s = {.tokens = trd_case_pick(c, 1, 40)};
    s.heads = trd_case_pick(c, 1, 6);
    s.width = 2 * trd_case_pick(c, 4, 80);
    s.rotated = trd_case_pick(c, 0, 1) ? 2 * trd_case_pick(c, 1, s.width / 2) : 0;
    s.x = trd_case_pick_form(c, layouts);
    s.out = trd_case_pick(c, 0, 2) ? trd_case_pick_form(c, layouts) : IN_PLACE;
    s.options = (unsigned)trd_random_bits(&c->random) & (NEIGHBOURS | DISTANT | TABLES | STRETCHED);
    return s;
}

static bool build_random(trd_case *c)
{
    trd_rope_spec s = trd_pick_rope(c);
    return build(c, &s);
}

const trd_suite trd_rope_suite = {
    .kind = TRD_OP_ROPE,
    .desc_size = sizeof(trd_rope_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
