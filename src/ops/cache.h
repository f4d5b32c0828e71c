// A paged cache at the door, in either layout of treadle/attention.h.
#ifndef TRD_OPS_CACHE_H
#define TRD_OPS_CACHE_H

#include "ops/door.h"

typedef struct trd_pages {
    trd_cache k, v;
    trd_type type;
    uint32_t layout; // TRD_LAYOUT_PAGED or TRD_LAYOUT_SPLIT
    int64_t count, page_size, heads, width, value_width;
} trd_pages;

// `use` is TRD_READS or TRD_WRITES.
trd_status trd_door_cache(trd_door *door, const trd_tensor *k_cache, const trd_tensor *v_cache,
                          unsigned use, trd_pages *pages);

// Refuses a `k_scale` or `v_scale` that is not a normal number above 0.
trd_status trd_door_cache_scales(const trd_door *door, float k_scale, float v_scale);

#endif
