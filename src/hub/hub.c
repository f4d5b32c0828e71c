// Tells a folder from a name, and decides between the cache and the network.
#include "hub/hub.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/fail.h"
#include "hub/download.h"
#include "hub/files.h"
#include "hub/paths.h"
#include "hub/quantized.h"

enum { LONGEST_NAME = 96 }; // of an owner, and of a model

// The hub's rule for one half of "owner/name".
static bool is_name_part(const char *part, size_t length)
{
    if (length == 0 || length > LONGEST_NAME || strchr("-.", part[0]))
        return false;
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)part[i]) && !strchr("-._", part[i]))
            return false;
    return true;
}

static bool is_hub_name(const char *model)
{
    size_t first = strcspn(model, "/");
    const char *second = model + first + 1;
    return !strstr(model, "--") && !strstr(model, "..") && is_name_part(model, first) &&
           (!model[first] || is_name_part(second, strlen(second)));
}

static trd_status get_nothing(const char *file, bool required, void *context, trd_error *error)
{
    (void)required;
    (void)context;
    return TRD_FAIL(error, TRD_IO, "%s is not in the cache", file);
}

// Passes over an optional file, and adds its name to the message at `context`.
static trd_status do_without(const char *file, bool required, void *context, trd_error *error)
{
    if (required)
        return get_nothing(file, required, NULL, error);
    trd_error *unknown = context;
    trd_error_set(unknown, TRD_IO, "%s%s%s", unknown->message, unknown->message[0] ? ", " : "",
                  file);
    return TRD_OK;
}

// This much of a path in the cache leads to all that it holds of that model.
static int home_length(const char *folder)
{
    static const char snapshots[] = "/snapshots/";
    const char *home_end = folder;
    for (const char *at = folder; (at = strstr(at, snapshots)); at++)
        if (strspn(at + strlen(snapshots), "0123456789abcdef") == TRD_COMMIT_LENGTH)
            home_end = at;
    return (int)(home_end - folder);
}

// A file in the cache is never fetched again by itself, so a damaged one needs the user's help.
static trd_status open_cached(const trd_hub_listener *listener, const char *folder,
                              trd_error *error)
{
    trd_status status = listener->open(folder, listener->context, error);
    if (status == TRD_BAD_FILE)
        trd_error_set(error, status, "%s (delete %.*s, and run again)", error->message,
                      home_length(folder), folder);
    return status;
}

static trd_status get_from_hub(const char *file, bool required, void *context, trd_error *error)
{
    (void)required;
    trd_downloader *d = context;
    if (!d->previewed && strstr(file, ".safetensors")) {
        char folder[PATH_MAX];
        d->previewed = true;
        TRD_TRY(trd_cache_path(d->cache, "", folder, error));
        trd_status status = open_cached(d->listener, folder, error);
        if (status != TRD_OK && status != TRD_IO)
            return status;
    }
    return trd_within(file, trd_download(d, file, error), error);
}

// Takes the cache as it is. Other tools fetch fewer files, and may not record those that a model
// lacks, so an optional file that is unknown is left out, with a note.
static trd_status make_do(const trd_downloader *d, trd_hub_parts parts, trd_error *error)
{
    trd_error unknown = {0};
    TRD_TRY(trd_hub_gather(d->cache, parts, do_without, &unknown, error));
    trd_hub_note(d->listener,
                 "warning: %s cannot ask the hub whether %s has %s, and goes on without",
                 d->settings->offline ? "with HF_HUB_OFFLINE, Treadle" : "Treadle", d->model,
                 unknown.message);
    return TRD_OK;
}

// "main" moves to the new commit only when all is there, so a failure keeps an older copy in use.
static trd_status complete(trd_downloader *d, trd_hub_parts parts, trd_error *error)
{
    const char *probe = parts == TRD_HUB_TOKENIZER ? "tokenizer.json" : "config.json";
    d->can_do_without =
        trd_hub_gather(d->cache, parts, do_without, &(trd_error){0}, NULL) == TRD_OK;
    trd_status status = trd_http_open(d->settings, &d->http, error);
    if (status == TRD_OK)
        status = trd_download_begin(d, probe, error);
    if (status != TRD_OK && make_do(d, parts, NULL) == TRD_OK)
        return TRD_OK;
    if (status != TRD_OK)
        return trd_hub_unavailable(d, status, error);
    d->can_do_without = false;
    TRD_TRY(trd_hub_gather_online(d->cache, parts, get_from_hub, d, error));
    return trd_cache_set_main(d->cache, error);
}

static trd_status find_folder(trd_downloader *d, trd_hub_parts parts, char folder[PATH_MAX],
                              trd_error *error)
{
    const trd_hub_settings *settings = d->settings;
    trd_status status = trd_hub_gather(d->cache, parts, get_nothing, NULL, error);
    if (status != TRD_OK && !settings->offline)
        status = complete(d, parts, error);
    else if (status == TRD_IO && (status = make_do(d, parts, error)) == TRD_IO)
        trd_error_set(error, status, "%s (%s), and HF_HUB_OFFLINE is set; unset it to download",
                      error->message, settings->cache);
    if (status == TRD_OK)
        return trd_cache_path(d->cache, "", folder, error);
    if (status != TRD_IO || settings->offline) // a hub that has just failed is not asked again
        trd_hub_suggest_tags(d, error);
    return status;
}

// `tag` may be NULL.
static trd_status find_by_name(const char *model, const char *tag, trd_hub_parts parts,
                               const trd_hub_listener *listener, char folder[PATH_MAX],
                               trd_error *error)
{
    trd_hub_settings settings;
    trd_cache cache;
    TRD_TRY(trd_hub_settings_read(&settings, error));
    TRD_TRY(trd_cache_init(&cache, settings.cache, model, error));
    trd_downloader d = {
        .model = model, .settings = &settings, .listener = listener, .cache = &cache};
    trd_status status = tag ? trd_hub_find_gguf(&d, tag, parts, folder, error)
                            : find_folder(&d, parts, folder, error);
    trd_http_close(d.http);
    return status;
}

static bool is_gguf_path(const char *model)
{
    const char *extension = strrchr(model, '.');
    return extension && strcasecmp(extension, ".gguf") == 0 && !strchr(model, ':');
}

trd_status trd_hub_open(const char *model, trd_hub_parts parts, const trd_hub_listener *listener,
                        trd_error *error)
{
    if (is_gguf_path(model) || access(model, F_OK) == 0) // even a missing .gguf is no hub name
        return listener->open(model, listener->context, error);
    const char *cause = strerror(errno);
    const char *colon = strchr(model, ':');
    const char *tag = colon ? colon + 1 : NULL;
    char name[PATH_MAX], folder[PATH_MAX];
    TRD_TRY(trd_format_path(name, error, "%.*s", (int)strcspn(model, ":"), model));
    if (!is_hub_name(name) || (tag && !trd_stays_inside(tag)))
        return TRD_FAIL(error, TRD_IO,
                        "%s: %s; give a model's folder, or a Hugging Face name such as "
                        "sentence-transformers/all-MiniLM-L6-v2",
                        model, cause);
    TRD_TRY(trd_within(model, find_by_name(name, tag, parts, listener, folder, error), error));
    return open_cached(listener, folder, error);
}
