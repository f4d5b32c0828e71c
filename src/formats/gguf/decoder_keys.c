// The keys of a decoder. Its biases and a tied output show only in which tensors it has.
#include "common/numbers.h"
#include "formats/gguf/model_keys.h"

static bool has_tensor(const trd_model_keys *keys, const char *name)
{
    return keys->checkpoint->methods->has(keys->checkpoint, name);
}

// 0 stands for a key left unset.
static double read_option(trd_model_keys *keys, const char *name, double fallback)
{
    const json_t *value = trd_field(&keys->fields, trd_key(keys, name));
    if (value && !json_is_number(value))
        trd_fields_fail(&keys->fields, TRD_BAD_FILE, "\"%s\" is not a number" TRD_DAMAGED,
                        keys->key);
    return json_number_value(value) == 0 ? fallback : trd_key_positive(keys, name, fallback);
}

static void read_only(trd_model_keys *keys, const char *name, int64_t supported, const char *remedy)
{
    double number = read_option(keys, name, (double)supported);
    if (number != (double)supported)
        trd_fields_fail(&keys->fields, TRD_UNSUPPORTED, "\"%s\" is %g; choose a model %s",
                        keys->key, number, remedy);
}

static void read_yarn(trd_model_keys *keys, trd_config *config, double factor)
{
    trd_rope_blend blend = {.factor = factor};
    blend.context =
        read_option(keys, "rope.scaling.original_context_length", (double)config->positions);
    blend.slow = read_option(keys, "rope.scaling.yarn_beta_slow", 1);
    blend.fast = read_option(keys, "rope.scaling.yarn_beta_fast", 32);
    trd_config_apply_yarn(config, blend, true);
    // The converter puts the "attention_factor" of config.json here.
    config->rope.magnitude =
        read_option(keys, "rope.scaling.yarn_attn_factor", config->rope.magnitude);
    read_only(keys, "rope.scaling.yarn_ext_factor", 1, "with plain YaRN");
    read_only(keys, "rope.scaling.yarn_log_multiplier", 0, "with plain YaRN");
}

static void read_scaling(trd_model_keys *keys, trd_config *config)
{
    double factor = read_option(keys, "rope.scale_linear", 1);
    factor = read_option(keys, "rope.scaling.factor", factor);
    const char *type = trd_field_text(&keys->fields, trd_key(keys, "rope.scaling.type"), "linear");
    if (strcmp(type, "linear") == 0)
        trd_rope_scale_linear(&config->rope, factor);
    else if (strcmp(type, "yarn") == 0)
        read_yarn(keys, config, factor);
    else if (strcmp(type, "none") != 0)
        trd_fields_fail(&keys->fields, TRD_UNSUPPORTED,
                        "\"%s\" is \"%s\", which Treadle lacks; choose a model with none, linear "
                        "or yarn",
                        keys->key, type);
    config->rope.magnitude *= read_option(keys, "rope.scaling.attn_factor", 1);
}

// Llama 3's scaling comes as a tensor.
static trd_status read_divisors(trd_model_keys *keys, trd_rope *rope, trd_error *error)
{
    static const char name[] = "rope_freqs.weight";
    if (!has_tensor(keys, name))
        return TRD_OK;
    trd_stored stored;
    TRD_TRY(keys->checkpoint->methods->read(keys->checkpoint, name, (trd_extent){0, rope->count},
                                            &stored, error));
    if (stored.format != TRD_FORMAT_PLAIN)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: \"%s\" is %s, and must be floats" TRD_DAMAGED,
                        keys->fields.file.text, name, trd_format_name(stored.format));
    float divisors[TRD_COUNT(rope->divisors)];
    TRD_TRY(trd_convert(divisors, TRD_F32, stored.data, stored.type, (size_t)rope->count, error));
    for (int64_t i = 0; i < rope->count; i++)
        rope->divisors[i] *= divisors[i];
    return TRD_OK;
}

static void read_rope(trd_model_keys *keys, trd_config *config)
{
    read_only(keys, "rope.dimension_count", config->head_width, "that rotates whole heads");
    config->rope = trd_rope_of(trd_key_positive(keys, "rope.freq_base", 10000), config->head_width);
    read_scaling(keys, config);
    if (keys->fields.status == TRD_OK)
        keys->fields.status = read_divisors(keys, &config->rope, keys->fields.error);
}

static void read_decoder(trd_model_keys *keys, trd_config *config)
{
    config->family = TRD_FAMILY_DECODER;
    config->kv_heads =
        trd_key_count(keys, "attention.head_count_kv", TRD_MOST_HEADS, config->heads);
    config->head_width = trd_key_count(keys, "attention.key_length", TRD_MOST_WIDTH,
                                       trd_max(config->hidden / config->heads, 1));
    config->epsilon = (float)trd_key_positive(keys, "attention.layer_norm_rms_epsilon", 1e-6);
    config->activation = TRD_ACTIVATION_SILU;
    config->causal = trd_field_flag(&keys->fields, trd_key(keys, "attention.causal"), true);
    config->attention_bias = has_tensor(keys, "layers.0.self_attn.q_proj.bias");
    config->attention_out_bias = has_tensor(keys, "layers.0.self_attn.o_proj.bias");
    config->feed_forward_bias = has_tensor(keys, "layers.0.mlp.up_proj.bias");
    config->tied_output = !has_tensor(keys, "lm_head.weight");
    if (has_tensor(keys, "lm_head.bias"))
        trd_fields_fail(&keys->fields, TRD_UNSUPPORTED,
                        "it has \"output.bias\"; choose a model with no bias on its logits");
    read_only(keys, "expert_count", 0, "with no mixture of experts");
    read_only(keys, "attention.value_length", config->head_width,
              "with values as wide as its keys");
    trd_key_require_multiple(keys, "attention.head_count", config->heads, config->kv_heads);
    trd_key_require_multiple(keys, "attention.key_length", config->head_width, 2); // for RoPE
    read_rope(keys, config);
}

void trd_gguf_read_qwen2(trd_model_keys *keys, trd_config *config)
{
    read_decoder(keys, config);
    // No key would say which layers have the window.
    read_only(keys, "attention.sliding_window", 0, "with full attention");
}

void trd_gguf_read_qwen3(trd_model_keys *keys, trd_config *config)
{
    trd_gguf_read_qwen2(keys, config);
    config->head_norms = true;
}

// Mistral too. The converter reorders the rows of each head of queries and keys, alike, so that the
// two entries of a pair are neighbours.
void trd_gguf_read_llama(trd_model_keys *keys, trd_config *config)
{
    read_decoder(keys, config);
    config->rope.pairs = TRD_ROPE_NEIGHBOURS;
    config->window =
        trd_field_whole(&keys->fields, trd_key(keys, "attention.sliding_window"), INT32_MAX, 0);
    read_only(keys, "attention.sliding_window_pattern", 0, "whose layers all attend alike");
}
