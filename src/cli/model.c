// Shows the hub's downloads to the user.
#include "cli/model.h"

#include "cli/terminal.h"
#include "cli/texts.h"
#include "common/fail.h"

void trd_model_require(const trd_call *call, const char *model)
{
    if (!model || !model[0])
        trd_usage_error(call,
                        "no model: give one, as in -m sentence-transformers/all-MiniLM-L6-v2");
}

static void show_note(const char *note, void *context)
{
    trd_progress_clear(context);
    trd_say("%s", note);
}

static void show_progress(const char *file, int64_t done, int64_t size, void *context)
{
    trd_progress_show(context, (double)done / (double)size, "%s, %.1f of %.1f MB", file,
                      (double)done / 1e6, (double)size / 1e6);
}

trd_status trd_model_find(const char *model, trd_hub_parts parts, char folder[PATH_MAX],
                          trd_error *error)
{
    if (trd_has_extension(model, ".gguf"))
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "%s: Treadle cannot read GGUF files; give the model's Hugging Face name, "
                        "or a folder with its safetensors files",
                        model);
    trd_progress progress = trd_progress_start();
    trd_hub_listener listener = {show_note, show_progress, &progress};
    trd_status status = trd_hub_find(model, parts, &listener, folder, error);
    trd_progress_clear(&progress);
    return status;
}
