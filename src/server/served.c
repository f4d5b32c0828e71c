// Tells what a model is for, and opens it.
#include "server/served.h"

#include <inttypes.h>

#include "cli/model.h"
#include "common/fail.h"

typedef struct opening {
    trd_served *model;
    trd_device *device;
    trd_generator_desc sizes;
} opening;

static void release(trd_served *model)
{
    trd_chat_close(model->chat);
    trd_generator_close(model->generator);
    trd_embedder_close(model->embedder);
    trd_tokenizer_close(model->own_tokenizer);
    *model = (trd_served){.name = model->name, .source = model->source, .task = model->task};
}

// It fails on purpose, which spares the download of weights that the task may refuse.
static trd_status inspect(const char *path, void *context, trd_error *error)
{
    trd_served *model = context;
    trd_model_facts facts;
    TRD_TRY(trd_model_inspect(path, &facts, error));
    model->task = facts.can_generate && !facts.made_to_embed ? TRD_TASK_GENERATE : TRD_TASK_EMBED;
    return TRD_FAIL(error, TRD_INVALID, "the model was only inspected");
}

static trd_status find_task(trd_served *model, trd_error *error)
{
    trd_status status = trd_model_open(model->source, TRD_HUB_EMBEDDER, inspect, model, error);
    return model->task == TRD_TASK_ANY ? status : TRD_OK;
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
    model->reading = trd_embedder_get_reading(model->embedder);
    return TRD_OK;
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
    if (trd_chat_open(path, NULL, &model->chat, &model->no_chat) == TRD_OUT_OF_MEMORY)
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY, "%s", model->no_chat.message);
    return TRD_OK;
}

static trd_status open_model(opening *o, trd_error *error)
{
    const char *source = o->model->source;
    return o->model->task == TRD_TASK_EMBED
               ? trd_model_open(source, TRD_HUB_EMBEDDER, open_embedder, o, error)
               : trd_model_open(source, TRD_HUB_GENERATOR, open_generator, o, error);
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

static trd_status of_model(const trd_served_list *models, const trd_served *model,
                           trd_status status, trd_error *error)
{
    return models->count > 1 ? trd_within(model->name, status, error) : status;
}

// Embedders come first, since a generator sizes its cache by the memory that is left.
trd_status trd_served_open(trd_served_list *models, trd_device *device,
                           const trd_generator_desc *sizes, trd_error *error)
{
    trd_served *end = models->items + models->count;
    for (trd_served *model = models->items; model < end; model++)
        if (model->task == TRD_TASK_ANY)
            TRD_TRY(of_model(models, model, find_task(model, error), error));
    for (trd_task task = TRD_TASK_EMBED; task <= TRD_TASK_GENERATE; task++) {
        for (trd_served *model = models->items; model < end; model++) {
            if (model->task != task)
                continue;
            opening o = {model, device, *sizes};
            TRD_TRY(of_model(models, model, open_model(&o, error), error));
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
