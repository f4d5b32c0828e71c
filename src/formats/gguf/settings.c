// The keys of a model lie under the name of its architecture, as in "qwen3.block_count".
#include "formats/gguf/settings.h"

#include <stdio.h>

#include "common/numbers.h"
#include "formats/gguf/parts.h"

typedef struct reader {
    trd_fields fields;
    const trd_checkpoint *checkpoint;
    trd_config *config;
    char key[96];
} reader;

// Valid until the next call.
static const char *key(reader *r, const char *name)
{
    snprintf(r->key, sizeof r->key, "%s.%s", r->config->architecture, name);
    return r->key;
}

static int64_t read_count(reader *r, const char *name, int64_t most, int64_t fallback)
{
    return trd_field_count(&r->fields, key(r, name), most, fallback);
}

static double read_positive(reader *r, const char *name, double fallback)
{
    return trd_field_positive(&r->fields, key(r, name), fallback);
}

// Refuses any number in the key but `supported` and 0, which stands for a key left unset.
static void read_only(reader *r, const char *name, int64_t supported, const char *remedy)
{
    const json_t *value = trd_field(&r->fields, key(r, name));
    double number = json_number_value(value);
    if (value && !json_is_number(value))
        trd_fields_fail(&r->fields, TRD_BAD_FILE, "\"%s\" is not a number" TRD_DAMAGED, r->key);
    if (number != 0 && number != (double)supported)
        trd_fields_fail(&r->fields, TRD_UNSUPPORTED, "\"%s\" is %g; choose a model %s", r->key,
                        number, remedy);
}

static void require_multiple(reader *r, const char *name, int64_t value, int64_t divisor)
{
    if (value % divisor != 0)
        trd_fields_fail(&r->fields, TRD_BAD_FILE,
                        "\"%s\" is %lld, which is not a multiple of %lld" TRD_DAMAGED, key(r, name),
                        (long long)value, (long long)divisor);
}

static double read_rope_base(reader *r)
{
    trd_field_only(&r->fields, key(r, "rope.scaling.type"), "none");
    read_only(r, "rope.scaling.factor", 1, "with no RoPE scaling");
    read_only(r, "rope.scale_linear", 1, "with no RoPE scaling");
    read_only(r, "rope.dimension_count", r->config->head_width, "that rotates whole heads");
    return read_positive(r, "rope.freq_base", 10000);
}

static void read_qwen3(reader *r, trd_config *config)
{
    config->family = TRD_FAMILY_DECODER;
    config->kv_heads = read_count(r, "attention.head_count_kv", TRD_MOST_HEADS, config->heads);
    config->head_width = read_count(r, "attention.key_length", TRD_MOST_WIDTH,
                                    trd_max(config->hidden / config->heads, 1));
    config->rope_base = read_rope_base(r);
    config->epsilon = (float)read_positive(r, "attention.layer_norm_rms_epsilon", 1e-6);
    config->activation = TRD_ACTIVATION_SILU;
    config->causal = trd_field_flag(&r->fields, key(r, "attention.causal"), true);
    config->attention_bias =
        r->checkpoint->methods->has(r->checkpoint, "layers.0.self_attn.q_proj.bias");
    read_only(r, "attention.value_length", config->head_width, "with values as wide as its keys");
    read_only(r, "attention.sliding_window", 0, "with full attention");
    require_multiple(r, "attention.head_count", config->heads, config->kv_heads);
    require_multiple(r, "attention.key_length", config->head_width, 2); // RoPE turns pairs
}

static void read_bert(reader *r, trd_config *config)
{
    config->family = TRD_FAMILY_ENCODER;
    config->token_types =
        trd_field_count(&r->fields, "tokenizer.ggml.token_type_count", TRD_MOST_WIDTH, 2);
    config->kv_heads = config->heads;
    config->head_width = config->hidden / config->heads;
    config->epsilon = (float)read_positive(r, "attention.layer_norm_epsilon", 1e-12);
    config->activation = TRD_ACTIVATION_GELU;
    config->causal = trd_field_flag(&r->fields, key(r, "attention.causal"), false);
    config->attention_bias = true;
    require_multiple(r, "embedding_length", config->hidden, config->heads);
}

typedef struct architecture {
    const char *name;
    void (*read)(reader *r, trd_config *config);
} architecture;

static const architecture *find_architecture(trd_fields *fields)
{
    static const architecture known[] = {{"qwen3", read_qwen3}, {"bert", read_bert}};
    const char *name = trd_field_text(fields, "general.architecture", NULL);
    if (!name) {
        trd_fields_fail(fields, TRD_BAD_FILE, "\"general.architecture\" is missing" TRD_DAMAGED);
        return NULL;
    }
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return &known[i];
    trd_fields_fail(fields, TRD_UNSUPPORTED,
                    "\"general.architecture\" is \"%s\", which Treadle lacks; choose a model of "
                    "type qwen3 or bert",
                    name);
    return NULL;
}

// The converter pads the tokens to the rows of their table.
static int64_t read_vocabulary(reader *r, const trd_gguf *file)
{
    static const char tokens[] = "tokenizer.ggml.tokens";
    size_t count = trd_gguf_field_list(file, &r->fields, tokens, TRD_GGUF_STRING).count;
    if (count < 1 || count > TRD_MOST_ROWS)
        trd_fields_fail(&r->fields, TRD_BAD_FILE, "\"%s\" has %zu items, not 1 to %d" TRD_DAMAGED,
                        tokens, count, TRD_MOST_ROWS);
    return (int64_t)count;
}

static trd_pooling read_pooling(reader *r)
{
    enum { NONE, MEAN, CLS, LAST, RANK };
    int64_t type = trd_field_whole(&r->fields, key(r, "pooling_type"), RANK, NONE);
    if (type == RANK)
        trd_fields_fail(&r->fields, TRD_UNSUPPORTED,
                        "\"%s\" is %d, that of a reranker; choose an embedding model", r->key,
                        RANK);
    if (type == NONE)
        type = r->config->causal ? LAST : MEAN;
    return type == LAST ? TRD_POOL_LAST : type == CLS ? TRD_POOL_FIRST : TRD_POOL_MEAN;
}

static void read_settings(reader *r, const trd_gguf *file, trd_sentence_settings *settings)
{
    const architecture *found = find_architecture(&r->fields);
    if (!found)
        return;
    trd_config *config = r->config;
    config->architecture = found->name;
    config->vocabulary = read_vocabulary(r, file);
    config->positions = read_count(r, "context_length", TRD_MOST_ROWS, TRD_FIELD_REQUIRED);
    config->layers = read_count(r, "block_count", TRD_MOST_LAYERS, TRD_FIELD_REQUIRED);
    config->hidden = read_count(r, "embedding_length", TRD_MOST_WIDTH, TRD_FIELD_REQUIRED);
    config->feed_forward = read_count(r, "feed_forward_length", TRD_MOST_WIDTH, TRD_FIELD_REQUIRED);
    config->heads = read_count(r, "attention.head_count", TRD_MOST_HEADS, TRD_FIELD_REQUIRED);
    found->read(r, config);
    if (config->head_width > TRD_MOST_HEAD_WIDTH)
        trd_fields_fail(&r->fields, TRD_UNSUPPORTED,
                        "its attention heads are %lld wide; choose a model with at most %d",
                        (long long)config->head_width, TRD_MOST_HEAD_WIDTH);

    *settings = trd_sentence_settings_of(config, read_pooling(r));
    settings->normalize = true; // no key says; llama.cpp does by default
}

trd_status trd_gguf_settings_load(const char *path, const trd_checkpoint *checkpoint,
                                  trd_config *config, trd_sentence_settings *settings,
                                  trd_error *error)
{
    *config = (trd_config){.declared_type = TRD_F32};
    *settings = (trd_sentence_settings){0};
    trd_gguf file;
    trd_status status = trd_gguf_open_first(&file, path, error);
    if (status == TRD_OK) {
        reader r = {.checkpoint = checkpoint, .config = config};
        trd_gguf_fields(&file, &r.fields, error);
        read_settings(&r, &file, settings);
        status = trd_fields_close(&r.fields);
    }
    trd_gguf_close(&file);
    return status;
}
