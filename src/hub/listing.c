#include "hub/listing.h"

#include <dirent.h>
#include <jansson.h>

#include "common/fail.h"
#include "common/json_text.h"
#include "hub/paths.h"

enum { LONGEST_REPLY = 64 << 20, DEEPEST_FOLDER = 8 };

typedef TRD_ARRAY(char) page;

static trd_status add(trd_listing *files, const char *name, trd_error *error)
{
    if (!name || !trd_stays_inside(name))
        return TRD_OK;
    char *copy = strdup(name);
    if (copy && TRD_PUSH(*files, copy))
        return TRD_OK;
    free(copy);
    return TRD_NO_MEMORY(error);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void sort(trd_listing *files)
{
    if (files->count > 0)
        qsort((void *)files->items, files->count, sizeof *files->items, by_name);
}

static trd_status take_bytes(int64_t offset, const char *data, size_t size, void *context,
                             trd_error *error)
{
    page *text = context;
    if (offset == 0) // a retry starts again
        text->count = 0;
    if (size > LONGEST_REPLY - text->count)
        return TRD_FAIL(error, TRD_IO, "the list of its files is longer than %d bytes",
                        LONGEST_REPLY);
    if (!TRD_RESERVE(*text, size + 1))
        return TRD_NO_MEMORY(error);
    memcpy(text->items + text->count, data, size);
    text->count += size;
    return TRD_OK;
}

// {"sha": COMMIT, "siblings": [{"rfilename": NAME}, ...], ...}
static trd_status read_reply(const json_t *reply, trd_cache *cache, trd_listing *files,
                             trd_error *error)
{
    TRD_TRY(trd_cache_use_commit(cache, json_string_value(json_object_get(reply, "sha")), error));
    const json_t *siblings = json_object_get(reply, "siblings");
    for (size_t i = 0; i < json_array_size(siblings); i++) {
        const json_t *name = json_object_get(json_array_get(siblings, i), "rfilename");
        TRD_TRY(add(files, json_string_value(name), error));
    }
    sort(files);
    return TRD_OK;
}

trd_status trd_list_hub(const trd_downloader *downloader, trd_listing *files, trd_error *error)
{
    char url[PATH_MAX];
    TRD_TRY(trd_format_path(url, error, "%s/api/models/%s/revision/main",
                            downloader->settings->endpoint, downloader->model));
    page text = {0};
    trd_http_request request = {.url = url, .sink = take_bytes, .context = &text};
    trd_http_reply answer;
    trd_status status = trd_hub_ask(downloader, &request, &answer, error);
    if (status == TRD_OK && answer.status != 200)
        status = trd_hub_refused(downloader, &answer, error);
    json_t *reply = NULL;
    if (status == TRD_OK)
        status =
            trd_json_parse(text.items, text.count, JSON_DECODE_INT_AS_REAL, &reply, NULL, error);
    if (status == TRD_OK)
        status = read_reply(reply, downloader->cache, files, error);
    json_decref(reply);
    free(text.items);
    return status;
}

// `folder` is "" or ends with a slash.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static trd_status list_folder(const trd_cache *cache, const char *folder, int depth,
                              trd_listing *files, trd_error *error)
{
    char path[PATH_MAX];
    TRD_TRY(trd_cache_path(cache, folder, path, error));
    DIR *entries = depth < DEEPEST_FOLDER ? opendir(path) : NULL;
    if (!entries)
        return TRD_OK;
    trd_status status = TRD_OK;
    for (const struct dirent *entry; status == TRD_OK && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.' ||
            trd_format_path(path, NULL, "%s%s/", folder, entry->d_name) != TRD_OK)
            continue;
        status = list_folder(cache, path, depth + 1, files, error);
        path[strlen(path) - 1] = '\0';
        if (status == TRD_OK && trd_cache_lookup(cache, path) == TRD_PRESENT)
            status = add(files, path, error);
    }
    closedir(entries);
    return status;
}

trd_status trd_list_cache(const trd_cache *cache, trd_listing *files, trd_error *error)
{
    if (cache->commit[0])
        TRD_TRY(list_folder(cache, "", 0, files, error));
    sort(files);
    return TRD_OK;
}

void trd_listing_free(trd_listing *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i]);
    free((void *)files->items);
    *files = (trd_listing){0};
}
