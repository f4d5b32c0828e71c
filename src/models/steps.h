// Recording a forward pass: the views of its working memory, and the steps that families share.
//
// Like a loader, this keeps its first failure and does nothing after it.
#ifndef TRD_MODELS_STEPS_H
#define TRD_MODELS_STEPS_H

#include "models/model.h"

typedef struct trd_steps {
    const trd_config *config;
    const trd_forward *forward;
    trd_commands *commands;
    bool allows_f16, quantizes_x;
    trd_status status;
    trd_error *error;

    // Views of one area overlap: each is dead before the next is written.
    trd_tensor hidden;         // f32 [tokens, hidden]
    trd_tensor normed;         // narrow: [tokens, hidden]
    trd_tensor attended;       // narrow: [tokens, heads * head_width]
    trd_tensor attended_heads; // the same, as [tokens, heads, head_width]
    trd_tensor qkv;            // wide: [tokens, (heads + 2 * kv_heads) * head_width]
    trd_tensor q, k, v;        // its parts, as [tokens, heads or kv_heads, head_width]
    trd_tensor expanded;       // wide: [tokens, feed_forward]
} trd_steps;

// What a step does with the values in its output.
typedef enum trd_effect { TRD_REPLACE, TRD_ADD } trd_effect;

trd_steps trd_steps_of(const trd_model *model, const trd_forward *forward, trd_commands *commands,
                       trd_error *error);

// From now on, the views have only their first rows.
void trd_steps_shorten(trd_steps *steps, int64_t rows);

void trd_step(trd_steps *steps, const trd_op *op);

// hidden = table[ids], or hidden += table[ids].
void trd_step_gather(trd_steps *steps, const trd_weights *table, trd_tensor ids, trd_effect effect);

// These two give a descriptor, for a family to complete and pass to trd_step.
trd_norm_desc trd_norm_of(const trd_steps *steps, trd_norm norm, const trd_scale *scale,
                          trd_tensor out); // of `hidden`
trd_matmul_desc trd_product_of(const trd_steps *steps, const trd_part *part, trd_tensor x,
                               trd_tensor out);

// out = linear(x), or out += linear(x).
void trd_step_linear(trd_steps *steps, const trd_linear *linear, trd_tensor x, trd_tensor out,
                     trd_effect effect);

// expanded = activation(gate(normed)) * up(normed).
void trd_step_gate(trd_steps *steps, const trd_layer *layer);

// hidden += attention_out(attention(q, k, v)). A window of 0 is none.
void trd_step_attend(trd_steps *steps, const trd_layer *layer, int64_t window);

#endif
