// Asking the hub: when to try again, and what a refusal means.
#ifndef TRD_HUB_REQUEST_H
#define TRD_HUB_REQUEST_H

#include "hub/cache.h"
#include "hub/http.h"
#include "hub/hub.h"

enum { TRD_MOST_TRIES = 5 }; // in a row that bring nothing new

typedef struct trd_downloader {
    const char *model;
    const trd_hub_settings *settings;
    const trd_hub_listener *listener;
    trd_cache *cache;
    trd_http *http;
    bool previewed;      // the listener has seen the folder
    bool can_do_without; // the answer, so it is not worth the wait that a busy hub asks for
} trd_downloader;

void trd_hub_note(const trd_hub_listener *listener, const char *format, ...) TRD_PRINTF(2, 3);

// Tells the listener, and fails if that gives the download up.
trd_status trd_hub_progress(const trd_downloader *downloader, const char *file, int64_t done,
                            int64_t size, trd_error *error);

// Fails if the listener gives the download up meanwhile.
trd_status trd_hub_pause(const trd_downloader *downloader, int64_t milliseconds, trd_error *error);

// Pauses after so many tries in vain, of which `reply` ended the last. Fails if the server asks for
// too long a wait.
trd_status trd_hub_back_off(const trd_downloader *downloader, const trd_http_reply *reply,
                            int tries, trd_error *error);

// Sends a request, with retries. Succeeds with a reply of 200 or 404.
trd_status trd_hub_ask(const trd_downloader *downloader, const trd_http_request *request,
                       trd_http_reply *reply, trd_error *error);

// Fails, and says what the reply's status means.
trd_status trd_hub_refused(const trd_downloader *downloader, const trd_http_reply *reply,
                           trd_error *error);

// Passes on a failure of the first request, which may also mean that a path was mistyped.
trd_status trd_hub_unavailable(const trd_downloader *downloader, trd_status status,
                               trd_error *error);

#endif
