// The shapes of a paged cache in either layout, for the suites that read or write one.
//
//     trd_reference_cache cache = {pages, page_size, kv_heads, width, width, trd_cache_x(form)};
//     trd_operand *k = trd_case_input(c, "k_cache", &desc->k_cache, form, trd_key_pages(&cache));
//     k->values[trd_reference_key_index(&cache, slot, head, 0)] = NAN;
#ifndef TRD_CHECK_CASES_PAGES_H
#define TRD_CHECK_CASES_PAGES_H

#include "check/case.h"

// The x of a cache of this form: 0 unless it is SPLIT.
static inline int64_t trd_cache_x(trd_form form)
{
    return form & SPLIT ? 16 / (int64_t)trd_type_size(form & TYPE_BITS) : 0;
}

static inline trd_shape trd_key_pages(const trd_reference_cache *cache)
{
    if (!cache->x)
        return (trd_shape){4, {cache->pages, cache->page_size, cache->kv_heads, cache->width}};
    return (trd_shape){
        5, {cache->pages, cache->kv_heads, cache->width / cache->x, cache->page_size, cache->x}};
}

static inline trd_shape trd_value_pages(const trd_reference_cache *cache)
{
    int64_t width = cache->value_width;
    if (!cache->x)
        return (trd_shape){4, {cache->pages, cache->page_size, cache->kv_heads, width}};
    return (trd_shape){4, {cache->pages, cache->kv_heads, width, cache->page_size}};
}

#endif
