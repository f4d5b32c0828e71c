// Finds and opens a model, and shows the hub's downloads to the user.
#include "cli/model.h"

#include "cli/terminal.h"

typedef struct search {
    trd_model_opener *opener;
    void *context;
    trd_progress progress;
} search;

void trd_model_require(const trd_call *call, const char *model)
{
    if (!model || !model[0])
        trd_usage_error(call,
                        "no model: give one, as in -m sentence-transformers/all-MiniLM-L6-v2");
}

static void show_note(const char *note, void *context)
{
    search *s = context;
    trd_progress_clear(&s->progress);
    trd_say("%s", note);
}

static bool show_progress(const char *file, int64_t done, int64_t size, void *context)
{
    search *s = context;
    if (file)
        trd_progress_show(&s->progress, (double)done / (double)size, "%s, %.1f of %.1f MB", file,
                          (double)done / 1e6, (double)size / 1e6);
    return true;
}

static trd_status open_path(const char *path, void *context, trd_error *error)
{
    search *s = context;
    trd_progress_clear(&s->progress);
    return s->opener(path, s->context, error);
}

trd_status trd_model_open(const char *model, trd_hub_parts parts, trd_model_opener *opener,
                          void *context, trd_error *error)
{
    search s = {opener, context, trd_progress_start()};
    trd_hub_listener listener = {show_note, show_progress, open_path, &s};
    trd_status status = trd_hub_open(model, parts, &listener, error);
    trd_progress_clear(&s.progress);
    return status;
}
