// Asks the hub about a file, and downloads it under the cache's lock.
#include "hub/download.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/fail.h"
#include "hub/blob.h"
#include "hub/paths.h"

enum { LOCK_PAUSE_MS = 100 };

static trd_status make_url(const trd_downloader *d, const char *revision, const char *file,
                           char url[PATH_MAX], trd_error *error)
{
    char escaped[PATH_MAX + 4] = ""; // if this fills, the address is too long
    for (size_t used = 0; *file && used < PATH_MAX; file++) {
        unsigned char byte = (unsigned char)*file;
        bool plain = (byte < 0x80 && isalnum(byte)) || strchr("/-._", byte);
        used += (size_t)snprintf(escaped + used, 4, plain ? "%c" : "%%%02X", byte);
    }
    return trd_format_path(url, error, "%s/%s/resolve/%s/%s", d->settings->endpoint, d->model,
                           revision, escaped);
}

trd_status trd_download_begin(const trd_downloader *downloader, const char *file, trd_error *error)
{
    char url[PATH_MAX];
    trd_http_reply reply;
    TRD_TRY(make_url(downloader, "main", file, url, error));
    TRD_TRY(trd_hub_ask(downloader, &(trd_http_request){.url = url}, &reply, error));
    if (reply.status == 404 && !reply.fault[0] && !reply.commit[0]) // a mirror may not say which
        return TRD_FAIL(error, TRD_IO, "no such model, or it has no %s (HTTP 404); check the name",
                        file);
    if (reply.status == 404 && !reply.commit[0])
        return trd_hub_refused(downloader, &reply, error);
    return trd_cache_use_commit(downloader->cache, reply.commit, error);
}

static trd_status wait_for_lock(const trd_downloader *d, const char *file, const char *etag,
                                int *lock, trd_error *error)
{
    for (int64_t waited = 0;; waited += LOCK_PAUSE_MS) {
        TRD_TRY(trd_cache_try_lock(d->cache, etag, lock, error));
        if (*lock >= 0)
            return TRD_OK;
        if (waited == 5 * LOCK_PAUSE_MS)
            trd_hub_note(d->listener, "waiting for another download of %s", file);
        TRD_TRY(trd_hub_pause(d, LOCK_PAUSE_MS, error));
    }
}

// Of a 404. A mirror may give no reason, but a file that the hub has just described does exist.
static bool means_absent(const trd_http_reply *reply)
{
    return reply->fault[0] ? strcmp(reply->fault, "EntryNotFound") == 0 : !reply->linked;
}

// Another process may have done it all while this one waited for the lock.
static trd_status fetch_and_link(const trd_downloader *d, const char *file, const char *url,
                                 const trd_http_reply *stated, trd_error *error)
{
    if (trd_cache_lookup(d->cache, file) == TRD_PRESENT)
        return TRD_OK;
    TRD_TRY(trd_blob_fetch(d, file, url, stated, error));
    return trd_cache_link(d->cache, file, stated->etag, error);
}

trd_status trd_download(const trd_downloader *downloader, const char *file, trd_error *error)
{
    char url[PATH_MAX];
    trd_http_reply reply;
    TRD_TRY(make_url(downloader, downloader->cache->commit, file, url, error));
    TRD_TRY(trd_hub_ask(downloader, &(trd_http_request){.url = url}, &reply, error));
    if (reply.status == 404 && !means_absent(&reply))
        return trd_hub_refused(downloader, &reply, error);
    if (reply.status == 404) {
        trd_cache_mark_absent(downloader->cache, file);
        return TRD_OK;
    }
    if (strchr(reply.etag, '/') || !trd_stays_inside(reply.etag) || reply.size < 0)
        return TRD_FAIL(error, TRD_IO,
                        "the reply gives no valid ETag and size; check HF_ENDPOINT and any proxy");

    int lock;
    TRD_TRY(wait_for_lock(downloader, file, reply.etag, &lock, error));
    trd_status status = fetch_and_link(downloader, file, url, &reply, error);
    close(lock);
    return status;
}
