// What all families of models share: ownership, precision, working memory and pooling.
#include "models/model.h"

#include "common/fail.h"
#include "common/numbers.h"
#include "models/families.h"

static const struct {
    void (*load)(trd_loader *loader, trd_model *model);
    void (*record)(trd_steps *steps, const trd_model *model);
} families[] = {
    [TRD_FAMILY_DECODER] = {trd_decoder_load, trd_decoder_record},
    [TRD_FAMILY_ENCODER] = {trd_encoder_load, trd_encoder_record},
};

trd_type trd_model_default_precision(const trd_config *config, const trd_device_info *device)
{
    // A decoder's activations can pass 65,504, as in Qwen3-Embedding-8B, so it needs the range of
    // bf16, which products keep on f16 units too. An encoder norms after each block, stays small,
    // and gains from the three more bits of f16.
    if (config->family == TRD_FAMILY_DECODER)
        return device->bf16_matrices || device->f16_matrices ? TRD_BF16 : TRD_F32;
    return device->f16_matrices ? TRD_F16 : TRD_F32;
}

trd_status trd_model_load(trd_device *device, const trd_model *blank, trd_checkpoint *checkpoint,
                          trd_model **model, trd_error *error)
{
    const trd_config *config = &blank->config;
    *model = NULL;
    trd_model *made = malloc(sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    *made = *blank;
    made->layers = calloc((size_t)config->layers, sizeof *made->layers);

    trd_loader loader = {.device = device, .checkpoint = checkpoint, .model = made, .error = error};
    if (made->layers)
        families[config->family].load(&loader, made);
    else
        loader.status = TRD_NO_MEMORY(error);
    trd_status status = trd_loader_finish(&loader);
    if (status == TRD_OK)
        *model = made;
    else
        trd_model_destroy(made);
    return status;
}

trd_status trd_model_create(trd_device *device, const trd_config *config,
                            trd_checkpoint *checkpoint, trd_type precision, trd_model **model,
                            trd_error *error)
{
    trd_model blank = {.config = *config, .precision = precision};
    return trd_model_load(device, &blank, checkpoint, model, error);
}

void trd_model_destroy(trd_model *model)
{
    if (!model)
        return;
    for (size_t i = 0; i < model->matrices.count; i++)
        trd_weights_destroy(model->matrices.items[i]);
    for (size_t i = 0; i < model->vectors.count; i++)
        trd_buffer_destroy(model->vectors.items[i]);
    free(model->matrices.items);
    free(model->vectors.items);
    free(model->layers);
    free(model);
}

uint64_t trd_model_area_size(const trd_model *model, trd_area area)
{
    const trd_config *config = &model->config;
    int64_t hidden = config->hidden * (int64_t)sizeof(float);
    if (area == TRD_AREA_HIDDEN)
        return (uint64_t)hidden;
    int64_t width = area == TRD_AREA_NARROW ? trd_max(config->hidden, trd_query_width(config))
                                            : trd_max(config->feed_forward, trd_qkv_width(config));
    int64_t size = width * (int64_t)trd_type_size(model->precision);
    // The rows whose logits are wanted pass through the wide area.
    return (uint64_t)(area == TRD_AREA_WIDE && model->has_output ? trd_max(size, hidden) : size);
}

static void record_pooling(trd_steps *steps, const trd_forward *forward, int64_t width)
{
    for (int64_t i = 0; i < forward->poolings.count; i++) {
        trd_pool_desc pool;
        trd_op_init(&pool.op, TRD_OP_POOL, sizeof pool);
        pool.x = steps->hidden;
        pool.starts = forward->starts;
        pool.skip = forward->skip;
        pool.pooling = forward->poolings.modes[i];
        pool.out = trd_tensor_slice(forward->pooled, 1, i * width, width);
        trd_step(steps, &pool.op);
    }
}

trd_status trd_model_record(const trd_model *model, const trd_forward *forward,
                            trd_commands *commands, trd_error *error)
{
    trd_steps steps = trd_steps_of(model, forward, commands, error);
    if (forward->ids.type != TRD_NONE)
        trd_step_gather(&steps, model->token_table, forward->ids, TRD_REPLACE);
    families[model->config.family].record(&steps, model);
    if (forward->pooled.type != TRD_NONE)
        record_pooling(&steps, forward, model->config.hidden);
    return steps.status;
}
