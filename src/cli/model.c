// Finds and opens a model, and shows the hub's downloads to the user.
#include "cli/model.h"

#include <string.h>

#include "cli/terminal.h"
#include "cli/texts.h"
#include "common/fail.h"

typedef struct search {
    const char *model;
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

static void show_progress(const char *file, int64_t done, int64_t size, void *context)
{
    search *s = context;
    trd_progress_show(&s->progress, (double)done / (double)size, "%s, %.1f of %.1f MB", file,
                      (double)done / 1e6, (double)size / 1e6);
}

// A file in the cache is never fetched again by itself, so a damaged one needs the user's help.
static trd_status open_folder(const search *s, const char *folder, trd_error *error)
{
    trd_status status = s->opener(folder, s->context, error);
    if (status == TRD_BAD_FILE && strcmp(folder, s->model) != 0)
        trd_error_set(error, status, "%s (delete %.*s, and run again)", error->message,
                      trd_hub_home_length(folder), folder);
    return status;
}

static trd_status preview(const char *folder, void *context, trd_error *error)
{
    trd_status status = open_folder(context, folder, error);
    return status == TRD_IO ? TRD_OK : status;
}

trd_status trd_model_open(const char *model, trd_hub_parts parts, trd_model_opener *opener,
                          void *context, trd_error *error)
{
    // Even if it is missing, this is no name for the hub, unless it is the tag of one.
    if (trd_has_extension(model, ".gguf") && !strchr(model, ':'))
        return opener(model, context, error);
    search s = {model, opener, context, trd_progress_start()};
    trd_hub_listener listener = {show_note, show_progress, preview, &s};
    char folder[PATH_MAX];
    trd_status status = trd_hub_find(model, parts, &listener, folder, error);
    trd_progress_clear(&s.progress);
    TRD_TRY(status);
    return open_folder(&s, folder, error);
}
