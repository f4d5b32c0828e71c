// /metrics, in Prometheus's text format.
#include <inttypes.h>

#include "server/routes.h"

static const struct {
    const char *name, *help;
} figures[TRD_FIGURES] = {
    [TRD_FIGURE_STEPS] = {"steps_total", "Steps of a generator, or batches of an embedder."},
    [TRD_FIGURE_PROMPT_TOKENS] = {"prompt_tokens_total", "Tokens in prompts and inputs."},
    [TRD_FIGURE_ABANDONED] = {"abandoned_total", "Requests stopped because the client left."},
    [TRD_FIGURE_REUSED_TOKENS] = {"reused_tokens_total", "Prompt tokens found in the cache."},
    [TRD_FIGURE_GENERATED_TOKENS] = {"generated_tokens_total", "Tokens generated."},
    [TRD_FIGURE_PREEMPTIONS] = {"preemptions_total", "Times that a choice gave up its pages."},
    [TRD_FIGURE_RUNNING] = {"running", "Choices that hold pages."},
    [TRD_FIGURE_WAITING] = {"waiting", "Choices that wait for pages."},
    [TRD_FIGURE_HELD_TOKENS] = {"cache_held_tokens", "The part of the KV cache in use."},
    [TRD_FIGURE_CACHE_TOKENS] = {"cache_tokens", "The size of the KV cache."},
};

static void write_heading(trd_exchange *x, const char *name, const char *help)
{
    trd_write_format(x, "# HELP treadle_%s %s\n# TYPE treadle_%s %s\n", name, help, name,
                     strstr(name, "_total") ? "counter" : "gauge");
}

// A model's name has no control characters.
static void write_label(trd_exchange *x, const char *name)
{
    for (; *name; name++) {
        const char escaped[] = {'\\', *name, '\0'};
        trd_write(x, escaped + (*name != '"' && *name != '\\'));
    }
}

static void write_figure(trd_exchange *x, trd_figure figure)
{
    write_heading(x, figures[figure].name, figures[figure].help);
    for (size_t i = 0; i < x->server->models.count; i++) {
        const trd_served *model = &x->server->models.items[i];
        if (model->embedder && figure >= TRD_FIGURE_REUSED_TOKENS)
            continue;
        trd_write_format(x, "treadle_%s{model=\"", figures[figure].name);
        write_label(x, model->name);
        trd_write_format(x, "\",task=\"%s\"} %" PRIu64 "\n", model->embedder ? "embed" : "generate",
                         (uint64_t)model->figures[figure]);
    }
}

void trd_answer_metrics(trd_exchange *x)
{
    const trd_server *server = x->server;
    write_heading(x, "requests_total", "Requests that have ended, by route and status.");
    for (size_t route = 0; route < TRD_ROUTE_ROWS; route++)
        for (int code = 0; code < TRD_HTTP_CODES; code++)
            if (server->answers[route][code] > 0)
                trd_write_format(
                    x, "treadle_requests_total{route=\"%s\",code=\"%d\"} %" PRIu64 "\n",
                    trd_routes[route].path, code, (uint64_t)server->answers[route][code]);
    write_heading(x, "queue_taken", "Places in the queue that are taken.");
    trd_write_format(x, "treadle_queue_taken %zu\n", trd_worker_places_taken(server->worker));
    for (trd_figure figure = 0; figure < TRD_FIGURES; figure++)
        write_figure(x, figure);
}
