#include "formats/config_decoder.h"

#include "common/numbers.h"

// What transformers takes for the fields that a config of some architecture leaves out.
typedef struct defaults {
    int64_t positions;
    int64_t kv_heads;   // 0: as many as the heads
    int64_t head_width; // 0: the heads share out the hidden size
} defaults;

static void read_decoder(trd_fields *fields, trd_config *config, defaults usual)
{
    if (usual.kv_heads == 0)
        usual.kv_heads = config->heads;
    if (usual.head_width == 0)
        usual.head_width = trd_max(config->hidden / config->heads, 1);
    config->family = TRD_FAMILY_DECODER;
    config->positions =
        trd_field_count(fields, "max_position_embeddings", TRD_MOST_ROWS, usual.positions);
    config->kv_heads =
        trd_field_count(fields, "num_key_value_heads", TRD_MOST_HEADS, usual.kv_heads);
    config->head_width = trd_field_count(fields, "head_dim", TRD_MOST_WIDTH, usual.head_width);
    config->epsilon = (float)trd_field_positive(fields, "rms_norm_eps", 1e-6);
    config->causal = trd_field_flag(fields, "is_causal", true);
    config->tied_output = trd_field_flag(fields, "tie_word_embeddings", false);
    trd_config_read_rope(fields, config);
    if (config->heads % config->kv_heads != 0)
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"num_attention_heads\" (%lld) is not a multiple of "
                        "\"num_key_value_heads\" (%lld)" TRD_DAMAGED,
                        (long long)config->heads, (long long)config->kv_heads);
    if (config->head_width % 2 != 0)
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"head_dim\" is %lld, but RoPE turns pairs" TRD_DAMAGED,
                        (long long)config->head_width);
}

// Here null differs from a field left out: it means no window.
static void read_window(trd_fields *fields, trd_config *config)
{
    static const char key[] = "sliding_window";
    config->window =
        trd_field_count(fields, key, INT32_MAX, json_object_get(fields->object, key) ? 0 : 4096);
}

static void read_layer_types(trd_fields *fields, trd_config *config)
{
    const json_t *types = trd_field(fields, "layer_types");
    if (!types)
        return;
    if (json_array_size(types) != (size_t)config->layers)
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"layer_types\" must be a list of %lld, one for each layer" TRD_DAMAGED,
                        (long long)config->layers);
    for (int64_t i = 0; i < config->layers; i++) {
        const char *type = json_string_value(json_array_get(types, (size_t)i));
        config->without_window[i] = type && strcmp(type, "full_attention") == 0;
        if (config->without_window[i])
            continue;
        if (!type || strcmp(type, "sliding_attention") != 0)
            trd_fields_fail(fields, TRD_UNSUPPORTED,
                            "\"layer_types\" has \"%s\"; choose a model with full or sliding "
                            "attention",
                            type ? type : "");
        else if (!config->window)
            trd_fields_fail(fields, TRD_BAD_FILE,
                            "\"layer_types\" has \"%s\", but no window is in use" TRD_DAMAGED,
                            type);
    }
}

static void read_qwen_windows(trd_fields *fields, trd_config *config)
{
    if (trd_field_flag(fields, "use_sliding_window", false)) {
        read_window(fields, config);
        int64_t first = trd_field_whole(fields, "max_window_layers", TRD_MOST_LAYERS, 28);
        for (int64_t i = 0; i < first; i++)
            config->without_window[i] = true;
    }
    read_layer_types(fields, config);
}

static void read_attention_bias(trd_fields *fields, trd_config *config)
{
    config->attention_bias = trd_field_flag(fields, "attention_bias", false);
    config->attention_out_bias = config->attention_bias;
}

void trd_config_read_qwen3(trd_fields *fields, trd_config *config)
{
    read_decoder(fields, config, (defaults){.positions = 32768, .head_width = 128});
    read_qwen_windows(fields, config);
    read_attention_bias(fields, config);
    config->head_norms = true;
}

void trd_config_read_qwen2(trd_fields *fields, trd_config *config)
{
    read_decoder(fields, config, (defaults){.positions = 32768});
    read_qwen_windows(fields, config);
    config->attention_bias = true;
}

void trd_config_read_llama(trd_fields *fields, trd_config *config)
{
    read_decoder(fields, config, (defaults){.positions = 2048});
    read_attention_bias(fields, config);
    config->feed_forward_bias = trd_field_flag(fields, "mlp_bias", false);
}

void trd_config_read_mistral(trd_fields *fields, trd_config *config)
{
    read_decoder(fields, config, (defaults){.positions = 131072, .kv_heads = 8});
    read_window(fields, config);
    read_layer_types(fields, config);
}
