// The cases of RoPE, alone and fused with the norm of queries and keys: both pairings, partial
// rotation, distant positions, the caller's tables.
#include <inttypes.h>
#include <math.h>

#include "check/suite.h"

enum {
    NEIGHBOURS = 1 << 0, // else halves
    DISTANT = 1 << 1,    // positions up to 131071, else 0, 1, 2, ...
    JUNK = 1 << 2,       // positions of any size and sign
    TABLES = 1 << 3,     // the caller's, of TABLE_ROWS positions
    STRETCHED = 1 << 4,  // a base and a frequency scale that are not the defaults
    PACKED = 1 << 5,     // the queries and keys are views into one QKV buffer
};
enum { TABLE_ROWS = 20 };

typedef struct spec {
    int64_t tokens, heads, width, rotated;
    trd_form x, out;
    unsigned options;
    int kv_heads; // this and the next are for the fusion
    trd_form weight;
} spec;

// clang-format off
static const spec quick[] = {
    // tokens, heads, width, rotated
    {9,     4,  128, 0,  F32,              F32,           DISTANT | STRETCHED,           0, 0},
    {7,     3,  38,  22, F16 | ASKEW,      IN_PLACE,      NEIGHBOURS,                    0, 0},
    {12,    2,  64,  0,  BF16 | PADDED,    BF16,          TABLES | JUNK,                 0, 0},
};

static const spec full[] = {
    {9,     2,  64,  0,  F32,              IN_PLACE,      NEIGHBOURS | DISTANT,          0, 0},
    {12,    2,  32,  0,  F32,              F32,           JUNK,                          0, 0},
    {33,    5,  80,  32, F16,              F16 | PADDED,  DISTANT | STRETCHED,           0, 0},
    {25,    2,  96,  48, F32 | SPREAD,     F32 | ASKEW,   TABLES | NEIGHBOURS,           0, 0},
    {5,     3,  33,  32, F32 | TRANSPOSED, BF16 | SPREAD, DISTANT,                       0, 0},
    {70000, 1,  4,   0,  F32,              F32,           0,                             0, 0},
    {3,     2,  2,   0,  F32 | REPEATED,   F32,           DISTANT,                       0, 0},
    {3,     2,  1024, 0, BF16,             IN_PLACE,      DISTANT,                       0, 0},
    {0,     2,  64,  0,  F32,              F32,           DISTANT,                       0, 0},
    {4,     0,  64,  0,  F32,              F32,           0,                             0, 0},
};

static const spec large[] = {
    {3,     4,  64,  0,  F16 | FAR,        F16 | FAR,     DISTANT,                       0, 0},
};

static const spec fused_quick[] = {
    {11,    4,  128, 0,  BF16,             IN_PLACE,      PACKED | DISTANT | STRETCHED,  2, BF16},
    {5,     3,  38,  22, F32 | ASKEW,      F32 | ODD,     NEIGHBOURS | DISTANT,          1, F16},
};

static const spec fused_full[] = {
    {9,     28, 128, 0,  F32,              F32,           DISTANT | STRETCHED,           4, F32},
    {40,    4,  64,  0,  F16,              IN_PLACE,      PACKED,                        4, F32},
    {12,    2,  80,  32, F32 | PADDED,     F16,           PACKED | TABLES | JUNK,        1, F32},
    {25,    2,  256, 0,  F16,              IN_PLACE,      TABLES | NEIGHBOURS,           2, F16},
    {3,     2,  1030, 0, F32 | SPREAD,     IN_PLACE,      DISTANT,                       1, BF16},
    {35000, 1,  8,   0,  F16,              F16,           0,                             1, F16},
    {0,     2,  64,  0,  F32,              F32,           0,                             1, F32},
};

static const spec fused_large[] = {
    {3,     4,  64,  0,  F16 | FAR,        F16 | FAR,     DISTANT,                       2, F16},
};
// clang-format on

typedef struct angle_operands {
    trd_operand *positions, *cos, *sin;
} angle_operands;

static angle_operands declare_angles(trd_case *c, const spec *s)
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
    angle_operands a;
    a.positions =
        trd_case_constant(c, "positions", &desc->positions, positions, trd_vector(s->tokens));
    a.cos = trd_case_constant(c, "cos", &desc->cos, tables, shape);
    a.sin = trd_case_constant(c, "sin", &desc->sin, tables, shape);
    return a;
}

static trd_reference_angles plant_angles(trd_case *c, const spec *s, angle_operands a)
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
    return (trd_reference_angles){a.positions->values, a.cos->values, a.sin->values};
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_rope_desc *desc = &c->desc.rope.rope;
    trd_shape shape = trd_heads(s->tokens, s->heads, s->width);
    trd_operand *x = trd_case_input(c, "x", &desc->x, s->x, shape);
    trd_operand *out = trd_case_output(c, "out", &desc->out, s->out, shape, x);
    angle_operands operands = declare_angles(c, s);
    if (!trd_case_allocate(c))
        return false;

    trd_reference_angles angles = plant_angles(c, s, operands);
    trd_case_store(c);
    trd_reference_rope(desc, x->values, angles, out->values);
    return true;
}

static bool build_fused(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_qk_norm_rope_desc *desc = &c->desc.rope;
    trd_shape q_shape = trd_heads(s->tokens, s->heads, s->width);
    trd_shape k_shape = trd_heads(s->tokens, s->kv_heads, s->width);
    trd_operand *q, *k;
    if (s->options & PACKED) {
        trd_tensor qkv =
            trd_case_place(c, s->x, trd_heads(s->tokens, s->heads + 2 * s->kv_heads, s->width));
        q = trd_case_part(c, "x", &desc->rope.x, trd_tensor_slice(qkv, 1, 0, s->heads));
        k = trd_case_part(c, "k", &desc->k, trd_tensor_slice(qkv, 1, s->heads, s->kv_heads));
    } else {
        q = trd_case_input(c, "x", &desc->rope.x, s->x, q_shape);
        k = trd_case_input(c, "k", &desc->k, s->x, k_shape);
    }
    trd_operand *q_out = trd_case_output(c, "out", &desc->rope.out, s->out, q_shape, q);
    trd_operand *k_out = trd_case_output(c, "k_out", &desc->k_out, s->out, k_shape, k);
    trd_shape head = trd_vector(s->width);
    trd_operand *q_weight = trd_case_constant(c, "q_weight", &desc->q_weight, s->weight, head);
    trd_operand *k_weight = trd_case_constant(c, "k_weight", &desc->k_weight, s->weight, head);
    angle_operands operands = declare_angles(c, s);
    if (s->options & STRETCHED)
        desc->epsilon = 1e-3F;
    trd_case_note(c, "epsilon %g", desc->epsilon);
    q->deviation = 300;  // squares overflow f16
    k->deviation = 0.01; // epsilon matters
    if (!trd_case_allocate(c))
        return false;

    trd_reference_angles angles = plant_angles(c, s, operands);
    trd_case_store(c);
    trd_reference_qk_norm_rope(desc, q->values, k->values, q_weight->values, k_weight->values,
                               angles, q_out->values, k_out->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW | SPREAD | TRANSPOSED;
    spec s = {.tokens = trd_case_pick(c, 1, 40)};
    s.heads = trd_case_pick(c, 1, 6);
    s.width = 2 * trd_case_pick(c, 4, 80);
    s.rotated = trd_case_pick(c, 0, 1) ? 2 * trd_case_pick(c, 1, s.width / 2) : 0;
    s.x = trd_case_pick_form(c, layouts);
    s.out = trd_case_pick(c, 0, 2) ? trd_case_pick_form(c, layouts) : IN_PLACE;
    s.options = (unsigned)trd_random_bits(&c->random) & (NEIGHBOURS | DISTANT | TABLES | STRETCHED);
    s.kv_heads = (int)trd_case_pick(c, 1, 3);
    s.weight = trd_case_pick_form(c, SHIFTED);
    return c->desc.op.kind == TRD_OP_ROPE ? build(c, &s) : build_fused(c, &s);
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

const trd_suite trd_qk_norm_rope_suite = {
    .kind = TRD_OP_QK_NORM_ROPE,
    .desc_size = sizeof(trd_qk_norm_rope_desc),
    .quick = TRD_SPECS(fused_quick),
    .full = TRD_SPECS(fused_full),
    .large = TRD_SPECS(fused_large),
    .build = build_fused,
    .build_random = build_random,
};
