// Writing tokens into a paged cache. Group g owns the keys and the values of head g % heads, for
// `tile.m` tokens from block g / heads.
#ifndef TRD_KERNELS_CACHE_WRITE_PARAMS_H
#define TRD_KERNELS_CACHE_WRITE_PARAMS_H

#include "kernels/blocks.h"

// TRD_QUADS says nothing of a split cache's values, which are stored one at a time.
#define TRD_CACHE_WRITE_CONSTANTS(X)                                                               \
    X(0, in_type) X(1, cache_type) X(2, cache_layout) X(3, slot_type)
TRD_CONSTANTS(trd_cache_write_constants, TRD_CACHE_WRITE_CONSTANTS);

// The keys or the values. With a scale of 1 and one type, their bits are moved as they are.
TRD_BLOCK(trd_cache_write_side)
{
    trd_heads from;
    trd_cache to;
    uint32_t width;
    float scale;
};

TRD_BLOCK(trd_cache_write_params)
{
    trd_cache_write_side k, v;
    uint64_t slots;
    uint32_t tokens, heads, pages;
    uint32_t page_shift; // a page holds 2^page_shift tokens
};

#endif
