// A decoder's pass over a paged cache. A layer is norm, QKV, RoPE with the write to the cache,
// attention, its output, norm, the gated product, and down. A lone token's norms are fused into the
// products that follow them.
#include "models/language.h"

#include "common/fail.h"
#include "models/decoder.h"
#include "models/families.h"

trd_status trd_check_generates(const trd_config *config, trd_error *error)
{
    if (config->family != TRD_FAMILY_DECODER || !config->causal)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "this %s model is not a causal decoder, so it can embed but not generate",
                        config->architecture);
    return TRD_OK;
}

trd_status trd_language_model_create(trd_device *device, const trd_config *config,
                                     trd_checkpoint *checkpoint, trd_type precision,
                                     trd_model **model, trd_error *error)
{
    *model = NULL;
    TRD_TRY(trd_check_generates(config, error));
    trd_model blank = {.config = *config, .precision = precision, .has_output = true};
    return trd_model_load(device, &blank, checkpoint, model, error);
}

trd_status trd_language_model_size(const trd_config *config, trd_checkpoint *checkpoint,
                                   trd_type precision, uint64_t *size, trd_error *error)
{
    trd_model *measured;
    TRD_TRY(trd_language_model_create(NULL, config, checkpoint, precision, &measured, error));
    *size = measured->size;
    trd_model_destroy(measured);
    return TRD_OK;
}

static void rotate_and_store(trd_steps *steps, const trd_model *model,
                             const trd_paged_forward *forward, int64_t index)
{
    trd_qk_norm_rope_desc desc = trd_rotation_of(steps, model, &model->layers[index]);
    desc.v = steps->v;
    desc.slots = forward->slots;
    desc.k_cache = forward->cache->layers[index].k;
    desc.v_cache = forward->cache->layers[index].v;
    desc.k_scale = forward->cache->k_scale;
    trd_step(steps, &desc.rope.op);
}

static void attend(trd_steps *steps, const trd_paged_forward *forward, int64_t index)
{
    trd_paged_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_PAGED_ATTENTION, sizeof desc);
    desc.q = steps->q;
    desc.k_cache = forward->cache->layers[index].k;
    desc.v_cache = forward->cache->layers[index].v;
    desc.k_scale = forward->cache->k_scale;
    desc.page_tables = forward->page_tables;
    desc.kv_lengths = forward->kv_lengths;
    desc.q_starts = forward->q_starts;
    desc.max_length = forward->max_length;
    desc.window = trd_layer_window(steps->config, index);
    desc.out = steps->attended_heads;
    trd_step(steps, &desc.op);
}

// Moves these rows of `hidden` to its front, by way of the wide area, and drops the others.
static void keep_rows(trd_steps *steps, trd_tensor rows)
{
    trd_tensor all = steps->hidden;
    trd_steps_shorten(steps, rows.shape[0]);

    trd_gather_desc gather;
    trd_op_init(&gather.op, TRD_OP_GATHER, sizeof gather);
    gather.table = all;
    gather.ids = rows;
    gather.out = steps->hidden;
    gather.out.buffer = steps->forward->areas[TRD_AREA_WIDE];
    trd_step(steps, &gather.op);

    trd_elementwise_desc copy;
    trd_op_init(&copy.op, TRD_OP_ELEMENTWISE, sizeof copy);
    copy.a = gather.out;
    copy.out = steps->hidden;
    trd_step(steps, &copy.op);
}

trd_status trd_model_record_paged(const trd_model *model, const trd_paged_forward *forward,
                                  trd_commands *commands, trd_error *error)
{
    trd_forward tokens = {.tokens = forward->tokens, .positions = forward->positions};
    memcpy(tokens.areas, forward->areas, sizeof tokens.areas);
    trd_steps steps = trd_steps_of(model, &tokens, commands, error);
    trd_step_gather(&steps, model->token_table, forward->ids, TRD_REPLACE);

    // Past the last layer's keys and values, only the rows whose logits are wanted matter.
    for (int64_t i = 0, last = model->config.layers - 1; i <= last; i++) {
        const trd_layer *layer = &model->layers[i];
        trd_step_normed_linear(&steps, &layer->attention_norm, &layer->qkv, steps.qkv);
        rotate_and_store(&steps, model, forward, i);
        if (i == last && forward->logits.type == TRD_NONE)
            return steps.status;
        attend(&steps, forward, i);
        trd_step_linear(&steps, &layer->attention_out, steps.attended, steps.hidden, TRD_ADD);
        if (i == last && forward->rows.type != TRD_NONE)
            keep_rows(&steps, forward->rows);
        trd_step_feed_forward(&steps, layer);
    }
    trd_step_normed_linear(&steps, &model->outer_norm, &model->output, forward->logits);
    return steps.status;
}
