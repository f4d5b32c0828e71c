// A case of dense attention: attention_specs.c lists them, and attention.c builds one.
#ifndef TRD_CHECK_CASES_ATTENTION_H
#define TRD_CHECK_CASES_ATTENTION_H

#include "check/cases/masks.h"
#include "check/cases/scores.h"

enum {
    CAUSAL = 1 << 16,
    STARTS = 1 << 17,     // the alignment
    BATCH = 1 << 18,      // each sequence has room for the longest, and `after` more keys
    NO_STARTS = 1 << 19,  // the one packed sequence is implied
    LENGTHS = 1 << 20,    // with kv_lengths, which leave a packed sequence 3/4 of its keys
    FUSED = 1 << 21,      // q, k and v are views into one buffer
    HEAD_MAJOR = 1 << 22, // heads lie outside tokens, as in PyTorch
    SPOILED = 1 << 23,    // the keys and values of every other sequence are NaN and infinities
    LARGE = 1 << 24,      // q and k are all 32 and v is near 100: the sums overflow f16
    SINK = 1 << 25,       // the first key takes nearly all the weight, and the others all the value
};

typedef struct spec {
    const trd_packing *queries;
    const trd_packing *keys; // NULL: as the queries
    int64_t heads, kv_heads, width, value_width;
    trd_form q, kv, out, lse;
    unsigned options;
    int64_t window;
    trd_masking mask;
} spec;

// `row` is a spec.
bool trd_build_attention(trd_case *c, const void *row);

#endif
