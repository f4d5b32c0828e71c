// The operators that keep a paged cache.
#include "reference/reference.h"

void trd_reference_cache_write(const trd_cache_write_desc *desc, const double *k, const double *v,
                               const double *slots, double *k_cache, double *v_cache)
{
    trd_reference_cache cache = trd_reference_cache_of(&desc->k_cache, &desc->v_cache);
    for (int64_t row = 0; row < desc->k.shape[0] * cache.kv_heads; row++) {
        int64_t slot = (int64_t)slots[row / cache.kv_heads], head = row % cache.kv_heads;
        if (slot < 0 || slot >= cache.pages * cache.page_size)
            continue;
        for (int64_t i = 0; i < cache.width; i++)
            k_cache[trd_reference_key_index(&cache, slot, head, i)] =
                k[row * cache.width + i] / desc->k_scale;
        for (int64_t i = 0; i < cache.value_width; i++)
            v_cache[trd_reference_value_index(&cache, slot, head, i)] =
                v[row * cache.value_width + i] / desc->v_scale;
    }
}

void trd_reference_copy_pages(const trd_copy_pages_desc *desc, const double *from,
                              const double *pairs, double *to)
{
    int64_t entries = 1;
    for (int axis = 1; axis < desc->from.rank; axis++)
        entries *= desc->from.shape[axis];
    for (int64_t pair = 0; pair < desc->pairs.shape[0]; pair++) {
        int64_t a = (int64_t)pairs[2 * pair], b = (int64_t)pairs[2 * pair + 1];
        if (a < 0 || a >= desc->from.shape[0] || b < 0 || b >= desc->to.shape[0])
            continue;
        for (int64_t i = 0; i < entries; i++)
            to[b * entries + i] = from[a * entries + i];
    }
}
