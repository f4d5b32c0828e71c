// The decoder of Qwen3. Each layer is
//
//     q, k, v = qkv(rms_norm(hidden))
//     hidden += attention_out(attention(rope(rms_norm(q)), rope(rms_norm(k)), v))
//     x = rms_norm(hidden)
//     hidden += down(activation(gate(x)) * up(x))
//
// and one more norm follows the last.
#include "models/families.h"
#include "treadle/experimental.h"

static void load_layer(trd_loader *loader, const trd_config *config, trd_layer *layer)
{
    trd_extent out = {config->hidden, trd_query_width(config)};
    trd_extent down = {config->hidden, config->feed_forward};

    layer->attention_norm = trd_load_scale(loader, "input_layernorm", config->hidden, false);
    layer->qkv = trd_load_qkv(loader, "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj");
    layer->q_norm = trd_load_scale(loader, "self_attn.q_norm", config->head_width, false);
    layer->k_norm = trd_load_scale(loader, "self_attn.k_norm", config->head_width, false);
    layer->attention_out = trd_load_linear(loader, "self_attn.o_proj", out, config->attention_bias);
    layer->feed_forward_norm =
        trd_load_scale(loader, "post_attention_layernorm", config->hidden, false);
    trd_load_gate(loader, "mlp.gate_proj", "mlp.up_proj", false, layer);
    layer->down = trd_load_linear(loader, "mlp.down_proj", down, false);
}

void trd_decoder_load(trd_loader *loader, trd_model *model)
{
    const trd_config *config = &model->config;
    trd_loader_find_prefix(loader, "model.", "embed_tokens");
    model->token_table =
        trd_load_table(loader, "embed_tokens", (trd_extent){config->vocabulary, config->hidden});
    model->outer_norm = trd_load_scale(loader, "norm", config->hidden, false);
    for (int64_t i = 0; i < config->layers; i++) {
        trd_loader_enter_layer(loader, "layers", i);
        load_layer(loader, config, &model->layers[i]);
    }
}

static void normalize(trd_steps *steps, const trd_scale *scale, trd_tensor out)
{
    trd_norm_desc norm = trd_norm_of(steps, TRD_NORM_RMS, scale, out);
    trd_step(steps, &norm.op);
}

static void rotate(trd_steps *steps, const trd_layer *layer)
{
    trd_qk_norm_rope_desc desc;
    trd_op_init(&desc.rope.op, TRD_OP_QK_NORM_ROPE, sizeof desc);
    desc.rope.x = desc.rope.out = steps->q;
    desc.rope.positions = steps->forward->positions;
    desc.rope.base = steps->config->rope_base;
    desc.k = desc.k_out = steps->k;
    desc.q_weight = layer->q_norm.weight;
    desc.k_weight = layer->k_norm.weight;
    desc.epsilon = steps->config->epsilon;
    trd_step(steps, &desc.rope.op);
}

void trd_decoder_record(trd_steps *steps, const trd_model *model)
{
    for (int64_t i = 0; i < model->config.layers; i++) {
        const trd_layer *layer = &model->layers[i];
        normalize(steps, &layer->attention_norm, steps->normed);
        trd_step_linear(steps, &layer->qkv, steps->normed, steps->qkv, TRD_REPLACE);
        rotate(steps, layer);
        trd_step_attend(steps, layer);

        normalize(steps, &layer->feed_forward_norm, steps->normed);
        trd_step_gate(steps, layer);
        trd_step_linear(steps, &layer->down, steps->expanded, steps->hidden, TRD_ADD);
    }
    normalize(steps, &model->outer_norm, steps->hidden);
}
