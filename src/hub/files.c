// Walks the files of a model: the fixed ones, its modules' settings, and its weights or shards.
#include "hub/files.h"

#include <stdio.h>
#include <string.h>

#include "common/json_problem.h"
#include "common/json_text.h"
#include "common/numbers.h"
#include "hub/paths.h"

typedef struct walk {
    const trd_cache *cache;
    trd_file_getter *get;
    void *context;
    bool online;
} walk;

static bool has(const walk *w, const char *file)
{
    return trd_cache_lookup(w->cache, file) == TRD_PRESENT;
}

static trd_status need(const walk *w, const char *file, bool required, trd_error *error)
{
    if (!trd_stays_inside(file))
        return TRD_FAIL(error, TRD_BAD_FILE, "the file name '%s' leads outside the model's folder",
                        file);
    trd_presence presence = trd_cache_lookup(w->cache, file);
    if (presence == TRD_UNKNOWN || (presence == TRD_ABSENT && w->online))
        TRD_TRY(w->get(file, required, w->context, error));
    if (required && !has(w, file))
        return TRD_FAIL(error, TRD_UNSUPPORTED, "the model has no %s, which Treadle needs", file);
    return TRD_OK;
}

static trd_status parse(const char *path, const char *text, size_t length, json_t **root,
                        trd_error *error)
{
    size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t problem;
    TRD_TRY(
        trd_json_parse(text + mark, length - mark, JSON_DECODE_INT_AS_REAL, root, &problem, error));
    if (!*root)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s is damaged (line %d: %s)", path, problem.line,
                        trd_json_problem(&problem));
    return TRD_OK;
}

static trd_status load(const walk *w, const char *file, json_t **root, trd_error *error)
{
    *root = NULL;
    char path[PATH_MAX];
    TRD_TRY(trd_cache_path(w->cache, file, path, error));
    int64_t size = trd_max(trd_file_size(path), 0);
    if (size > (int64_t)TRD_LARGEST_JSON_MIB << 20)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: the file has %lld bytes, and the limit is %d MiB",
                        path, (long long)size, TRD_LARGEST_JSON_MIB);
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return TRD_FAIL(error, TRD_IO, "cannot read %s: %s", path, strerror(errno));
    char *text = malloc((size_t)size + 1);
    trd_status status = text ? parse(path, text, fread(text, 1, (size_t)size, stream), root, error)
                             : TRD_NO_MEMORY(error);
    free(text);
    fclose(stream);
    return status;
}

// What is wrong with a module is for the embedder to say.
static trd_status need_module(const walk *w, const json_t *module, trd_error *error)
{
    const char *folder = json_string_value(json_object_get(module, "path"));
    const char *type = json_string_value(json_object_get(module, "type"));
    static const char never_has_settings[] = "sentence_transformers.models.Normalize";
    if (!folder || !folder[0] || !type || strcmp(type, never_has_settings) == 0)
        return TRD_OK;
    char file[PATH_MAX];
    TRD_TRY(trd_format_path(file, error, "%s/config.json", folder));
    return need(w, file, strstr(type, "Pooling"), error);
}

static trd_status need_modules(const walk *w, trd_error *error)
{
    static const char list[] = "modules.json";
    TRD_TRY(need(w, list, false, error));
    if (!has(w, list))
        return TRD_OK;
    json_t *modules;
    TRD_TRY(load(w, list, &modules, error));
    trd_status status = TRD_OK;
    for (size_t i = 0; i < json_array_size(modules) && status == TRD_OK; i++)
        status = need_module(w, json_array_get(modules, i), error);
    json_decref(modules);
    return status;
}

static trd_status need_shards(const walk *w, const char *index_file, trd_error *error)
{
    json_t *index;
    TRD_TRY(load(w, index_file, &index, error));
    json_t *map = json_object_get(index, "weight_map");
    const char *previous = NULL; // hundreds of tensors in a row name the same shard
    trd_status status = TRD_OK;
    for (void *at = json_object_iter(map); at && status == TRD_OK;
         at = json_object_iter_next(map, at)) {
        const char *shard = json_string_value(json_object_iter_value(at));
        if (shard && !(previous && strcmp(shard, previous) == 0))
            status = need(w, shard, true, error);
        previous = shard;
    }
    json_decref(index);
    return status;
}

static trd_status need_weights(const walk *w, trd_error *error)
{
    static const char whole[] = "model.safetensors", index[] = "model.safetensors.index.json";
    if (!has(w, index))
        TRD_TRY(need(w, whole, false, error));
    if (has(w, whole))
        return TRD_OK;
    if (!w->online && trd_cache_lookup(w->cache, whole) == TRD_UNKNOWN && !has(w, index))
        return need(w, whole, true, error);
    TRD_TRY(need(w, index, false, error));
    if (!has(w, index))
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "the model has no %s and no %s; Treadle reads weights only as safetensors",
                        whole, index);
    return need_shards(w, index, error);
}

static trd_status need_parts(const walk *w, trd_hub_parts parts, trd_error *error)
{
    if (parts == TRD_HUB_TOKENIZER)
        return need(w, "tokenizer.json", true, error);
    TRD_TRY(need(w, "config.json", true, error));
    TRD_TRY(need(w, "tokenizer.json", true, error));
    TRD_TRY(need(w, "tokenizer_config.json", false, error));
    if (parts == TRD_HUB_GENERATOR) {
        TRD_TRY(need(w, "special_tokens_map.json", false, error));
        TRD_TRY(need(w, "chat_template.jinja", false, error));
        TRD_TRY(need(w, "generation_config.json", false, error));
    } else {
        TRD_TRY(need(w, "sentence_bert_config.json", false, error));
        TRD_TRY(need(w, "config_sentence_transformers.json", false, error));
        TRD_TRY(need_modules(w, error));
    }
    return need_weights(w, error);
}

trd_status trd_hub_gather(const trd_cache *cache, trd_hub_parts parts, trd_file_getter *get,
                          void *context, trd_error *error)
{
    return need_parts(&(walk){cache, get, context, false}, parts, error);
}

trd_status trd_hub_gather_online(const trd_cache *cache, trd_hub_parts parts, trd_file_getter *get,
                                 void *context, trd_error *error)
{
    return need_parts(&(walk){cache, get, context, true}, parts, error);
}
