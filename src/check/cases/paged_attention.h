// A case of paged attention: paged_attention_specs.c lists them, and paged_attention.c builds one.
#ifndef TRD_CHECK_CASES_PAGED_ATTENTION_H
#define TRD_CHECK_CASES_PAGED_ATTENTION_H

#include "check/cases/scores.h"

enum {
    PARTITIONS = 1 << 16,
    BAD_PAGES = 1 << 17, // some live table entries name a page that the cache lacks
    TIGHT = 1 << 18,     // no spare pages; else the first, which junk entries name, are all NaN
    SCALED = 1 << 19,    // a key scale of 0.25 and a value scale of 0.5
    TINY = 1 << 20,      // nearly all of an FP8 cache is subnormal, and the scales make up for it
    VAST = 1 << 21,      // it reaches the largest finite value, likewise
};

typedef struct pattern {
    int32_t stride, block, local, head_step, rank;
} pattern;

typedef struct spec {
    const trd_packing *queries; // NULL: one each
    const trd_packing *keys;
    int64_t heads, kv_heads, width, value_width, page_size;
    trd_form q, cache, out, lse;
    unsigned options;
    pattern sparse;
    int64_t window, max_length;
} spec;

// `row` is a spec.
bool trd_build_paged_attention(trd_case *c, const void *row);

#endif
