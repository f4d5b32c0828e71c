#include "hub/quantized.h"

#include "common/fail.h"
#include "hub/download.h"
#include "hub/paths.h"
#include "hub/tags.h"

typedef struct search {
    trd_downloader *downloader;
    const char *tag;
    trd_hub_parts parts;
    trd_listing files;
    const char *first; // within `files`
} search;

static trd_status need(const trd_downloader *d, const char *file, trd_error *error)
{
    if (d->http && trd_cache_lookup(d->cache, file) != TRD_PRESENT)
        TRD_TRY(trd_within(file, trd_download(d, file, error), error));
    if (trd_cache_lookup(d->cache, file) != TRD_PRESENT)
        return TRD_FAIL(error, TRD_IO, "%s is missing", file);
    return TRD_OK;
}

// The first part has the tokenizer.
static trd_status gather(search *s, trd_error *error)
{
    TRD_TRY(trd_tag_choose(&s->files, s->tag, &s->first, error));
    TRD_TRY(need(s->downloader, s->first, error));
    for (int part = 2; s->parts != TRD_HUB_TOKENIZER && part <= trd_count_parts(s->first); part++) {
        char name[PATH_MAX];
        TRD_TRY(trd_name_part(s->first, part, name, error));
        TRD_TRY(need(s->downloader, name, error));
    }
    return TRD_OK;
}

static trd_status find(search *s, trd_error *error)
{
    trd_downloader *d = s->downloader;
    TRD_TRY(trd_list_cache(d->cache, &s->files, error));
    trd_status status = gather(s, error);
    if (status == TRD_OK)
        return TRD_OK;
    if (d->settings->offline && !trd_tags_in(&s->files, NULL).text[0])
        return TRD_FAIL(error, TRD_IO,
                        "it is not in the cache (%s), and HF_HUB_OFFLINE is set; unset it to "
                        "download",
                        d->settings->cache);
    if (d->settings->offline)
        return trd_within("in the cache, as HF_HUB_OFFLINE is set", status, error);

    trd_listing_free(&s->files);
    status = trd_http_open(d->settings, &d->http, error);
    if (status == TRD_OK)
        status = trd_list_hub(d, &s->files, error);
    if (status != TRD_OK)
        return trd_hub_unavailable(d, status, error);
    TRD_TRY(gather(s, error));
    return trd_cache_set_main(d->cache, error);
}

trd_status trd_hub_find_gguf(trd_downloader *downloader, const char *tag, trd_hub_parts parts,
                             char path[PATH_MAX], trd_error *error)
{
    search s = {.downloader = downloader, .tag = tag, .parts = parts};
    trd_status status = find(&s, error);
    if (status == TRD_OK)
        status = trd_cache_path(downloader->cache, s.first, path, error);
    trd_listing_free(&s.files);
    return status;
}

static bool has_safetensors(const trd_listing *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (strstr(files->items[i], ".safetensors"))
            return true;
    return false;
}

void trd_hub_suggest_tags(const trd_downloader *downloader, trd_error *error)
{
    trd_listing files = {0};
    trd_downloader brief = *downloader;
    brief.can_do_without = true;
    trd_status status = downloader->http ? trd_list_hub(&brief, &files, NULL)
                                         : trd_list_cache(downloader->cache, &files, NULL);
    trd_names tags = trd_tags_in(&files, NULL);
    if (status == TRD_OK && tags.text[0] && !has_safetensors(&files))
        trd_error_set(
            error, TRD_INVALID,
            "its weights are GGUF files, so name a quantization, as in %s:%.*s; %s has %s",
            downloader->model, (int)strcspn(tags.text, ","), tags.text,
            downloader->http ? "it" : "the cache", tags.text);
    trd_listing_free(&files);
}
