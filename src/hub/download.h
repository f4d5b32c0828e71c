// Bringing a model's files from the hub into the cache, all from one commit.
#ifndef TRD_HUB_DOWNLOAD_H
#define TRD_HUB_DOWNLOAD_H

#include "hub/cache.h"
#include "hub/http.h"
#include "hub/hub.h"

typedef struct trd_downloader {
    const char *model;
    const trd_hub_settings *settings;
    const trd_hub_listener *listener;
    trd_cache *cache;
    trd_http *http;
    bool previewed; // the listener has seen the folder
} trd_downloader;

// Sets the cache's commit to the hub's "main", by asking for `file`, which every model must have.
trd_status trd_download_begin(const trd_downloader *downloader, const char *file, trd_error *error);

// Afterwards the cache has `file`, or knows that the model has none. A download that was cut off,
// in this run or an earlier one, goes on where it stopped.
trd_status trd_download(const trd_downloader *downloader, const char *file, trd_error *error);

// Sends a request to the hub's API, with retries. Any status but 200 is a failure.
trd_status trd_download_page(const trd_downloader *downloader, const trd_http_request *request,
                             trd_error *error);

// Passes on a failure of the first request, which may also mean that a path was mistyped.
trd_status trd_hub_unavailable(const trd_downloader *downloader, trd_status status,
                               trd_error *error);

void trd_hub_note(const trd_hub_listener *listener, const char *format, ...) TRD_PRINTF(2, 3);

#endif
