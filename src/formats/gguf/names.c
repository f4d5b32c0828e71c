#include "formats/gguf/names.h"

#include <stdio.h>
#include <string.h>

#include "common/numbers.h"

// No name means one thing in a decoder and another in BERT, so one table serves both.
static const struct {
    const char *ours, *theirs;
} modules[] = {
    {"embed_tokens.", "token_embd."},
    {"norm.", "output_norm."},
    {"lm_head.", "output."},
    {"input_layernorm.", "attn_norm."},
    {"self_attn.q_proj.", "attn_q."},
    {"self_attn.k_proj.", "attn_k."},
    {"self_attn.v_proj.", "attn_v."},
    {"self_attn.o_proj.", "attn_output."},
    {"self_attn.q_norm.", "attn_q_norm."},
    {"self_attn.k_norm.", "attn_k_norm."},
    {"post_attention_layernorm.", "ffn_norm."},
    {"mlp.gate_proj.", "ffn_gate."},
    {"mlp.up_proj.", "ffn_up."},
    {"mlp.down_proj.", "ffn_down."},

    {"embeddings.word_embeddings.", "token_embd."},
    {"embeddings.position_embeddings.", "position_embd."},
    {"embeddings.token_type_embeddings.", "token_types."},
    {"embeddings.LayerNorm.", "token_embd_norm."},
    {"attention.self.query.", "attn_q."},
    {"attention.self.key.", "attn_k."},
    {"attention.self.value.", "attn_v."},
    {"attention.output.dense.", "attn_output."},
    {"attention.output.LayerNorm.", "attn_output_norm."},
    {"intermediate.dense.", "ffn_up."},
    {"output.dense.", "ffn_down."},
    {"output.LayerNorm.", "layer_output_norm."},
};

// What follows `prefix` in `text`, or NULL if the text starts otherwise.
static const char *after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

// Writes the "blk.N." of a name within a layer, and returns the rest of the name.
static const char *take_layer(const char *name, char *layer, size_t size)
{
    const char *number = after(name, "layers.");
    if (!number)
        number = after(name, "encoder.layer.");
    const char *dot = number ? strchr(number, '.') : NULL;
    if (!dot)
        return name;
    snprintf(layer, size, "blk.%.*s.", (int)(dot - number), number);
    return dot + 1;
}

trd_gguf_name trd_gguf_name_of(const char *name)
{
    trd_gguf_name result;
    char layer[32] = "";
    const char *module = take_layer(name, layer, sizeof layer);
    for (size_t i = 0; i < TRD_COUNT(modules); i++) {
        const char *field = after(module, modules[i].ours);
        if (field) {
            snprintf(result.text, sizeof result.text, "%s%s%s", layer, modules[i].theirs, field);
            return result;
        }
    }
    snprintf(result.text, sizeof result.text, "%s", name);
    return result;
}
