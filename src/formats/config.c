// Reading config.json. A field that is left out has the default that transformers gives it, except
// for the main sizes, which are required.
#include "formats/config.h"

#include <float.h>
#include <math.h>

#include "common/numbers.h"
#include "formats/config_decoder.h"

static trd_activation read_activation(trd_fields *fields, const char *fallback)
{
    static const struct {
        const char *name;
        trd_activation activation;
    } known[] = {
        {"gelu", TRD_ACTIVATION_GELU},
        {"gelu_new", TRD_ACTIVATION_GELU_TANH},
        {"gelu_pytorch_tanh", TRD_ACTIVATION_GELU_TANH},
        {"relu", TRD_ACTIVATION_RELU},
        {"silu", TRD_ACTIVATION_SILU},
        {"swish", TRD_ACTIVATION_SILU},
    };
    const char *name = trd_field_text(fields, "hidden_act", fallback);
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].activation;
    trd_fields_fail(fields, TRD_UNSUPPORTED,
                    "\"hidden_act\" is \"%s\", which Treadle lacks; choose a model with gelu, "
                    "gelu_new, relu or silu",
                    name);
    return TRD_ACTIVATION_NONE;
}

static void read_bert(trd_fields *fields, trd_config *config)
{
    config->family = TRD_FAMILY_ENCODER;
    config->positions = trd_field_count(fields, "max_position_embeddings", TRD_MOST_ROWS, 512);
    config->token_types = trd_field_count(fields, "type_vocab_size", TRD_MOST_WIDTH, 2);
    config->kv_heads = config->heads;
    config->head_width = config->hidden / config->heads;
    config->epsilon = (float)trd_field_positive(fields, "layer_norm_eps", 1e-12);
    config->causal = trd_field_flag(fields, "is_decoder", false);
    config->attention_bias = true;
    trd_field_only(fields, "position_embedding_type", "absolute");
    if (config->hidden % config->heads != 0)
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"hidden_size\" (%lld) is not a multiple of \"num_attention_heads\" "
                        "(%lld)" TRD_DAMAGED,
                        (long long)config->hidden, (long long)config->heads);
}

typedef struct architecture {
    const char *name;
    const char *usual_activation;
    void (*read)(trd_fields *fields, trd_config *config);
} architecture;

static const architecture *find_architecture(trd_fields *fields)
{
    static const architecture known[] = {
        {"qwen3", "silu", trd_config_read_qwen3},
        {"qwen2", "silu", trd_config_read_qwen2},
        {"llama", "silu", trd_config_read_llama},
        {"mistral", "silu", trd_config_read_mistral},
        {"bert", "gelu", read_bert},
    };
    const char *name = trd_field_text(fields, "model_type", NULL);
    if (!name) {
        trd_fields_fail(fields, TRD_BAD_FILE, "\"model_type\" is missing" TRD_DAMAGED);
        return NULL;
    }
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return &known[i];
    trd_fields_fail(fields, TRD_UNSUPPORTED,
                    "\"model_type\" is \"%s\", an architecture that Treadle lacks; choose a model "
                    "of type qwen3, qwen2, llama, mistral or bert",
                    name);
    return NULL;
}

static trd_type read_declared_type(trd_fields *fields)
{
    const char *name = trd_field_text(fields, "dtype", trd_field_text(fields, "torch_dtype", ""));
    if (strcmp(name, "bfloat16") == 0)
        return TRD_BF16;
    return strcmp(name, "float16") == 0 ? TRD_F16 : TRD_F32;
}

static bool is_causal_language_model(trd_fields *fields)
{
    const char *name = json_string_value(json_array_get(trd_field(fields, "architectures"), 0));
    return name && strstr(name, "ForCausalLM");
}

static void read_config(trd_fields *fields, trd_config *config)
{
    const architecture *found = find_architecture(fields);
    if (!found)
        return;
    config->architecture = found->name;
    config->vocabulary = trd_field_count(fields, "vocab_size", TRD_MOST_ROWS, TRD_FIELD_REQUIRED);
    config->layers =
        trd_field_count(fields, "num_hidden_layers", TRD_MOST_LAYERS, TRD_FIELD_REQUIRED);
    config->hidden = trd_field_count(fields, "hidden_size", TRD_MOST_WIDTH, TRD_FIELD_REQUIRED);
    config->feed_forward =
        trd_field_count(fields, "intermediate_size", TRD_MOST_WIDTH, TRD_FIELD_REQUIRED);
    config->heads =
        trd_field_count(fields, "num_attention_heads", TRD_MOST_HEADS, TRD_FIELD_REQUIRED);
    config->activation = read_activation(fields, found->usual_activation);
    found->read(fields, config);
    trd_config_check_operators(fields, config);
    config->declared_type = read_declared_type(fields);
    config->predicts_next_token = config->causal && is_causal_language_model(fields);
    trd_quantization_check_method(fields);
}

trd_status trd_config_load(const char *folder, trd_config *config, trd_error *error)
{
    *config = (trd_config){0};
    trd_fields fields;
    trd_fields_open(&fields, folder, "config.json", TRD_FILE_REQUIRED, error);
    read_config(&fields, config);
    return trd_fields_close(&fields);
}

trd_status trd_config_parse(const char *text, trd_config *config, trd_error *error)
{
    *config = (trd_config){0};
    trd_fields fields;
    trd_fields_parse(&fields, "the config", text, error);
    read_config(&fields, config);
    config->quantization = trd_quantization_read(&fields);
    return trd_fields_close(&fields);
}

void trd_config_apply_yarn(trd_config *config, trd_rope_blend blend, bool truncate)
{
    trd_rope_scale_yarn(&config->rope, blend, truncate);
    config->rope.magnitude = trd_yarn_magnitude(blend.factor, 1);
    // Qwen's instructions add YaRN to a config and leave its count of positions as it was.
    double extended = fmin(blend.context * blend.factor, TRD_MOST_ROWS);
    config->positions = trd_max(config->positions, (int64_t)extended);
}

void trd_config_check_operators(trd_fields *fields, const trd_config *config)
{
    if (config->head_width > TRD_MOST_HEAD_WIDTH)
        trd_fields_fail(fields, TRD_UNSUPPORTED,
                        "its attention heads are %lld wide; choose a model with at most %d",
                        (long long)config->head_width, TRD_MOST_HEAD_WIDTH);
    if (config->window && !config->causal)
        trd_fields_fail(
            fields, TRD_UNSUPPORTED,
            "it has a sliding window but is not causal; choose a model with full attention");
    if (isinf(config->epsilon))
        trd_fields_fail(fields, TRD_BAD_FILE, "the epsilon of its norms is not an f32" TRD_DAMAGED);
    if (!(config->rope.magnitude <= FLT_MAX))
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "its RoPE scales by %g, which is not an f32" TRD_DAMAGED,
                        config->rope.magnitude);
    for (int64_t i = 0; i < config->rope.count; i++) {
        double frequency = trd_rope_frequency(&config->rope, i);
        if (!(frequency >= 0 && frequency < 1))
            trd_fields_fail(fields, TRD_BAD_FILE,
                            "its RoPE turns pair %lld by %g turns for each position" TRD_DAMAGED,
                            (long long)i, frequency);
    }
}
