// RoPE on queries and keys together, between an RMSNorm of each head and the write to a cache.
#include <math.h>

#include "kernels/rope/step_params.h"
#include "kernels/tables.h"
#include "ops/cache.h"
#include "ops/rope.h"
#include "ops/views.h"

_Static_assert(sizeof(trd_rope_step_params) <= 120, "too large to be pushed");

static bool has_cache(const trd_qk_norm_rope_desc *desc)
{
    return desc->v.type || desc->slots.type || desc->k_cache.type || desc->v_cache.type;
}

static trd_status check_keys(const trd_qk_norm_rope_desc *desc, trd_door *door)
{
    const trd_tensor *q = &desc->rope.x;
    TRD_TRY(trd_door_tensor(door, "k", &desc->k, 3, TRD_IN_PLACE));
    if (desc->k.shape[0] != q->shape[0] || desc->k.shape[2] != q->shape[2])
        return TRD_REFUSE(door, "k is %s and x is %s, and only their heads may differ",
                          TRD_SHAPE(&desc->k), TRD_SHAPE(q));
    TRD_TRY(trd_door_same_type(door, "k", &desc->k, "x", q));
    if (desc->k_out.type == TRD_NONE && has_cache(desc))
        return TRD_OK;
    TRD_TRY(trd_door_shaped(door, "k_out", &desc->k_out, 3, desc->k.shape, TRD_WRITES));
    return trd_door_same_type(door, "k_out", &desc->k_out, "out", &desc->rope.out);
}

static trd_status check_norm(const trd_qk_norm_rope_desc *desc, trd_door *door)
{
    if (desc->q_weight.type == TRD_NONE && desc->k_weight.type == TRD_NONE)
        return TRD_OK;
    TRD_TRY(trd_door_vector(door, "q_weight", &desc->q_weight, desc->k.shape[2], TRD_READS));
    TRD_TRY(trd_door_vector(door, "k_weight", &desc->k_weight, desc->k.shape[2], TRD_READS));
    TRD_TRY(trd_door_same_type(door, "k_weight", &desc->k_weight, "q_weight", &desc->q_weight));
    return trd_door_epsilon(door, desc->epsilon);
}

static trd_status check_angles(const trd_qk_norm_rope_desc *desc, trd_door *door)
{
    if (!isfinite(desc->magnitude))
        return TRD_REFUSE(door, "magnitude is %g, and must be finite", desc->magnitude);
    if (desc->frequencies.type == TRD_NONE)
        return TRD_OK;
    if (desc->rope.cos.type != TRD_NONE)
        return TRD_REFUSE(door, "both frequencies and the tables cos and sin are given");
    if (desc->frequencies.type != TRD_I64)
        return TRD_REFUSE(door, "frequencies is %s, and must be i64",
                          trd_type_name(desc->frequencies.type));
    return trd_door_vector(door, "frequencies", &desc->frequencies,
                           trd_rope_rotated(&desc->rope) / 2, TRD_OR_I64);
}

static trd_status read_cache(const trd_qk_norm_rope_desc *desc, trd_door *door,
                             trd_rope_cache *cache)
{
    trd_pages pages;
    TRD_TRY(trd_door_cache(door, &desc->k_cache, &desc->v_cache, TRD_WRITES, &pages));
    TRD_TRY(trd_door_cache_scales(door, desc->k_scale, desc->v_scale));
    const int64_t *shape = desc->k.shape;
    if (pages.layout != TRD_LAYOUT_PAGED || pages.heads != shape[1] || pages.width != shape[2] ||
        pages.value_width != shape[2])
        return TRD_REFUSE(door,
                          "k_cache is %s and v_cache is %s, and both must be [pages, page_size, "
                          "%" PRId64 ", %" PRId64 "]",
                          TRD_SHAPE(&desc->k_cache), TRD_SHAPE(&desc->v_cache), shape[1], shape[2]);
    TRD_TRY(trd_door_shaped(door, "v", &desc->v, 3, shape, TRD_DENSE_ROWS));
    TRD_TRY(trd_door_same_type(door, "v", &desc->v, "k", &desc->k));
    TRD_TRY(trd_door_vector(door, "slots", &desc->slots, shape[0], TRD_INTEGERS));
    *cache = (trd_rope_cache){
        .values = trd_heads_of(&desc->v),
        .k = pages.k,
        .v = pages.v,
        .slots = trd_address(&desc->slots),
        .pages = (uint32_t)pages.count,
        .page_shift = (uint32_t)__builtin_ctzll((uint64_t)pages.page_size),
        .k_scale = desc->k_scale,
        .v_scale = desc->v_scale,
    };
    return TRD_OK;
}

// Whether each entry of the first axis has no gaps, and a stride whose bytes fit 32 bits.
static bool is_compact(const trd_tensor *tensor)
{
    int64_t inner = 1;
    for (int32_t axis = tensor->rank - 1; axis > 0; inner *= tensor->shape[axis--])
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != inner)
            return false;
    return trd_byte_stride(tensor, 0) <= UINT32_MAX;
}

// Whether each token's heads in `next` come straight after those in `first`.
static bool follows(const trd_tensor *next, const trd_tensor *first)
{
    uint64_t bytes = (uint64_t)(first->shape[1] * first->shape[2]) * trd_type_size(first->type);
    return is_compact(next) && trd_address(next) == trd_address(first) + bytes &&
           trd_stride(next, 0) == trd_stride(first, 0);
}

static bool is_step(const trd_qk_norm_rope_desc *desc)
{
    const trd_rope_desc *rope = &desc->rope;
    int64_t width = rope->x.shape[2];
    return desc->k_out.type == TRD_NONE && rope->cos.type == TRD_NONE &&
           width <= TRD_ROPE_STEP_WIDTH && trd_rope_rotated(rope) == width &&
           is_compact(&rope->x) && is_compact(&rope->out) && follows(&desc->k, &rope->x) &&
           follows(&desc->v, &desc->k) && is_compact(&desc->k_cache) &&
           is_compact(&desc->v_cache) &&
           trd_stride(&desc->k_cache, 0) == trd_stride(&desc->v_cache, 0);
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_qk_norm_rope_desc *desc = descriptor;
    trd_rope_cache cache = {0};
    TRD_TRY(trd_door_rope(&desc->rope, door));
    TRD_TRY(check_keys(desc, door));
    TRD_TRY(check_norm(desc, door));
    TRD_TRY(check_angles(desc, door));
    if (has_cache(desc))
        TRD_TRY(read_cache(desc, door, &cache));
    trd_rope_job(desc, &cache, job);
    job->properties |= is_step(desc) ? TRD_ROPE_STEP : 0;
    return TRD_OK;
}

// Gives the kernel for steps its own, smaller block.
static void lower(const trd_job *job, const trd_caps *caps, uint64_t scratch, trd_passes *passes)
{
    (void)caps;
    (void)scratch;
    if (!(passes->items[0].variant->expects & TRD_ROPE_STEP))
        return;
    trd_rope_params p;
    memcpy(&p, job->arguments.params, sizeof p);
    struct {
        trd_rope_constants rope;
        trd_rope_step_constants step;
    } constants = {.step = {p.width, p.cache.page_shift}};
    memcpy(&constants.rope, job->arguments.constants, sizeof constants.rope);
    trd_rope_step_params params = {
        .qkv = p.sides[0].x.address,
        .result = p.sides[0].result.address,
        .q_weight = p.sides[0].weight,
        .k_weight = p.sides[1].weight,
        .k_cache = p.cache.k.address,
        .v_cache = p.cache.v.address,
        .positions = p.positions,
        .slots = p.cache.slots,
        .frequency = p.frequencies ? p.frequencies : p.first_frequency,
        .ratio = p.ratio,
        .qkv_stride = (uint32_t)p.sides[0].x.token_stride,
        .result_stride = (uint32_t)p.sides[0].result.token_stride,
        .page_stride = (uint32_t)p.cache.k.outer_stride,
        .q_heads = p.q_heads,
        .kv_heads = p.heads - p.q_heads,
        .pages = p.cache.pages,
        .epsilon = p.epsilon,
        .magnitude = p.magnitude,
        .k_scale = p.cache.k_scale,
        .v_scale = p.cache.v_scale,
    };
    TRD_SET_ARGUMENTS(passes->items[0].arguments, constants, params);
}

const trd_operator trd_qk_norm_rope_operator = {
    .kind = TRD_OP_QK_NORM_ROPE,
    .name = "qk-norm-rope",
    .defaults = &(const trd_qk_norm_rope_desc){.rope = TRD_ROPE_DEFAULTS,
                                               .k_scale = 1,
                                               .v_scale = 1,
                                               .epsilon = 1e-6F,
                                               .magnitude = 1},
    .size = sizeof(trd_qk_norm_rope_desc),
    .first_size = sizeof(trd_qk_norm_rope_desc),
    .tables = trd_qk_norm_rope_tables,
    .properties = trd_rope_properties,
    .describe = describe,
    .lower = lower,
};
