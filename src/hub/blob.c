#include "hub/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/fail.h"
#include "hub/paths.h"
#include "hub/sha256.h"

enum { ANNOUNCED_SIZE = 1000000 }; // smaller files go by without a line of their own

// A file on its way into blobs/ETAG.incomplete.
typedef struct blob {
    const trd_downloader *downloader;
    const char *file, *url;
    const trd_http_reply *stated;
    char partial[PATH_MAX];
    int descriptor;
    int64_t done, size;
    bool pieced; // it does not all come from one reply
} blob;

// What has come is then of no use to a later run.
static trd_status give_up_on(const blob *b, const char *what, trd_error *error)
{
    unlink(b->partial);
    return TRD_FAIL(error, TRD_IO,
                    "the server sent %s the %" PRId64 " bytes it stated; try again, and check "
                    "HF_ENDPOINT and any proxy",
                    what, b->size);
}

static trd_status take_bytes(int64_t offset, const char *data, size_t size, void *context,
                             trd_error *error)
{
    blob *b = context;
    if (offset < 0 || offset > b->done)
        return TRD_FAIL(error, TRD_IO, "the server sent another part than the one asked for");
    if ((int64_t)size > b->size - offset)
        return give_up_on(b, "more than", error);
    for (b->done = offset; size > 0;) {
        ssize_t written = pwrite(b->descriptor, data, size, b->done);
        if (written < 0)
            return trd_cannot_write(b->partial, error);
        data += written;
        size -= (size_t)written;
        b->done += written;
    }
    return trd_hub_progress(b->downloader, b->file, b->done, b->size, error);
}

static trd_status receive(blob *b, trd_error *error)
{
    int64_t furthest = b->done;
    b->pieced = b->done > 0;
    for (int tries = 1; b->done < b->size; tries++) {
        b->pieced |= b->done > 0;
        trd_http_request request = {b->url, take_bytes, b, b->done};
        trd_http_reply reply;
        trd_status status = trd_http_send(b->downloader->http, &request, &reply, error);
        if (reply.linked && b->stated->linked && strcmp(reply.etag, b->stated->etag) != 0)
            return give_up_on(b, "another file than", error);
        if (reply.status == 416) // its file ends before the range begins
            return give_up_on(b, "fewer than", error);
        if (status == TRD_OK && reply.status != 200 && reply.status != 206)
            status = trd_hub_refused(b->downloader, &reply, error);
        if (status != TRD_OK && !reply.worth_retrying)
            return status;
        if (b->done > furthest) {
            furthest = b->done;
            tries = 0;
        } else if (tries < TRD_MOST_TRIES) {
            TRD_TRY(trd_hub_back_off(b->downloader, &reply, tries, error));
        } else {
            return TRD_FAIL(error, TRD_IO,
                            "got %" PRId64 " of %" PRId64 " bytes (%s); run again to resume",
                            b->done, b->size, status ? error->message : "the reply ended early");
        }
    }
    return TRD_OK;
}

// Pieces may not fit: a crash, or another tool that writes out of order, leaves holes in what seems
// done. One reply is taken on trust, as hashing it could take longer than it took to come.
static trd_status check_pieces(const blob *b, bool *sound, trd_error *error)
{
    const char *etag = b->stated->etag;
    *sound = !b->pieced || !b->stated->linked ||
             strspn(etag, "0123456789abcdef") != TRD_SHA256_DIGITS || etag[TRD_SHA256_DIGITS];
    if (*sound)
        return TRD_OK;
    trd_sha256 hash;
    trd_sha256_start(&hash);
    char bytes[1 << 16], digits[TRD_SHA256_DIGITS + 1];
    int64_t done = 0;
    for (ssize_t count; (count = pread(b->descriptor, bytes, sizeof bytes, done)); done += count) {
        if (count < 0)
            return TRD_FAIL(error, TRD_IO, "cannot read %s: %s", b->partial, strerror(errno));
        trd_sha256_add(&hash, bytes, (size_t)count);
        TRD_TRY(trd_hub_progress(b->downloader, b->file, done + count, b->size, error));
    }
    trd_sha256_finish(&hash, digits);
    *sound = strcmp(digits, etag) == 0;
    return TRD_OK;
}

static trd_status fill(blob *b, trd_error *error)
{
    const trd_downloader *d = b->downloader;
    if (b->size >= ANNOUNCED_SIZE)
        trd_hub_note(d->listener, "%s %s of %s (%.1f MB)", b->done ? "resuming" : "downloading",
                     b->file, d->model, (double)b->size / 1e6);
    for (bool is_second = false;; is_second = true) {
        bool sound;
        TRD_TRY(receive(b, error));
        TRD_TRY(check_pieces(b, &sound, error));
        if (sound)
            return TRD_OK;
        if (is_second)
            return give_up_on(b, "pieces with another hash than", error);
        trd_hub_note(d->listener, "the pieces of %s do not fit, so it starts afresh", b->file);
        b->done = 0;
        if (ftruncate(b->descriptor, 0) != 0)
            return trd_cannot_write(b->partial, error);
    }
}

trd_status trd_blob_fetch(const trd_downloader *downloader, const char *file, const char *url,
                          const trd_http_reply *stated, trd_error *error)
{
    blob b = {downloader, file, url, stated, .size = stated->size};
    char path[PATH_MAX];
    TRD_TRY(trd_format_path(path, error, "%s/blobs/%s", downloader->cache->folder, stated->etag));
    if (trd_file_size(path) == b.size)
        return TRD_OK;
    TRD_TRY(trd_format_path(b.partial, error, "%s.incomplete", path));
    TRD_TRY(trd_make_parents(path, error));
    int64_t found = trd_file_size(b.partial);
    b.done = found > 0 && found <= b.size ? found : 0;
    b.descriptor = open(b.partial, O_RDWR | O_CREAT | O_CLOEXEC | (b.done ? 0 : O_TRUNC), 0666);
    if (b.descriptor < 0)
        return trd_cannot_write(b.partial, error);

    trd_status status = fill(&b, error);
    if (status == TRD_OK && (fsync(b.descriptor) != 0 || rename(b.partial, path) != 0))
        status = trd_cannot_write(path, error);
    close(b.descriptor);
    return status;
}
