// Refusing, writing and waiting.
#include "server/exchange.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "common/clock.h"
#include "common/json_text.h"

static const double LOOK_SECONDS = 0.05;

static const char *type_of(unsigned code)
{
    return code == MHD_HTTP_UNAUTHORIZED        ? "authentication_error"
           : code == MHD_HTTP_TOO_MANY_REQUESTS ? "rate_limit_error"
           : code >= 500                        ? "server_error"
                                                : "invalid_request_error";
}

// A message may quote the request, and be cut within a character.
void trd_http_refuse(trd_exchange *x, unsigned code, const char *field, const char *format, ...)
{
    if (trd_refused(x))
        return;
    char message[sizeof(trd_error) + 256], name[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    trd_make_printable(message, strlen(message));
    snprintf(name, sizeof name, "%s", field ? field : "");
    trd_make_printable(name, strlen(name));
    x->code = code;
    x->refusal = json_pack("{ss ss ss? sn}", "message", message, "type", type_of(code), "param",
                           field ? name : NULL, "code");
    if (code == MHD_HTTP_INTERNAL_SERVER_ERROR)
        trd_say("a request failed: %s", message);
}

void trd_refusal_tag(trd_exchange *x, const char *tag)
{
    if (json_object_set_new(x->refusal, "code", json_string(tag)) != 0) {
        json_decref(x->refusal);
        x->refusal = NULL;
    }
}

bool trd_allocated(trd_exchange *x, bool allocated)
{
    if (!allocated)
        trd_http_refuse(x, MHD_HTTP_INTERNAL_SERVER_ERROR, NULL, "out of host memory");
    return allocated;
}

bool trd_accepted(trd_exchange *x, const char *field, trd_status status, const trd_error *error)
{
    if (status != TRD_OK && trd_allocated(x, status != TRD_OUT_OF_MEMORY))
        trd_http_refuse(x, MHD_HTTP_BAD_REQUEST, field, "%s: %s", field, error->message);
    return status == TRD_OK;
}

void trd_write(trd_exchange *x, const char *text)
{
    trd_allocated(x, trd_bytes_append(&x->reply, trd_span_of_string(text)));
}

void trd_write_format(trd_exchange *x, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (!trd_allocated(x, length >= 0))
        return;
    trd_write(x, text);
    free(text);
}

// It refuses by itself, as jansson overlooks a failure in a key.
static int append(const char *text, size_t length, void *context)
{
    trd_exchange *x = context;
    return trd_allocated(x, trd_bytes_append(&x->reply, trd_span_of(text, length))) ? 0 : -1;
}

void trd_write_json(trd_exchange *x, json_t *value)
{
    trd_allocated(x, value &&
                         json_dump_callback(value, append, x, JSON_COMPACT | JSON_ENCODE_ANY) == 0);
    json_decref(value);
}

void trd_write_refusal(trd_exchange *x, bool as_event)
{
    static const char last_resort[] =
        "{\"message\":\"out of host memory\",\"type\":\"server_error\","
        "\"param\":null,\"code\":null}";
    char *text = trd_json_print(x->refusal, JSON_COMPACT);
    x->reply.count = 0;
    bool fits = text && TRD_RESERVE(x->reply, strlen(text) + TRD_LEAST_REPLY_ROOM);
    x->code = fits ? x->code : MHD_HTTP_INTERNAL_SERVER_ERROR;
    trd_write(x, as_event ? "data: {\"error\":" : "{\"error\":");
    trd_write(x, fits ? text : last_resort);
    trd_write(x, as_event ? "}\n\n" : "}");
    free(text);
}

void trd_exchange_submit(trd_exchange *x)
{
    if (!trd_refused(x) && !trd_worker_submit(x->server->worker, x->job))
        trd_http_refuse(x, MHD_HTTP_TOO_MANY_REQUESTS, NULL,
                        "the queue of %" PRId64 " places is full; try again shortly",
                        x->server->limits.queue);
}

static bool client_left(const trd_exchange *x)
{
    int socket = x->server->mhd.info(x->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    char byte;
    ssize_t got = recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
}

// Waiting for the device is not the client's idleness. Turning the timeout on again restarts it.
static void restart_idle_clock(const trd_exchange *x)
{
    const trd_server *server = x->server;
    server->mhd.set(x->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    server->mhd.set(x->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                    (unsigned)server->limits.idle_seconds);
}

bool trd_exchange_wait(trd_exchange *x)
{
    trd_job *job = x->job;
    for (bool came = false; !came && !trd_refused(x) && job->lent;) {
        came = trd_job_collect(job);
        double now = trd_now();
        if (now < x->next_look)
            continue;
        x->next_look = now + LOOK_SECONDS;
        restart_idle_clock(x);
        if (client_left(x))
            trd_http_refuse(x, TRD_HTTP_CLIENT_LEFT, NULL, "the client has left");
    }
    if (trd_refused(x))
        return false;
    if (!job->lent && job->failure.status != TRD_OK)
        trd_http_refuse(x, job->refused ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR,
                        NULL, "%s", job->failure.message);
    return trd_allocated(x, !job->overflowed) && !trd_refused(x);
}
