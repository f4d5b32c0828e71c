#include "ops/cache.h"

#include <float.h>
#include <math.h>

#include "ops/views.h"

enum { LEAST_PAGE = 8, RUN_BYTES = 16 };

// `column` is -1 for a head whose entries lie side by side.
static trd_cache cache_of(const trd_tensor *tensor, int32_t token, int32_t head, int32_t column)
{
    return (trd_cache){trd_address(tensor), trd_byte_stride(tensor, 0),
                       trd_byte_stride(tensor, token), trd_byte_stride(tensor, head),
                       column < 0 ? 0 : trd_byte_stride(tensor, column)};
}

static trd_status read_token_major(const trd_door *door, const trd_tensor *k, const trd_tensor *v,
                                   trd_pages *pages)
{
    if (memcmp(k->shape, v->shape, 3 * sizeof *k->shape) != 0)
        return TRD_REFUSE(door, "k_cache is %s and v_cache is %s, and only their widths may differ",
                          TRD_SHAPE(k), TRD_SHAPE(v));
    pages->layout = TRD_LAYOUT_PAGED;
    pages->k = cache_of(k, 1, 2, -1);
    pages->v = cache_of(v, 1, 2, -1);
    pages->page_size = k->shape[1];
    pages->heads = k->shape[2];
    pages->width = k->shape[3];
    pages->value_width = v->shape[3];
    return TRD_OK;
}

static trd_status read_split(const trd_door *door, const trd_tensor *k, const trd_tensor *v,
                             trd_pages *pages)
{
    int64_t run = RUN_BYTES / (int64_t)trd_type_size(k->type);
    if (k->shape[4] != run)
        return TRD_REFUSE(door, "k_cache is %s of %s, and its last axis must hold %" PRId64,
                          TRD_SHAPE(k), trd_type_name(k->type), run);
    if (v->shape[0] != k->shape[0] || v->shape[1] != k->shape[1] || v->shape[3] != k->shape[3])
        return TRD_REFUSE(door,
                          "k_cache is %s, so v_cache must be [%" PRId64 ", %" PRId64
                          ", value_width, %" PRId64 "], and it is %s",
                          TRD_SHAPE(k), k->shape[0], k->shape[1], k->shape[3], TRD_SHAPE(v));
    pages->layout = TRD_LAYOUT_SPLIT;
    pages->k = cache_of(k, 3, 1, 2);
    pages->v = cache_of(v, 3, 1, 2);
    pages->page_size = k->shape[3];
    pages->heads = k->shape[1];
    pages->width = k->shape[2] * run;
    pages->value_width = v->shape[2];
    return TRD_OK;
}

trd_status trd_door_cache(trd_door *door, const trd_tensor *k_cache, const trd_tensor *v_cache,
                          unsigned use, trd_pages *pages)
{
    use |= TRD_OR_FP8 | TRD_DENSE_ROWS;
    TRD_TRY(trd_door_tensor(door, "k_cache", k_cache, TRD_ANY_RANK, use));
    if (k_cache->rank != 4 && k_cache->rank != 5)
        return TRD_REFUSE(door, "k_cache is %s, and must have rank 4 (token-major) or 5 (split)",
                          TRD_SHAPE(k_cache));
    TRD_TRY(trd_door_tensor(door, "v_cache", v_cache, 4, use));
    TRD_TRY(trd_door_same_type(door, "v_cache", v_cache, "k_cache", k_cache));
    *pages = (trd_pages){.type = k_cache->type, .count = k_cache->shape[0]};
    TRD_TRY((k_cache->rank == 4 ? read_token_major : read_split)(door, k_cache, v_cache, pages));
    if (pages->page_size < LEAST_PAGE || pages->page_size & (pages->page_size - 1))
        return TRD_REFUSE(door,
                          "k_cache is %s, with pages of %" PRId64
                          " tokens, and that must be a power of two from %d up",
                          TRD_SHAPE(k_cache), pages->page_size, LEAST_PAGE);
    return TRD_OK;
}

trd_status trd_door_cache_scales(const trd_door *door, float k_scale, float v_scale)
{
    if (!isnormal(k_scale) || k_scale < 0 || !isnormal(v_scale) || v_scale < 0)
        return TRD_REFUSE(
            door, "k_scale is %g and v_scale %g, and both must be finite and above 0: at least %g",
            k_scale, v_scale, FLT_MIN);
    return TRD_OK;
}
