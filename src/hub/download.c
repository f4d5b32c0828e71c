// Asks the hub about a file, and downloads it under the cache's lock, with retries.
#include "hub/download.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/fail.h"
#include "hub/paths.h"

enum {
    MOST_TRIES = 5,       // in a row that bring no new byte
    FIRST_PAUSE_MS = 100, // doubles with each such try
    LOCK_PAUSE_MS = 100,
    ANNOUNCED_SIZE = 1000000, // smaller files go by without a line of their own
};

// A file on its way into blobs/ETAG.incomplete.
typedef struct blob {
    const trd_downloader *downloader;
    const char *file;
    char url[PATH_MAX], partial[PATH_MAX];
    int descriptor;
    int64_t done, size;
} blob;

void trd_hub_note(const trd_hub_listener *listener, const char *format, ...)
{
    char note[2 * sizeof(trd_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    listener->note(note, listener->context);
}

static void pause_for(int milliseconds)
{
    poll(NULL, 0, milliseconds);
}

static trd_status make_url(const trd_downloader *d, const char *revision, const char *file,
                           char url[PATH_MAX], trd_error *error)
{
    char escaped[PATH_MAX + 4] = ""; // if this fills, the address is too long
    for (size_t used = 0; *file && used < PATH_MAX; file++) {
        unsigned char byte = (unsigned char)*file;
        bool plain = isalnum(byte) || strchr("/-._", byte);
        used += (size_t)snprintf(escaped + used, 4, plain ? "%c" : "%%%02X", byte);
    }
    return trd_format_path(url, error, "%s/%s/resolve/%s/%s", d->settings->endpoint, d->model,
                           revision, escaped);
}

static trd_status refused(const trd_downloader *d, const trd_http_reply *reply, trd_error *error)
{
    const char *token = d->settings->token[0] ? "check that your token (HF_TOKEN) may read it"
                                              : "set HF_TOKEN to a token that may read it";
    if (strcmp(reply->fault, "GatedRepo") == 0)
        return TRD_FAIL(error, TRD_IO,
                        "the model is gated (HTTP %ld); accept its terms on its page, and %s",
                        reply->status, token);
    if (reply->status == 401 || reply->status == 403 || reply->status == 404)
        return TRD_FAIL(error, TRD_IO,
                        "no such model, or no access to it (HTTP %ld); check the name, and if the "
                        "model is private, %s",
                        reply->status, token);
    return TRD_FAIL(error, TRD_IO, "the server answered HTTP %ld; try again later", reply->status);
}

// Succeeds with a reply of 200 or 404.
static trd_status ask(const trd_downloader *d, const trd_http_request *request,
                      trd_http_reply *reply, trd_error *error)
{
    trd_status status;
    for (int tries = 1;; tries++) {
        status = trd_http_send(d->http, request, reply, error);
        if (!reply->worth_retrying || tries == MOST_TRIES)
            break;
        pause_for(FIRST_PAUSE_MS << tries);
    }
    TRD_TRY(status);
    return reply->status == 200 || reply->status == 404 ? TRD_OK : refused(d, reply, error);
}

trd_status trd_download_begin(const trd_downloader *downloader, const char *file, trd_error *error)
{
    char url[PATH_MAX];
    trd_http_reply reply;
    TRD_TRY(make_url(downloader, "main", file, url, error));
    TRD_TRY(ask(downloader, &(trd_http_request){.url = url}, &reply, error));
    if (reply.status == 404 && !reply.fault[0] && !reply.commit[0]) // a mirror may not say which
        return TRD_FAIL(error, TRD_IO, "no such model, or it has no %s (HTTP 404); check the name",
                        file);
    if (reply.status == 404 && !reply.commit[0])
        return refused(downloader, &reply, error);
    return trd_cache_use_commit(downloader->cache, reply.commit, error);
}

trd_status trd_download_page(const trd_downloader *downloader, const trd_http_request *request,
                             trd_error *error)
{
    trd_http_reply reply;
    TRD_TRY(ask(downloader, request, &reply, error));
    return reply.status == 200 ? TRD_OK : refused(downloader, &reply, error);
}

trd_status trd_hub_unavailable(const trd_downloader *downloader, trd_status status,
                               trd_error *error)
{
    return TRD_FAIL(error, status, "not a folder here, and not available from %s: %s",
                    downloader->settings->endpoint, error->message);
}

static trd_status take_bytes(int64_t offset, const char *data, size_t size, void *context,
                             trd_error *error)
{
    blob *b = context;
    if (offset < 0 || offset > b->done)
        return TRD_FAIL(error, TRD_IO, "the server sent another part than the one asked for");
    if ((int64_t)size > b->size - offset) {
        unlink(b->partial);
        return TRD_FAIL(error, TRD_IO, "the server sent more than the %" PRId64 " bytes it stated",
                        b->size);
    }
    for (b->done = offset; size > 0;) {
        ssize_t written = pwrite(b->descriptor, data, size, b->done);
        if (written < 0)
            return trd_cannot_write(b->partial, error);
        data += written;
        size -= (size_t)written;
        b->done += written;
    }
    const trd_hub_listener *listener = b->downloader->listener;
    if (!listener->progress(b->file, b->done, b->size, listener->context))
        return TRD_FAIL(error, TRD_IO, "the download was given up");
    return TRD_OK;
}

static trd_status receive(blob *b, trd_error *error)
{
    int64_t furthest = b->done;
    for (int tries = 1; b->done < b->size; tries++) {
        trd_http_request request = {b->url, take_bytes, b, b->done};
        trd_http_reply reply;
        trd_status status = trd_http_send(b->downloader->http, &request, &reply, error);
        if (status == TRD_OK && reply.status != 200 && reply.status != 206)
            status = refused(b->downloader, &reply, error);
        if (status != TRD_OK && !reply.worth_retrying)
            return status;
        if (b->done > furthest) {
            furthest = b->done;
            tries = 0;
        } else if (tries < MOST_TRIES) {
            pause_for(FIRST_PAUSE_MS << tries);
        } else {
            return TRD_FAIL(error, TRD_IO,
                            "got %" PRId64 " of %" PRId64 " bytes (%s); run again to resume",
                            b->done, b->size, status ? error->message : "the reply ended early");
        }
    }
    return TRD_OK;
}

// Call with the blob's lock held.
static trd_status fill_blob(blob *b, const char *etag, trd_error *error)
{
    const trd_downloader *d = b->downloader;
    char path[PATH_MAX];
    TRD_TRY(trd_format_path(path, error, "%s/blobs/%s", d->cache->folder, etag));
    if (trd_file_size(path) == b->size)
        return TRD_OK;
    TRD_TRY(trd_format_path(b->partial, error, "%s.incomplete", path));
    TRD_TRY(trd_make_parents(path, error));
    int64_t found = trd_file_size(b->partial);
    b->done = found > 0 && found <= b->size ? found : 0;
    b->descriptor = open(b->partial, O_WRONLY | O_CREAT | (b->done ? 0 : O_TRUNC), 0666);
    if (b->descriptor < 0)
        return trd_cannot_write(b->partial, error);
    if (b->size >= ANNOUNCED_SIZE)
        trd_hub_note(d->listener, "%s %s of %s (%.1f MB)", b->done ? "resuming" : "downloading",
                     b->file, d->model, (double)b->size / 1e6);

    trd_status status = receive(b, error);
    if (status == TRD_OK && (fsync(b->descriptor) != 0 || rename(b->partial, path) != 0))
        status = trd_cannot_write(path, error);
    close(b->descriptor);
    return status;
}

static trd_status wait_for_lock(const blob *b, const char *etag, int *lock, trd_error *error)
{
    for (int64_t waited = 0;; waited += LOCK_PAUSE_MS) {
        TRD_TRY(trd_cache_try_lock(b->downloader->cache, etag, lock, error));
        if (*lock >= 0)
            return TRD_OK;
        if (waited == 5 * LOCK_PAUSE_MS)
            trd_hub_note(b->downloader->listener, "waiting for another download of %s", b->file);
        pause_for(LOCK_PAUSE_MS);
    }
}

trd_status trd_download(const trd_downloader *downloader, const char *file, trd_error *error)
{
    blob b = {.downloader = downloader, .file = file};
    trd_http_reply reply;
    TRD_TRY(make_url(downloader, downloader->cache->commit, file, b.url, error));
    TRD_TRY(ask(downloader, &(trd_http_request){.url = b.url}, &reply, error));
    if (reply.status == 404 && reply.fault[0] && strcmp(reply.fault, "EntryNotFound") != 0)
        return refused(downloader, &reply, error);
    if (reply.status == 404)
        return trd_cache_mark_absent(downloader->cache, file, error);
    if (strchr(reply.etag, '/') || !trd_stays_inside(reply.etag) || reply.size < 0)
        return TRD_FAIL(error, TRD_IO,
                        "the reply gives no valid ETag and size; check HF_ENDPOINT and any proxy");
    b.size = reply.size;

    int lock;
    TRD_TRY(wait_for_lock(&b, reply.etag, &lock, error));
    trd_status status = fill_blob(&b, reply.etag, error);
    if (status == TRD_OK)
        status = trd_cache_link(downloader->cache, file, reply.etag, error);
    close(lock);
    return status;
}
