// Where the two layouts of a paged cache keep each entry.
#include "reference/reference.h"

trd_reference_cache trd_reference_cache_of(const trd_tensor *k_cache, const trd_tensor *v_cache)
{
    const int64_t *k = k_cache->shape, *v = v_cache->shape;
    if (k_cache->rank == 4)
        return (trd_reference_cache){k[0], k[1], k[2], k[3], v[3], 0};
    return (trd_reference_cache){k[0], k[3], k[1], k[2] * k[4], v[2], k[4]};
}

int64_t trd_reference_key_index(const trd_reference_cache *cache, int64_t slot, int64_t head,
                                int64_t i)
{
    int64_t x = cache->x;
    if (!x)
        return (slot * cache->kv_heads + head) * cache->width + i;
    int64_t piece = (slot / cache->page_size * cache->kv_heads + head) * (cache->width / x) + i / x;
    return (piece * cache->page_size + slot % cache->page_size) * x + i % x;
}

int64_t trd_reference_value_index(const trd_reference_cache *cache, int64_t slot, int64_t head,
                                  int64_t i)
{
    if (!cache->x)
        return (slot * cache->kv_heads + head) * cache->value_width + i;
    int64_t row = (slot / cache->page_size * cache->kv_heads + head) * cache->value_width + i;
    return row * cache->page_size + slot % cache->page_size;
}
