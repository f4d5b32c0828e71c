// The table of routes, and those that need no device.
#include "server/routes.h"

#include "server/prompts.h"

static void answer_health(trd_exchange *x)
{
    trd_write(x, "{\"status\":\"ok\"}");
}

// NULL if no model has the name, or the request had to be refused.
static json_t *describe(trd_exchange *x, const char *name)
{
    const trd_server *server = x->server;
    json_t *tasks = json_array();
    uint64_t length = 0;
    for (size_t i = 0; i < server->models.count; i++) {
        const trd_served *model = &server->models.items[i];
        if (strcmp(model->name, name) != 0)
            continue;
        trd_allocated(x, json_array_append_new(
                             tasks, json_string(model->embedder ? "embed" : "generate")) == 0);
        if (model->generator)
            length = trd_generator_get_info(model->generator)->context;
        else if (length == 0)
            length = trd_embedder_get_info(model->embedder)->max_tokens;
    }
    if (length == 0) {
        json_decref(tasks);
        return NULL;
    }
    json_t *model = json_pack("{ss ss sI ss sI so}", "id", name, "object", "model", "created",
                              (json_int_t)server->started, "owned_by", "treadle", "max_model_len",
                              (json_int_t)length, "tasks", tasks);
    return trd_allocated(x, model) ? model : NULL;
}

static void answer_models(trd_exchange *x)
{
    const trd_served *models = x->server->models.items;
    json_t *list = json_array();
    for (size_t i = 0; i < x->server->models.count; i++) {
        size_t first = 0;
        while (strcmp(models[first].name, models[i].name) != 0)
            first++;
        if (first == i)
            trd_allocated(x, json_array_append_new(list, describe(x, models[i].name)) == 0);
    }
    trd_write_json(x, json_pack("{ss so}", "object", "list", "data", list));
}

static void answer_model(trd_exchange *x)
{
    const char *name = x->path + strlen(x->route->path);
    json_t *model = describe(x, name);
    if (model)
        trd_write_json(x, model);
    else
        trd_refuse_model(x, name);
}

static void read_text_or_chat(trd_form *form)
{
    const json_t *prompt = json_object_get(form->unread, "prompt");
    if (!prompt && json_object_get(form->unread, "messages")) {
        trd_prompts_read_chat(form);
        return;
    }
    trd_tokenize_desc desc;
    trd_tokenize_desc_init(&desc, sizeof desc);
    desc.add_special_tokens = trd_form_flag(form, "add_special_tokens", true);
    if (!json_is_string(prompt))
        trd_form_refuse(form, "prompt", "must be a string, unless there are messages");
    trd_prompts_read(form, "prompt", &desc);
}

static void answer_tokenize(trd_exchange *x)
{
    trd_form form = trd_form_of_body(x);
    if (trd_prompts_begin(&form, TRD_TASK_ANY))
        read_text_or_chat(&form);
    if (!trd_form_end(&form, NULL))
        return;
    const trd_tokens *tokens = &x->job->inputs.items[0].tokens;
    trd_write_format(x, "{\"count\":%zu,\"tokens\":[", tokens->count);
    for (size_t i = 0; i < tokens->count; i++)
        trd_write_format(x, "%s%d", i ? "," : "", tokens->ids[i]);
    trd_write(x, "]}");
}

const trd_route trd_routes[TRD_ROUTE_ROWS] = {
    {"POST", "/v1/chat/completions", .answer = trd_answer_chat},
    {"POST", "/v1/completions", .answer = trd_answer_completions},
    {"POST", "/v1/embeddings", .answer = trd_answer_embeddings},
    {"GET", "/v1/models", .answer = answer_models},
    {"GET", "/v1/models/", .answer = answer_model},
    {"POST", "/tokenize", .answer = answer_tokenize},
    {"GET", "/health", .answer = answer_health, .is_open = true},
    {"GET", "/metrics", .answer = trd_answer_metrics,
     .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {.path = "other"},
};

const trd_route *trd_route_find(const char *path)
{
    const trd_route *route = trd_routes;
    for (; route->method; route++) {
        size_t length = strlen(route->path);
        if (strncmp(path, route->path, length) == 0 &&
            (!path[length] || route->path[length - 1] == '/'))
            break;
    }
    return route;
}
