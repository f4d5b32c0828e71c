// Tells what a model is for, and opens it.
#include "server/served.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/model.h"
#include "common/fail.h"

typedef struct opening {
    trd_served *model;
    trd_device *device;
    trd_generator_desc sizes;
    bool inspected;
} opening;

static void release(trd_served *model)
{
    trd_chat_close(model->chat);
    trd_generator_close(model->generator);
    trd_embedder_close(model->embedder);
    trd_tokenizer_close(model->own_tokenizer);
    *model = (trd_served){.name = model->name, .source = model->source, .task = model->task};
}

// Converters write a model's own keys first, before the megabytes of its vocabulary.
static bool gguf_has_pooling(const char *path)
{
    static const char key[] = ".pooling_type\4\0\0"; // and its kind, a u32; the value follows
    char head[1 << 16];
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(head, 1, sizeof head, file) : 0;
    if (file)
        fclose(file);
    const char *found = size > 0 ? memmem(head, size - 1, key, sizeof key) : NULL;
    return found && found[sizeof key] != 0;
}

// It fails on purpose, which spares the download of weights that the task may refuse.
static trd_status inspect(const char *path, void *context, trd_error *error)
{
    opening *o = context;
    char modules[PATH_MAX + sizeof "/modules.json"];
    snprintf(modules, sizeof modules, "%s/modules.json", path);
    if (access(modules, F_OK) == 0 || gguf_has_pooling(path))
        o->model->task = TRD_TASK_EMBED;
    o->inspected = true;
    return TRD_FAIL(error, TRD_INVALID, "the model was only inspected");
}

// Embeds one text twice, as text and as the tokenizer's ids, to learn if that makes a difference.
static trd_status compare_readings(trd_served *model, float *vectors, trd_error *error)
{
    static const char text[] = "Aa É";
    size_t width = trd_embedder_get_info(model->embedder)->dimensions;
    const trd_embed_report *report = trd_embedder_get_report(model->embedder);
    trd_tokens tokens;
    TRD_TRY(trd_tokenize(model->tokenizer, text, sizeof text - 1, NULL, &tokens, error));
    trd_input as_text = trd_input_text(text, sizeof text - 1);
    trd_input as_ids = trd_input_ids(tokens.ids, tokens.count);
    if (trd_embed(model->embedder, NULL, &as_text, 1, vectors, NULL) == TRD_OK) {
        model->added_tokens = (int64_t)report->tokens - (int64_t)tokens.count;
        model->takes_ids =
            model->added_tokens == 0 &&
            trd_embed(model->embedder, NULL, &as_ids, 1, vectors + width, NULL) == TRD_OK &&
            memcmp((char *)vectors, (char *)(vectors + width), width * sizeof *vectors) == 0;
    }
    trd_tokens_free(&tokens);
    return TRD_OK;
}

static trd_status open_embedder(const char *path, void *context, trd_error *error)
{
    opening *o = context;
    trd_served *model = o->model;
    release(model);
    trd_embedder_desc desc;
    trd_embedder_desc_init(&desc, sizeof desc);
    desc.path = path;
    desc.precision = o->sizes.precision;
    TRD_TRY(trd_embedder_open(o->device, &desc, &model->embedder, error));
    TRD_TRY(trd_tokenizer_open(path, &model->own_tokenizer, error));
    model->tokenizer = model->own_tokenizer;
    float *vectors = calloc(2 * trd_embedder_get_info(model->embedder)->dimensions, sizeof(float));
    trd_status status = vectors ? compare_readings(model, vectors, error) : TRD_NO_MEMORY(error);
    free(vectors);
    return status;
}

static trd_status open_generator(const char *path, void *context, trd_error *error)
{
    opening *o = context;
    trd_served *model = o->model;
    release(model);
    o->sizes.path = path;
    trd_status status = trd_generator_open(o->device, &o->sizes, &model->generator, error);
    if (status == TRD_OUT_OF_MEMORY)
        trd_error_set(error, status,
                      "%s; try a quantized model, fewer --cache-tokens or --kv-cache fp8",
                      error->message);
    TRD_TRY(status);
    const trd_generator_info *info = trd_generator_get_info(model->generator);
    model->tokenizer = info->tokenizer;
    model->figures[TRD_FIGURE_CACHE_TOKENS] = info->cache_tokens;
    trd_chat_open(path, NULL, &model->chat, &model->no_chat);
    return TRD_OK;
}

static trd_status open_model(opening *o, trd_error *error)
{
    trd_served *model = o->model;
    if (model->task != TRD_TASK_EMBED) {
        trd_status status =
            trd_model_open(model->source, TRD_HUB_GENERATOR, open_generator, o, error);
        bool only_embeds = status == TRD_UNSUPPORTED && strstr(error->message, "can embed but");
        if (model->task == TRD_TASK_GENERATE || !only_embeds) {
            model->task = TRD_TASK_GENERATE;
            return status;
        }
    }
    model->task = TRD_TASK_EMBED;
    return trd_model_open(model->source, TRD_HUB_EMBEDDER, open_embedder, o, error);
}

static void announce(const trd_served *model)
{
    if (model->embedder) {
        const trd_embedder_info *info = trd_embedder_get_info(model->embedder);
        trd_say("%s embeds up to %" PRIu64 " tokens in %" PRIu64 " dimensions", model->name,
                info->max_tokens, info->dimensions);
        return;
    }
    const trd_generator_info *info = trd_generator_get_info(model->generator);
    trd_say("%s generates, with a context of %" PRIu64 " tokens and a cache of %" PRIu64,
            model->name, info->context, info->cache_tokens);
    if (!model->chat)
        trd_say("warning: %s cannot chat: %s", model->name, model->no_chat.message);
}

static trd_status check_names(const trd_served_list *models, trd_error *error)
{
    const trd_served *end = models->items + models->count;
    for (const trd_served *a = models->items; a < end; a++)
        for (const trd_served *b = a + 1; b < end; b++)
            if (strcmp(a->name, b->name) == 0 &&
                (a->task == b->task || strcmp(a->source, b->source) != 0))
                return TRD_FAIL(error, TRD_INVALID,
                                "two models are named '%s'; name one, as in -m NAME=MODEL",
                                a->name);
    return TRD_OK;
}

// Embedders come first, since a generator sizes its cache by the memory that is left.
trd_status trd_served_open(trd_served_list *models, trd_device *device,
                           const trd_generator_desc *sizes, trd_error *error)
{
    trd_served *end = models->items + models->count;
    for (trd_served *model = models->items; model < end; model++) {
        opening o = {model, device, *sizes, false};
        if (model->task != TRD_TASK_ANY)
            continue;
        trd_status status = trd_model_open(model->source, TRD_HUB_EMBEDDER, inspect, &o, error);
        if (!o.inspected)
            return status;
    }
    for (int round = 0; round < 2; round++) {
        for (trd_served *model = models->items; model < end; model++) {
            if (model->tokenizer || (round == 0 && model->task != TRD_TASK_EMBED))
                continue;
            trd_status status = open_model(&(opening){model, device, *sizes, true}, error);
            TRD_TRY(models->count > 1 ? trd_within(model->name, status, error) : status);
            announce(model);
        }
    }
    return check_names(models, error);
}

void trd_served_close(trd_served_list *models)
{
    for (size_t i = 0; i < models->count; i++) {
        release(&models->items[i]);
        free(models->items[i].name);
    }
    free(models->items);
}
