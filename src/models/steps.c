// The steps of a forward pass that all families take.
#include "models/steps.h"

#include "common/numbers.h"
#include "treadle/experimental.h"

static trd_tensor rows_of(const trd_forward *forward, trd_area area, trd_type type, int64_t width)
{
    return trd_tensor_of(forward->areas[area], 0, type, 2, (int64_t[]){forward->tokens, width});
}

static trd_tensor heads_of(trd_tensor rows, int64_t head_width)
{
    return trd_tensor_of(rows.buffer, rows.offset, rows.type, 3,
                         (int64_t[]){rows.shape[0], rows.shape[1] / head_width, head_width});
}

trd_steps trd_steps_of(const trd_model *model, const trd_forward *forward, trd_commands *commands,
                       trd_error *error)
{
    const trd_config *config = &model->config;
    trd_type type = model->precision;
    trd_tensor qkv = rows_of(forward, TRD_AREA_WIDE, type, trd_qkv_width(config));
    trd_tensor heads = heads_of(qkv, config->head_width);
    trd_tensor attended = rows_of(forward, TRD_AREA_NARROW, type, trd_query_width(config));
    return (trd_steps){
        .config = config,
        .forward = forward,
        .commands = commands,
        .allows_f16 = model->allows_f16,
        .quantizes_x = model->quantizes_x,
        .error = error,
        .hidden = rows_of(forward, TRD_AREA_HIDDEN, TRD_F32, config->hidden),
        .normed = rows_of(forward, TRD_AREA_NARROW, type, config->hidden),
        .attended = attended,
        .attended_heads = heads_of(attended, config->head_width),
        .qkv = qkv,
        .q = trd_tensor_slice(heads, 1, 0, config->heads),
        .k = trd_tensor_slice(heads, 1, config->heads, config->kv_heads),
        .v = trd_tensor_slice(heads, 1, config->heads + config->kv_heads, config->kv_heads),
        .expanded = rows_of(forward, TRD_AREA_WIDE, type, config->feed_forward),
    };
}

void trd_steps_shorten(trd_steps *steps, int64_t rows)
{
    trd_tensor *views[] = {
        &steps->hidden, &steps->normed, &steps->attended, &steps->attended_heads, &steps->qkv,
        &steps->q,      &steps->k,      &steps->v,        &steps->expanded};
    for (size_t i = 0; i < TRD_COUNT(views); i++)
        *views[i] = trd_tensor_slice(*views[i], 0, 0, rows);
}

void trd_step(trd_steps *steps, const trd_op *op)
{
    if (steps->status == TRD_OK)
        steps->status = trd_record(steps->commands, NULL, op, steps->error);
}

void trd_step_gather(trd_steps *steps, const trd_weights *table, trd_tensor ids, trd_effect effect)
{
    trd_gather_desc gather;
    trd_op_init(&gather.op, TRD_OP_GATHER, sizeof gather);
    gather.weights = table;
    gather.ids = ids;
    gather.out = steps->hidden;
    if (effect == TRD_ADD)
        gather.residual = gather.out;
    trd_step(steps, &gather.op);
}

trd_norm_desc trd_norm_of(const trd_steps *steps, trd_norm norm, const trd_scale *scale,
                          trd_tensor out)
{
    trd_norm_desc desc;
    trd_op_init(&desc.op, TRD_OP_NORM, sizeof desc);
    desc.x = steps->hidden;
    desc.weight = scale->weight;
    desc.bias = scale->bias;
    desc.out = out;
    desc.norm = norm;
    desc.epsilon = steps->config->epsilon;
    return desc;
}

trd_matmul_desc trd_product_of(const trd_steps *steps, const trd_part *part, trd_tensor x,
                               trd_tensor out)
{
    trd_matmul_desc desc;
    trd_op_init(&desc.op, TRD_OP_MATMUL, sizeof desc);
    desc.x = x;
    desc.weights = part->weights;
    desc.bias = part->bias;
    desc.precision = steps->allows_f16 ? TRD_F16 : TRD_F32;
    desc.quantize_x = steps->quantizes_x;
    desc.out = out;
    return desc;
}

void trd_step_linear(trd_steps *steps, const trd_linear *linear, trd_tensor x, trd_tensor out,
                     trd_effect effect)
{
    int64_t first = 0;
    for (size_t i = 0; i < linear->count; i++) {
        const trd_part *part = &linear->parts[i];
        trd_matmul_desc product =
            trd_product_of(steps, part, x, trd_tensor_slice(out, 1, first, part->outputs));
        if (effect == TRD_ADD)
            product.residual = product.out;
        trd_step(steps, &product.op);
        first += part->outputs;
    }
}

// expanded *= up(normed), for as many rows at a time as the spare tensor has.
static void multiply_by_up(trd_steps *steps, const trd_layer *layer)
{
    int64_t tokens = steps->normed.shape[0], most = layer->spare.shape[0];
    for (int64_t first = 0; first < tokens; first += most) {
        int64_t rows = trd_min(most, tokens - first);
        trd_elementwise_desc multiply;
        trd_op_init(&multiply.op, TRD_OP_ELEMENTWISE, sizeof multiply);
        multiply.function = TRD_FUNCTION_MUL;
        multiply.a = multiply.out = trd_tensor_slice(steps->expanded, 0, first, rows);
        multiply.b = trd_tensor_slice(layer->spare, 0, 0, rows);
        trd_step_linear(steps, &layer->up, trd_tensor_slice(steps->normed, 0, first, rows),
                        multiply.b, TRD_REPLACE);
        trd_step(steps, &multiply.op);
    }
}

void trd_step_gate(trd_steps *steps, const trd_layer *layer)
{
    trd_matmul_desc gate = trd_product_of(steps, layer->gate.parts, steps->normed, steps->expanded);
    gate.activation = steps->config->activation;
    if (layer->spare.type != TRD_NONE) {
        trd_step(steps, &gate.op);
        multiply_by_up(steps, layer);
        return;
    }
    trd_gated_matmul_desc both = {.matmul = gate, .up = layer->up.parts[0].weights};
    both.matmul.op.kind = TRD_OP_GATED_MATMUL;
    both.matmul.op.size = sizeof both;
    trd_step(steps, &both.matmul.op);
}

void trd_step_attend(trd_steps *steps, const trd_layer *layer, int64_t window)
{
    trd_attention_desc attention;
    trd_op_init(&attention.op, TRD_OP_ATTENTION, sizeof attention);
    attention.q = steps->q;
    attention.k = steps->k;
    attention.v = steps->v;
    attention.out = steps->attended_heads;
    attention.window = window;
    attention.q_starts = steps->forward->starts;
    attention.causal = steps->config->causal;
    trd_step(steps, &attention.op);
    trd_step_linear(steps, &layer->attention_out, steps->attended, steps->hidden, TRD_ADD);
}
