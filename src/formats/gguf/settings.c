#include "formats/gguf/settings.h"

#include "common/numbers.h"
#include "formats/gguf/model_keys.h"
#include "formats/gguf/parts.h"

static void read_bert(trd_model_keys *keys, trd_config *config)
{
    config->family = TRD_FAMILY_ENCODER;
    config->token_types =
        trd_field_count(&keys->fields, "tokenizer.ggml.token_type_count", TRD_MOST_WIDTH, 2);
    config->kv_heads = config->heads;
    config->head_width = config->hidden / config->heads;
    config->epsilon = (float)trd_key_positive(keys, "attention.layer_norm_epsilon", 1e-12);
    config->activation = TRD_ACTIVATION_GELU;
    config->causal = trd_field_flag(&keys->fields, trd_key(keys, "attention.causal"), false);
    config->attention_bias = true;
    trd_key_require_multiple(keys, "embedding_length", config->hidden, config->heads);
}

typedef struct architecture {
    const char *name;
    void (*read)(trd_model_keys *keys, trd_config *config);
} architecture;

static const architecture *find_architecture(trd_fields *fields)
{
    static const architecture known[] = {
        {"qwen3", trd_gguf_read_qwen3},
        {"qwen2", trd_gguf_read_qwen2},
        {"llama", trd_gguf_read_llama},
        {"bert", read_bert},
    };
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
                    "type qwen3, qwen2, llama or bert",
                    name);
    return NULL;
}

// The converter pads the tokens to the rows of their table.
static int64_t read_vocabulary(trd_model_keys *keys, const trd_gguf *file)
{
    static const char tokens[] = "tokenizer.ggml.tokens";
    size_t count = trd_gguf_field_list(file, &keys->fields, tokens, TRD_GGUF_STRING).count;
    if (count < 1 || count > TRD_MOST_ROWS)
        trd_fields_fail(&keys->fields, TRD_BAD_FILE,
                        "\"%s\" has %zu items, not 1 to %d" TRD_DAMAGED, tokens, count,
                        TRD_MOST_ROWS);
    return (int64_t)count;
}

static trd_sentence_settings read_pooling(trd_model_keys *keys)
{
    enum { NONE, MEAN, CLS, LAST, RANK };
    int64_t type = trd_field_whole(&keys->fields, trd_key(keys, "pooling_type"), RANK, NONE);
    if (type == RANK)
        trd_fields_fail(&keys->fields, TRD_UNSUPPORTED,
                        "\"%s\" is %d, that of a reranker; choose an embedding model", keys->key,
                        RANK);
    bool last = type == LAST || (type == NONE && keys->config->causal);
    trd_pooling pooling = last ? TRD_POOL_LAST : type == CLS ? TRD_POOL_FIRST : TRD_POOL_MEAN;
    trd_sentence_settings settings = trd_sentence_settings_of(keys->config, pooling);
    settings.states_pooling = type != NONE;
    return settings;
}

static void read_settings(trd_model_keys *keys, const trd_gguf *file,
                          trd_sentence_settings *settings)
{
    const architecture *found = find_architecture(&keys->fields);
    if (!found)
        return;
    trd_config *config = keys->config;
    config->architecture = found->name;
    config->vocabulary = read_vocabulary(keys, file);
    config->positions = trd_key_count(keys, "context_length", TRD_MOST_ROWS, TRD_FIELD_REQUIRED);
    config->layers = trd_key_count(keys, "block_count", TRD_MOST_LAYERS, TRD_FIELD_REQUIRED);
    config->hidden = trd_key_count(keys, "embedding_length", TRD_MOST_WIDTH, TRD_FIELD_REQUIRED);
    config->feed_forward =
        trd_key_count(keys, "feed_forward_length", TRD_MOST_WIDTH, TRD_FIELD_REQUIRED);
    config->heads = trd_key_count(keys, "attention.head_count", TRD_MOST_HEADS, TRD_FIELD_REQUIRED);
    found->read(keys, config);
    trd_config_check_operators(&keys->fields, config);

    *settings = read_pooling(keys);
    settings->normalize = true; // no key says; llama.cpp does by default
}

trd_status trd_gguf_settings_load(const char *path, trd_checkpoint *checkpoint, trd_config *config,
                                  trd_sentence_settings *settings, trd_error *error)
{
    *config = (trd_config){.declared_type = TRD_F32};
    *settings = (trd_sentence_settings){0};
    trd_gguf file;
    trd_status status = trd_gguf_open_first(&file, path, error);
    if (status == TRD_OK) {
        trd_model_keys keys = {.checkpoint = checkpoint, .config = config};
        trd_gguf_fields(&file, &keys.fields, error);
        read_settings(&keys, &file, settings);
        status = trd_fields_close(&keys.fields);
    }
    trd_gguf_close(&file);
    return status;
}
