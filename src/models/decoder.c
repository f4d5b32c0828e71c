// The decoder of Qwen3, Qwen2 and Llama. Each layer is
//
//     q, k, v = qkv(rms_norm(hidden))
//     hidden += attention_out(attention(rope(q), rope(k), v))
//     x = rms_norm(hidden)
//     hidden += down(activation(gate(x)) * up(x))
//
// and one more norm follows the last. Qwen3 also norms each head of q and k before it turns them.
#include "models/decoder.h"

#include <math.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "models/families.h"
#include "models/upload.h"

static void load_layer(trd_loader *loader, const trd_config *config, trd_layer *layer)
{
    trd_extent out = {config->hidden, trd_query_width(config)};
    trd_extent down = {config->hidden, config->feed_forward};

    layer->attention_norm = trd_load_scale(loader, "input_layernorm", config->hidden, false);
    layer->qkv = trd_load_qkv(loader, "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj");
    if (config->head_norms) {
        layer->q_norm = trd_load_scale(loader, "self_attn.q_norm", config->head_width, false);
        layer->k_norm = trd_load_scale(loader, "self_attn.k_norm", config->head_width, false);
    }
    layer->attention_out =
        trd_load_linear(loader, "self_attn.o_proj", out, config->attention_out_bias);
    layer->feed_forward_norm =
        trd_load_scale(loader, "post_attention_layernorm", config->hidden, false);
    trd_load_gate(loader, "mlp.gate_proj", "mlp.up_proj", config->feed_forward_bias, layer);
    layer->down = trd_load_linear(loader, "mlp.down_proj", down, config->feed_forward_bias);
}

// In fixed point, so that an angle is as exact at any position as at 1.
static trd_status upload_frequencies(trd_loader *loader, const trd_rope *rope, trd_tensor *table)
{
    uint64_t frequencies[TRD_COUNT(rope->divisors)];
    for (int64_t i = 0; i < rope->count; i++)
        frequencies[i] = (uint64_t)ldexp(trd_rope_frequency(rope, i), 64);
    TRD_TRY(trd_upload_room(loader, TRD_I64, (trd_extent){0, rope->count}, table));
    if (!loader->device)
        return TRD_OK;
    return trd_buffer_write(table->buffer, 0, frequencies,
                            (uint64_t)rope->count * sizeof *frequencies, loader->error);
}

void trd_decoder_load(trd_loader *loader, trd_model *model)
{
    const trd_config *config = &model->config;
    trd_extent table = {config->vocabulary, config->hidden};
    trd_loader_find_prefix(loader, "model.", "embed_tokens");
    model->token_table = model->has_output && config->tied_output
                             ? trd_load_tied_table(loader, "embed_tokens", table, &model->output)
                             : trd_load_table(loader, "embed_tokens", table);
    model->outer_norm = trd_load_scale(loader, "norm", config->hidden, false);
    for (int64_t i = 0; i < config->layers; i++) {
        trd_loader_enter_layer(loader, "layers", i);
        load_layer(loader, config, &model->layers[i]);
    }
    trd_loader_enter_head(loader);
    if (model->has_output && !config->tied_output)
        model->output = trd_load_linear(loader, "lm_head", table, false);
    if (loader->status == TRD_OK)
        loader->status = upload_frequencies(loader, &config->rope, &model->frequencies);
}

static void normalize(trd_steps *steps, const trd_scale *scale, trd_tensor out)
{
    trd_norm_desc norm = trd_norm_of(steps, TRD_NORM_RMS, scale, out);
    trd_step(steps, &norm.op);
}

// A lone token's products are brief, and a dispatch for the norm would add half as much again.
static bool fuses_norms(const trd_steps *steps)
{
    return steps->hidden.shape[0] == 1;
}

// out = part(rms_norm(hidden)), for the caller to complete.
static trd_normed_matmul_desc normed_product_of(const trd_steps *steps, const trd_scale *scale,
                                                const trd_part *part, trd_tensor out)
{
    trd_normed_matmul_desc desc = {.product.matmul =
                                       trd_product_of(steps, part, steps->hidden, out),
                                   .norm_weight = scale->weight,
                                   .epsilon = steps->config->epsilon};
    desc.product.matmul.op.kind = TRD_OP_NORMED_MATMUL;
    desc.product.matmul.op.size = sizeof desc;
    return desc;
}

void trd_step_normed_linear(trd_steps *steps, const trd_scale *scale, const trd_linear *linear,
                            trd_tensor out)
{
    if (!fuses_norms(steps)) {
        normalize(steps, scale, steps->normed);
        trd_step_linear(steps, linear, steps->normed, out, TRD_REPLACE);
        return;
    }
    int64_t first = 0;
    for (const trd_part *part = linear->parts; part < linear->parts + linear->count; part++) {
        trd_normed_matmul_desc desc =
            normed_product_of(steps, scale, part, trd_tensor_slice(out, 1, first, part->outputs));
        trd_step(steps, &desc.product.matmul.op);
        first += part->outputs;
    }
}

trd_qk_norm_rope_desc trd_rotation_of(const trd_steps *steps, const trd_model *model,
                                      const trd_layer *layer)
{
    trd_qk_norm_rope_desc desc;
    trd_op_init(&desc.rope.op, TRD_OP_QK_NORM_ROPE, sizeof desc);
    desc.rope.x = desc.rope.out = steps->q;
    desc.rope.positions = steps->forward->positions;
    desc.rope.pairs = model->config.rope.pairs;
    desc.frequencies = model->frequencies;
    desc.magnitude = (float)model->config.rope.magnitude;
    desc.k = steps->k;
    desc.q_weight = layer->q_norm.weight;
    desc.k_weight = layer->k_norm.weight;
    desc.epsilon = model->config.epsilon;
    return desc;
}

void trd_step_feed_forward(trd_steps *steps, const trd_layer *layer)
{
    if (fuses_norms(steps) && layer->spare.type == TRD_NONE) {
        trd_normed_matmul_desc desc =
            normed_product_of(steps, &layer->feed_forward_norm, layer->gate.parts, steps->expanded);
        desc.product.matmul.activation = steps->config->activation;
        desc.product.up = layer->up.parts[0].weights;
        trd_step(steps, &desc.product.matmul.op);
    } else {
        normalize(steps, &layer->feed_forward_norm, steps->normed);
        trd_step_gate(steps, layer);
    }
    trd_step_linear(steps, &layer->down, steps->expanded, steps->hidden, TRD_ADD);
}

void trd_decoder_record(trd_steps *steps, const trd_model *model)
{
    for (int64_t i = 0; i < model->config.layers; i++) {
        const trd_layer *layer = &model->layers[i];
        trd_step_normed_linear(steps, &layer->attention_norm, &layer->qkv, steps->qkv);
        trd_qk_norm_rope_desc rotation = trd_rotation_of(steps, model, layer);
        rotation.k_out = rotation.k;
        trd_step(steps, &rotation.rope.op);
        trd_step_attend(steps, layer, trd_layer_window(&model->config, i));
        trd_step_feed_forward(steps, layer);
    }
    normalize(steps, &model->outer_norm, steps->hidden);
}
