// Reading modules.json and the settings files that go with it.
#include "formats/sentence.h"

#include "common/numbers.h"
#include "formats/fields.h"

// In the order in which the older files' flags concatenate.
static const struct {
    const char *name;
    const char *flag;
    trd_pooling mode;
} modes[TRD_MOST_POOLINGS] = {
    {"cls", "pooling_mode_cls_token", TRD_POOL_FIRST},
    {"max", "pooling_mode_max_tokens", TRD_POOL_MAX},
    {"mean", "pooling_mode_mean_tokens", TRD_POOL_MEAN},
    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", TRD_POOL_MEAN_SQRT},
    {"weightedmean", "pooling_mode_weightedmean_tokens", TRD_POOL_WEIGHTED_MEAN},
    {"lasttoken", "pooling_mode_lasttoken", TRD_POOL_LAST},
};

static void add_named_mode(trd_fields *fields, const json_t *value, trd_poolings *poolings)
{
    const char *name = json_is_string(value) ? json_string_value(value) : "";
    for (size_t i = 0; i < TRD_COUNT(modes); i++) {
        if (strcmp(name, modes[i].name) == 0) {
            poolings->modes[poolings->count++] = modes[i].mode;
            return;
        }
    }
    trd_fields_fail(fields, TRD_UNSUPPORTED,
                    "\"pooling_mode\" has \"%s\", which Treadle lacks; choose cls, max, mean, "
                    "mean_sqrt_len_tokens, weightedmean or lasttoken",
                    name);
}

static trd_poolings read_modes(trd_fields *fields)
{
    trd_poolings poolings = {{TRD_POOL_MEAN}, 0};
    const json_t *named = trd_field(fields, "pooling_mode");
    size_t listed = json_array_size(named);
    if (!named) {
        for (size_t i = 0; i < TRD_COUNT(modes); i++)
            if (trd_field_flag(fields, modes[i].flag, false))
                poolings.modes[poolings.count++] = modes[i].mode;
    } else if (listed == 0) {
        add_named_mode(fields, named, &poolings);
    } else if (listed <= TRD_MOST_POOLINGS) {
        for (size_t i = 0; i < listed; i++)
            add_named_mode(fields, json_array_get(named, i), &poolings);
    } else {
        trd_fields_fail(fields, TRD_BAD_FILE, "\"pooling_mode\" lists %zu modes" TRD_DAMAGED,
                        listed);
    }
    poolings.count = trd_max(poolings.count, 1);
    return poolings;
}

static trd_status read_pooling(const char *folder, const trd_config *config,
                               trd_sentence_settings *settings, trd_error *error)
{
    trd_fields fields;
    trd_fields_open(&fields, folder, "config.json", TRD_FILE_REQUIRED, error);
    settings->poolings = read_modes(&fields);
    settings->dimensions = settings->poolings.count * config->hidden;
    settings->pool_prompt = trd_field_flag(&fields, "include_prompt", true);
    return trd_fields_close(&fields);
}

static trd_status read_normalize(const char *folder, trd_sentence_settings *settings,
                                 trd_error *error)
{
    trd_fields fields;
    trd_fields_open(&fields, folder, "config.json", TRD_FILE_OPTIONAL, error);
    trd_field_only(&fields, "module_input_name", "sentence_embedding");
    trd_field_only(&fields, "module_output_name", "sentence_embedding");
    settings->normalize = true;
    return trd_fields_close(&fields);
}

enum { TRANSFORMER, POOLING, NORMALIZE, MODULES };

// The classes have moved between packages over the releases, but kept their names.
static bool is_module(const char *type, size_t place)
{
    static const char *const names[MODULES] = {".Transformer", ".Pooling", ".Normalize"};
    static const char package[] = "sentence_transformers.";
    return place < MODULES && strncmp(type, package, sizeof package - 1) == 0 &&
           strcmp(strrchr(type, '.'), names[place]) == 0;
}

static const char *module_text(const json_t *modules, size_t place, const char *key)
{
    return json_string_value(json_object_get(json_array_get(modules, place), key));
}

static trd_status check_modules(const json_t *modules, trd_error *error)
{
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const char *type = module_text(modules, i, "type");
        const char *path = module_text(modules, i, "path");
        if (!type || !path)
            return TRD_FAIL(error, TRD_BAD_FILE, "module %zu lacks its type or path" TRD_DAMAGED,
                            i);
        if (!is_module(type, i))
            return TRD_FAIL(error, TRD_UNSUPPORTED,
                            "module %zu is %s, which Treadle cannot run there; choose a model of "
                            "Transformer, Pooling and perhaps Normalize",
                            i, type);
        if (i == TRANSFORMER && path[0])
            return TRD_FAIL(
                error, TRD_UNSUPPORTED,
                "the Transformer is in \"%s\"; move its files up and make its path \"\"", path);
        if (i != TRANSFORMER && !trd_is_plain_name(path))
            return TRD_FAIL(error, TRD_BAD_FILE,
                            "module %zu is in \"%s\", which is not the name of a folder within the "
                            "model's" TRD_DAMAGED,
                            i, path);
    }
    if (json_array_size(modules) <= POOLING)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "it lists no Pooling module; choose a model that gives one vector a text");
    return TRD_OK;
}

static trd_status follow_modules(const json_t *modules, const char *folder,
                                 const trd_config *config, trd_sentence_settings *settings,
                                 trd_error *error)
{
    trd_path inner;
    TRD_TRY(trd_path_join(folder, module_text(modules, POOLING, "path"), &inner, error));
    TRD_TRY(read_pooling(inner.text, config, settings, error));
    if (json_array_size(modules) <= NORMALIZE)
        return TRD_OK;
    TRD_TRY(trd_path_join(folder, module_text(modules, NORMALIZE, "path"), &inner, error));
    return read_normalize(inner.text, settings, error);
}

static trd_status read_modules(const char *folder, const trd_config *config,
                               trd_sentence_settings *settings, trd_error *error)
{
    trd_path path;
    TRD_TRY(trd_path_join(folder, "modules.json", &path, error));
    if (!trd_path_exists(&path))
        return TRD_OK;
    settings->states_pooling = true;
    json_t *modules;
    TRD_TRY(trd_json_load(path.text, &modules, error));
    trd_status status = trd_within(path.text, check_modules(modules, error), error);
    if (status == TRD_OK)
        status = follow_modules(modules, folder, config, settings, error);
    json_decref(modules);
    return status;
}

// Newer releases keep the limit here.
static trd_status read_tokenizer(const char *folder, bool needs_limit,
                                 trd_sentence_settings *settings, trd_error *error)
{
    trd_fields fields;
    trd_fields_open(&fields, folder, "tokenizer_config.json", TRD_FILE_OPTIONAL, error);
    if (needs_limit &&
        trd_field_positive(&fields, "model_max_length", 1) < (double)settings->max_tokens)
        settings->max_tokens =
            trd_field_count(&fields, "model_max_length", INT32_MAX, settings->max_tokens);
    settings->cuts_start = strcmp(trd_field_text(&fields, "truncation_side", ""), "left") == 0;
    return trd_fields_close(&fields);
}

static trd_status read_transformer(const char *folder, trd_sentence_settings *settings,
                                   trd_error *error)
{
    // Each of these changes the tokens that a text becomes.
    static const char *const lacking[] = {"modality_config.message", "processing_kwargs",
                                          "query_length", "document_length", "query_expansion"};
    trd_fields fields;
    trd_fields_open(&fields, folder, "sentence_bert_config.json", TRD_FILE_OPTIONAL, error);
    trd_field_only(&fields, "transformer_task", "feature-extraction");
    for (size_t i = 0; i < TRD_COUNT(lacking); i++)
        if (trd_field(&fields, lacking[i]))
            trd_fields_fail(&fields, TRD_UNSUPPORTED,
                            "it sets \"%s\", which Treadle lacks; choose a model that takes plain "
                            "text",
                            lacking[i]);
    settings->lower_case = trd_field_flag(&fields, "do_lower_case", false);
    int64_t limit = trd_field_count(&fields, "max_seq_length", INT32_MAX, 0);
    TRD_TRY(trd_fields_close(&fields));
    if (limit > 0)
        settings->max_tokens = trd_min(settings->max_tokens, limit);
    return read_tokenizer(folder, limit == 0, settings, error);
}

static void read_prompts(trd_fields *fields, trd_sentence_settings *settings)
{
    json_t *prompts = settings->prompts = json_incref(trd_field(fields, "prompts"));
    bool sound = !prompts || json_is_object(prompts);
    for (void *at = json_object_iter(prompts); at; at = json_object_iter_next(prompts, at))
        sound = sound && json_is_string(json_object_iter_value(at));
    if (!sound)
        trd_fields_fail(fields, TRD_BAD_FILE, "\"prompts\" must map names to strings" TRD_DAMAGED);

    const char *name = trd_field_text(fields, "default_prompt_name", NULL);
    settings->default_prompt = name ? json_object_get(prompts, name) : NULL;
    if (name && !settings->default_prompt)
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"default_prompt_name\" is \"%s\", which \"prompts\" lacks" TRD_DAMAGED,
                        name);
}

static trd_status read_model(const char *folder, trd_sentence_settings *settings, trd_error *error)
{
    trd_fields fields;
    trd_fields_open(&fields, folder, "config_sentence_transformers.json", TRD_FILE_OPTIONAL, error);
    trd_field_only(&fields, "model_type", "SentenceTransformer");
    read_prompts(&fields, settings);
    int64_t kept = trd_field_count(&fields, "truncate_dim", INT32_MAX, settings->dimensions);
    settings->dimensions = trd_min(settings->dimensions, kept);
    return trd_fields_close(&fields);
}

trd_sentence_settings trd_sentence_settings_of(const trd_config *config, trd_pooling pooling)
{
    return (trd_sentence_settings){
        .poolings = {{pooling}, 1},
        .pool_prompt = true,
        .max_tokens = config->positions,
        .dimensions = config->hidden,
    };
}

trd_status trd_sentence_settings_load(const char *folder, const trd_config *config,
                                      trd_sentence_settings *settings, trd_error *error)
{
    *settings = trd_sentence_settings_of(config, config->predicts_next_token ? TRD_POOL_LAST
                                                                             : TRD_POOL_MEAN);
    TRD_TRY(read_modules(folder, config, settings, error));
    TRD_TRY(read_transformer(folder, settings, error));
    return read_model(folder, settings, error);
}

void trd_sentence_settings_release(trd_sentence_settings *settings)
{
    json_decref(settings->prompts);
    settings->prompts = settings->default_prompt = NULL;
}
