#include "hub/request.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/fail.h"

enum {
    TICK_MS = 100,      // the first pause, which doubles with each try
    LONGEST_WAIT = 300, // seconds: the hub counts requests over five minutes
};

void trd_hub_note(const trd_hub_listener *listener, const char *format, ...)
{
    char note[2 * sizeof(trd_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    listener->note(note, listener->context);
}

trd_status trd_hub_progress(const trd_downloader *downloader, const char *file, int64_t done,
                            int64_t size, trd_error *error)
{
    const trd_hub_listener *listener = downloader->listener;
    if (!listener->progress(file, done, size, listener->context))
        return TRD_FAIL(error, TRD_IO, "the download was given up");
    return TRD_OK;
}

trd_status trd_hub_pause(const trd_downloader *downloader, int64_t milliseconds, trd_error *error)
{
    for (; milliseconds > 0; milliseconds -= TICK_MS) {
        poll(NULL, 0, TICK_MS);
        TRD_TRY(trd_hub_progress(downloader, NULL, 0, 0, error));
    }
    return TRD_OK;
}

trd_status trd_hub_back_off(const trd_downloader *downloader, const trd_http_reply *reply,
                            int tries, trd_error *error)
{
    if (reply->wait > (downloader->can_do_without ? 0 : LONGEST_WAIT))
        return trd_hub_refused(downloader, reply, error);
    if (reply->wait > 0)
        trd_hub_note(downloader->listener, "waiting %" PRId64 " s, as the server asks (HTTP %ld)",
                     reply->wait, reply->status);
    return trd_hub_pause(downloader, 1000 * reply->wait + (TICK_MS << tries), error);
}

trd_status trd_hub_ask(const trd_downloader *downloader, const trd_http_request *request,
                       trd_http_reply *reply, trd_error *error)
{
    trd_status status;
    for (int tries = 1;; tries++) {
        status = trd_http_send(downloader->http, request, reply, error);
        if (!reply->worth_retrying || tries == TRD_MOST_TRIES)
            break;
        TRD_TRY(trd_hub_back_off(downloader, reply, tries, error));
    }
    TRD_TRY(status);
    if (reply->status != 200 && reply->status != 404)
        return trd_hub_refused(downloader, reply, error);
    return TRD_OK;
}

trd_status trd_hub_refused(const trd_downloader *downloader, const trd_http_reply *reply,
                           trd_error *error)
{
    long status = reply->status;
    char said[sizeof reply->message + 32], when[40] = "later";
    snprintf(said, sizeof said, "HTTP %ld%s%s", status, reply->message[0] ? ": " : "",
             reply->message);
    if (reply->wait > 0)
        snprintf(when, sizeof when, "in %" PRId64 " s", reply->wait);
    bool has_token = downloader->settings->token[0];
    const char *token = has_token ? "check that your token (HF_TOKEN) may read it"
                                  : "set HF_TOKEN to a token that may read it";

    if (strcmp(reply->fault, "GatedRepo") == 0)
        return TRD_FAIL(error, TRD_IO,
                        "the model is gated (HTTP %ld); accept its terms on its page, and %s",
                        status, token);
    if (strcmp(reply->fault, "RevisionNotFound") == 0)
        return TRD_FAIL(error, TRD_IO,
                        "the model has no branch main, or its history has just changed (%s)", said);
    if (status == 429)
        return TRD_FAIL(error, TRD_IO, "too many requests (%s); try again %s%s", said, when,
                        has_token ? "" : ", or set HF_TOKEN, which raises the limit");
    if (reply->worth_retrying)
        return TRD_FAIL(error, TRD_IO, "the server answered %s; try again %s", said, when);
    if (reply->other_host[0] && !reply->fault[0])
        return TRD_FAIL(error, TRD_IO,
                        "%s, to which the hub redirects, answered %s; check any proxy or firewall",
                        reply->other_host, said);
    if (status == 401 || status == 403 || status == 404)
        return TRD_FAIL(error, TRD_IO,
                        "no such model, or no access to it (%s); check the name, and if the "
                        "model is private, %s",
                        said, token);
    return TRD_FAIL(error, TRD_IO, "the server answered %s", said);
}

trd_status trd_hub_unavailable(const trd_downloader *downloader, trd_status status,
                               trd_error *error)
{
    return TRD_FAIL(error, status, "not a folder here, and not available from %s: %s",
                    downloader->settings->endpoint, error->message);
}
