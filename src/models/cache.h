// The keys and values of a decoder's tokens, in pages on the device. A page id stands for the same
// page in every layer. Which sequence has which page is the engine's business.
#ifndef TRD_MODELS_CACHE_H
#define TRD_MODELS_CACHE_H

#include "formats/config.h"

// Tokens in a page. Token i of page p is in slot p * TRD_PAGE_SIZE + i.
enum { TRD_PAGE_SIZE = 16 };

// Both are [pages, TRD_PAGE_SIZE, kv_heads, head_width], each in a buffer of its own.
typedef struct trd_layer_cache {
    trd_tensor k, v;
} trd_layer_cache;

typedef struct trd_cache {
    int64_t pages;
    float k_scale; // a key is its entry times this
    int64_t layer_count;
    trd_layer_cache layers[];
} trd_cache;

// Bytes in a page: its keys and values in all layers.
uint64_t trd_cache_page_bytes(const trd_config *config, trd_type type);

// The most pages that the device's largest buffer and 32-bit slots allow, whatever memory is free.
int64_t trd_cache_most_pages(const trd_config *config, trd_type type,
                             const trd_device_info *device);

// `type` is f32, f16, bf16 or E4M3. The pages start with any content.
trd_status trd_cache_create(trd_device *device, const trd_config *config, trd_type type,
                            int64_t pages, trd_cache **cache, trd_error *error);
void trd_cache_destroy(trd_cache *cache);

#endif
