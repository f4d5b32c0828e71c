#include "models/cache.h"

#include <stdlib.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "treadle/experimental.h"

// E4M3 has the same precision from 1/64 to 448, so a scale only moves that range. Keys get room for
// the large biases of Qwen2, and the norm weights of Qwen3. Values are smaller, and go unscaled.
#define FP8_KEY_SCALE 4.0F

// Of a page's keys, or its values, in one layer.
static uint64_t part_bytes(const trd_config *config, trd_type type)
{
    return (uint64_t)(TRD_PAGE_SIZE * config->kv_heads * config->head_width) * trd_type_size(type);
}

uint64_t trd_cache_page_bytes(const trd_config *config, trd_type type)
{
    return 2 * (uint64_t)config->layers * part_bytes(config, type);
}

int64_t trd_cache_most_pages(const trd_config *config, trd_type type, const trd_device_info *device)
{
    return trd_min((int64_t)(device->max_buffer / part_bytes(config, type)),
                   INT32_MAX / TRD_PAGE_SIZE);
}

static trd_status create_part(trd_device *device, const trd_config *config, trd_type type,
                              int64_t pages, trd_tensor *part, trd_error *error)
{
    trd_buffer *buffer;
    TRD_TRY(trd_buffer_create_sparse(device, (uint64_t)pages * part_bytes(config, type), &buffer,
                                     error));
    *part = trd_tensor_of(buffer, 0, type, 4,
                          (int64_t[]){pages, TRD_PAGE_SIZE, config->kv_heads, config->head_width});
    return TRD_OK;
}

static trd_status fill(trd_cache *cache, trd_device *device, const trd_config *config,
                       trd_type type, trd_error *error)
{
    for (int64_t i = 0; i < cache->layer_count; i++) {
        TRD_TRY(create_part(device, config, type, cache->pages, &cache->layers[i].k, error));
        TRD_TRY(create_part(device, config, type, cache->pages, &cache->layers[i].v, error));
    }
    return TRD_OK;
}

trd_status trd_cache_create(trd_device *device, const trd_config *config, trd_type type,
                            int64_t pages, trd_cache **cache, trd_error *error)
{
    *cache = NULL;
    int64_t most = trd_cache_most_pages(config, type, trd_device_get_info(device));
    if (pages < 1 || pages > most)
        return TRD_FAIL(error, TRD_INVALID,
                        "on this device the KV cache holds 1 to %lld pages of %d tokens, not %lld",
                        (long long)most, TRD_PAGE_SIZE, (long long)pages);
    trd_cache *made = calloc(1, sizeof *made + (size_t)config->layers * sizeof *made->layers);
    if (!made)
        return TRD_NO_MEMORY(error);
    made->pages = pages;
    made->k_scale = type == TRD_E4M3 ? FP8_KEY_SCALE : 1;
    made->layer_count = config->layers;
    trd_status status = trd_within("the KV cache", fill(made, device, config, type, error), error);
    if (status == TRD_OK)
        *cache = made;
    else
        trd_cache_destroy(made);
    return status;
}

void trd_cache_destroy(trd_cache *cache)
{
    for (int64_t i = 0; cache && i < cache->layer_count; i++) {
        trd_buffer_destroy(cache->layers[i].k.buffer);
        trd_buffer_destroy(cache->layers[i].v.buffer);
    }
    free(cache);
}
