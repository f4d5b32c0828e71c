// HTTP requests through libcurl. It is opened at run time, and only for a download: with all that
// it needs, it takes longer to load than a cached model takes to find.
#ifndef TRD_HUB_HTTP_H
#define TRD_HUB_HTTP_H

#include <stddef.h>
#include <stdint.h>

#include "hub/settings.h"

typedef struct trd_http trd_http;

// Takes the bytes of a file from `offset` on.
typedef trd_status trd_http_sink(int64_t offset, const char *data, size_t size, void *context,
                                 trd_error *error);

typedef struct trd_http_request {
    const char *url;
    trd_http_sink *sink; // NULL asks for the headers alone
    void *context;
    int64_t offset; // the first byte wanted; a server may still start at 0
} trd_http_request;

// What the hub, and the servers that it redirects to, say of a file. A text not given is "".
typedef struct trd_http_reply {
    long status;
    int64_t size; // -1 if not given
    char etag[160], commit[64];
    bool linked; // the etag is the hub's own, from a redirect, and not that of a copy

    // Of the last response:
    char fault[64], message[200]; // the fault is the hub's name for it, as "GatedRepo"
    char other_host[128];         // that gave it, unless that is the endpoint
    bool worth_retrying;          // the failure or status may well be a passing one
    int64_t wait;                 // the seconds that it then asks for, or 0
} trd_http_reply;

// `settings` must outlive the client.
trd_status trd_http_open(const trd_hub_settings *settings, trd_http **http, trd_error *error);

void trd_http_close(trd_http *http);

// Follows redirects, and sends the token only to the endpoint's own scheme, host and port. Any
// status from a server is a success.
trd_status trd_http_send(trd_http *http, const trd_http_request *request, trd_http_reply *reply,
                         trd_error *error);

#endif
