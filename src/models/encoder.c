// The encoder of BERT. It starts from layer_norm(token + token type + position), and each layer is
//
//     hidden = layer_norm(hidden + attention_out(attention(qkv(hidden))))
//     hidden = layer_norm(hidden + down(activation(up(hidden))))
#include "models/families.h"

static void load_layer(trd_loader *loader, const trd_config *config, trd_layer *layer)
{
    trd_extent out = {config->hidden, config->hidden};
    trd_extent up = {config->feed_forward, config->hidden};
    trd_extent down = {config->hidden, config->feed_forward};

    layer->qkv =
        trd_load_qkv(loader, "attention.self.query", "attention.self.key", "attention.self.value");
    layer->attention_out = trd_load_linear(loader, "attention.output.dense", out, true);
    layer->attention_norm =
        trd_load_scale(loader, "attention.output.LayerNorm", config->hidden, true);
    layer->up = trd_load_linear(loader, "intermediate.dense", up, true);
    layer->down = trd_load_linear(loader, "output.dense", down, true);
    layer->feed_forward_norm = trd_load_scale(loader, "output.LayerNorm", config->hidden, true);
}

void trd_encoder_load(trd_loader *loader, trd_model *model)
{
    const trd_config *config = &model->config;
    trd_extent words = {config->vocabulary, config->hidden};
    trd_extent positions = {config->positions, config->hidden};
    trd_extent types = {config->token_types, config->hidden};

    trd_loader_find_prefix(loader, "bert.", "embeddings.word_embeddings");
    model->token_table = trd_load_table(loader, "embeddings.word_embeddings", words);
    model->position_table = trd_load_table(loader, "embeddings.position_embeddings", positions);
    model->token_type = trd_load_first_row(loader, "embeddings.token_type_embeddings", types);
    model->outer_norm = trd_load_scale(loader, "embeddings.LayerNorm", config->hidden, true);
    for (int64_t i = 0; i < config->layers; i++) {
        trd_loader_enter_layer(loader, "encoder.layer", i);
        load_layer(loader, config, &model->layers[i]);
    }
}

static void add_token_type(trd_steps *steps, const trd_model *model)
{
    trd_elementwise_desc add;
    trd_op_init(&add.op, TRD_OP_ELEMENTWISE, sizeof add);
    add.function = TRD_FUNCTION_ADD;
    add.a = add.out = steps->hidden;
    add.b = model->token_type;
    trd_step(steps, &add.op);
}

// Norms the residual stream in place, and returns the result in the type that products read.
static trd_tensor normalize(trd_steps *steps, const trd_scale *scale)
{
    trd_norm_desc norm = trd_norm_of(steps, TRD_NORM_LAYER, scale, steps->hidden);
    bool narrower = steps->normed.type != steps->hidden.type;
    if (narrower)
        norm.out_copy = steps->normed;
    trd_step(steps, &norm.op);
    return narrower ? steps->normed : steps->hidden;
}

void trd_encoder_record(trd_steps *steps, const trd_model *model)
{
    add_token_type(steps, model);
    trd_step_gather(steps, model->position_table, steps->forward->positions, TRD_ADD);
    trd_tensor x = normalize(steps, &model->outer_norm);
    for (int64_t i = 0; i < model->config.layers; i++) {
        const trd_layer *layer = &model->layers[i];
        trd_step_linear(steps, &layer->qkv, x, steps->qkv, TRD_REPLACE);
        trd_step_attend(steps, layer, 0);
        x = normalize(steps, &layer->attention_norm);

        trd_matmul_desc up = trd_product_of(steps, layer->up.parts, x, steps->expanded);
        up.activation = model->config.activation;
        trd_step(steps, &up.op);
        trd_step_linear(steps, &layer->down, steps->expanded, steps->hidden, TRD_ADD);
        x = normalize(steps, &layer->feed_forward_norm);
    }
}
