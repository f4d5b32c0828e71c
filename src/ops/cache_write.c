// Writing the keys and values of new tokens into a paged cache.
#include "common/sized.h"
#include "kernels/cache_write/params.h"
#include "kernels/tables.h"
#include "ops/cache.h"
#include "ops/operator.h"
#include "ops/views.h"

static trd_status check(const trd_cache_write_desc *desc, trd_door *door, trd_pages *pages)
{
    TRD_TRY(trd_door_cache(door, &desc->k_cache, &desc->v_cache, TRD_WRITES, pages));
    TRD_TRY(trd_door_cache_scales(door, desc->k_scale, desc->v_scale));
    TRD_TRY(trd_door_tensor(door, "k", &desc->k, 3, TRD_DENSE_ROWS));
    if (desc->k.shape[1] != pages->heads || desc->k.shape[2] != pages->width)
        return TRD_REFUSE(
            door, "k is %s, and k_cache, %s, holds %" PRId64 " heads of width %" PRId64,
            TRD_SHAPE(&desc->k), TRD_SHAPE(&desc->k_cache), pages->heads, pages->width);
    int64_t tokens = desc->k.shape[0], shape[] = {tokens, pages->heads, pages->value_width};
    TRD_TRY(trd_door_shaped(door, "v", &desc->v, 3, shape, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_same_type(door, "v", &desc->v, "k", &desc->k));
    return trd_door_vector(door, "slots", &desc->slots, tokens, TRD_OR_I64);
}

static trd_cache_write_side side_of(const trd_tensor *input, trd_cache cache, float scale)
{
    return (trd_cache_write_side){trd_heads_of(input), cache, (uint32_t)input->shape[2], scale};
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_cache_write_desc *desc = descriptor;
    trd_pages pages;
    TRD_TRY(check(desc, door, &pages));

    trd_cache_write_constants constants = {desc->k.type, pages.type, pages.layout,
                                           desc->slots.type};
    trd_cache_write_params params = {
        .k = side_of(&desc->k, pages.k, desc->k_scale),
        .v = side_of(&desc->v, pages.v, desc->v_scale),
        .slots = trd_address(&desc->slots),
        .tokens = (uint32_t)desc->k.shape[0],
        .heads = (uint32_t)pages.heads,
        .pages = (uint32_t)pages.count,
        .page_shift = (uint32_t)__builtin_ctzll((uint64_t)pages.page_size),
    };
    if (trd_aligned_to(&desc->k, 4) && trd_aligned_to(&desc->v, 4) &&
        trd_aligned_to(&desc->k_cache, 4) &&
        (pages.layout == TRD_LAYOUT_SPLIT || trd_aligned_to(&desc->v_cache, 4)))
        job->properties = TRD_QUADS;
    job->repeats = pages.heads;
    job->m = params.tokens;
    job->n = pages.width + pages.value_width;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_cache_write_operator = {
    .kind = TRD_OP_CACHE_WRITE,
    .name = "cache-write",
    .defaults = &(const trd_cache_write_desc){.k_scale = 1, .v_scale = 1},
    .size = sizeof(trd_cache_write_desc),
    .first_size = TRD_SIZE_THROUGH(trd_cache_write_desc, v_scale),
    .tables = trd_cache_write_tables,
    .describe = describe,
};
