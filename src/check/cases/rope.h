// What the cases of RoPE and of its fusion have in common.
#ifndef TRD_CHECK_CASES_ROPE_H
#define TRD_CHECK_CASES_ROPE_H

#include "check/case.h"

enum {
    NEIGHBOURS = 1 << 0, // else halves
    DISTANT = 1 << 1,    // positions up to 131071, else 0, 1, 2, ...
    JUNK = 1 << 2,       // positions of any size and sign
    TABLES = 1 << 3,     // the caller's
    STRETCHED = 1 << 4,  // a base and a frequency scale that are not the defaults
    // For the fusion:
    PACKED = 1 << 5,     // the queries, keys and values are views into one buffer
    LISTED = 1 << 6,     // frequencies, and a magnitude
    CACHE_ONLY = 1 << 7, // no `k_out`
};

typedef struct trd_rope_spec {
    int64_t tokens, heads, width, rotated;
    trd_form x, out;
    unsigned options;
} trd_rope_spec;

typedef struct trd_angle_operands {
    trd_operand *positions, *cos, *sin;
} trd_angle_operands;

trd_rope_spec trd_pick_rope(trd_case *c);

// Before trd_case_allocate, and after it.
trd_angle_operands trd_declare_angles(trd_case *c, const trd_rope_spec *s);
trd_reference_angles trd_plant_angles(trd_case *c, const trd_rope_spec *s, trd_angle_operands a);

#endif
