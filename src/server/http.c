// Connections: the key, the body, the response, and starting and stopping. Each has a thread, which
// may block.
#include <inttypes.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "common/random.h"
#include "server/routes.h"

enum {
    SPARE_CONNECTIONS = 256, // beyond the queue's places: for idle clients, and to say 429
    STREAM_BLOCK = 1 << 14,
    // All bodies together hold at most the larger of these.
    BODIES_BYTES = 256 << 20,
    BODIES_OF_THE_LIMIT = 4,
    // libmicrohttpd answers before a body or after it. So a refused one is read and dropped, up to
    // this much past the limit.
    MOST_DROPPED_BYTES = 64 << 20,
};

static const char *header(const trd_exchange *x, const char *name)
{
    const char *value = x->server->mhd.lookup(x->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

// Its time depends on the length of what was given, and not on how much of that is right.
static bool is_key(const char *given, const char *key)
{
    size_t length = strlen(given), key_length = strlen(key);
    volatile size_t difference = length ^ key_length;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(given[i] ^ key[i % key_length]);
    return difference == 0;
}

static void check_key(trd_exchange *x)
{
    static const char scheme[] = "Bearer ";
    const char *given = header(x, MHD_HTTP_HEADER_AUTHORIZATION);
    size_t skipped = strnlen(given, strlen(scheme));
    if (strncasecmp(given, scheme, strlen(scheme)) == 0 && is_key(given + skipped, x->server->key))
        return;
    trd_http_refuse(x, MHD_HTTP_UNAUTHORIZED, NULL,
                    "the API key is %s; send it as 'Authorization: Bearer KEY'",
                    given[0] ? "wrong" : "missing");
    trd_refusal_tag(x, "invalid_api_key");
}

static bool check_size(trd_exchange *x, uint64_t size)
{
    int64_t limit = x->server->limits.body_bytes;
    if (size > (uint64_t)limit)
        trd_http_refuse(x, 413, NULL,
                        "the body has %" PRIu64 " bytes or more, and the limit is %" PRId64, size,
                        limit);
    return size <= (uint64_t)limit;
}

static void check_head(trd_exchange *x, const char *method)
{
    const trd_route *route = x->route;
    if (x->server->key && !route->is_open)
        check_key(x);
    if (strcmp(method, MHD_HTTP_METHOD_HEAD) == 0)
        method = MHD_HTTP_METHOD_GET;
    if (!route->method)
        trd_http_refuse(x, MHD_HTTP_NOT_FOUND, NULL,
                        "there is no %.200s; OpenAI's clients need a base URL that ends in /v1",
                        x->path);
    else if (strcmp(method, route->method) != 0)
        trd_http_refuse(x, MHD_HTTP_METHOD_NOT_ALLOWED, NULL, "%s takes %s, not %.20s", route->path,
                        route->method, method);
    if (x->server->draining)
        trd_http_refuse(x, MHD_HTTP_SERVICE_UNAVAILABLE, NULL, "the server is stopping");
}

// False if the connection is to be closed.
static bool take_body(trd_exchange *x, trd_span part)
{
    trd_server *server = x->server;
    size_t size = trd_span_length(part);
    int64_t limit = server->limits.body_bytes;
    check_size(x, x->received += size);
    if (server->body_bytes + size > (uint64_t)trd_max(BODIES_BYTES, BODIES_OF_THE_LIMIT * limit))
        trd_http_refuse(x, MHD_HTTP_TOO_MANY_REQUESTS, NULL,
                        "too many large requests are in flight; try again shortly");
    if (!trd_refused(x) && trd_allocated(x, trd_bytes_append(&x->body, part)))
        server->body_bytes += size;
    return x->received <= (uint64_t)limit + MOST_DROPPED_BYTES;
}

static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t room)
{
    (void)position;
    trd_exchange *x = context;
    while (x->sent == x->reply.count) {
        if (!x->more)
            return MHD_CONTENT_READER_END_OF_STREAM;
        x->sent = x->reply.count = 0;
        x->more(x);
    }
    size_t size = (size_t)trd_min((int64_t)room, (int64_t)(x->reply.count - x->sent));
    memcpy(buffer, x->reply.items + x->sent, size);
    x->sent += size;
    return (ssize_t)size;
}

static enum MHD_Result respond(trd_exchange *x)
{
    const trd_mhd *mhd = &x->server->mhd;
    bool streams = !trd_refused(x) && x->job && x->job->streams;
    const char *type = streams ? "text/event-stream" : x->route->content_type;
    if (trd_refused(x)) {
        trd_write_refusal(x, false);
        type = NULL;
    }
    struct MHD_Response *response =
        streams ? mhd->from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, x, NULL)
                : mhd->from_buffer(x->reply.count, x->reply.items, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    mhd->add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type ? type : "application/json");
    mhd->add_header(response, "X-Content-Type-Options", "nosniff");
    if (streams)
        mhd->add_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    if (x->code == MHD_HTTP_UNAUTHORIZED)
        mhd->add_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (x->code == MHD_HTTP_METHOD_NOT_ALLOWED)
        mhd->add_header(response, MHD_HTTP_HEADER_ALLOW, x->route->method);
    if (x->code == MHD_HTTP_TOO_MANY_REQUESTS)
        mhd->add_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    enum MHD_Result queued = mhd->queue(x->connection, x->code, response);
    mhd->destroy(response);
    return queued;
}

// Called with the head, with each part of the body, and once more at its end.
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state)
{
    (void)version;
    trd_server *server = context;
    trd_exchange *x = *state;
    if (!x) {
        if (!(x = *state = malloc(sizeof *x)))
            return MHD_NO;
        *x = (trd_exchange){server, connection, trd_route_find(path), path, .code = MHD_HTTP_OK};
        server->exchanges++;
        if (!trd_allocated(x, TRD_RESERVE(x->reply, TRD_LEAST_REPLY_ROOM)))
            return MHD_NO;
        check_head(x, method);
        uint64_t declared = strtoull(header(x, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10);
        return check_size(x, declared) ? MHD_YES : respond(x);
    }
    if (*size > 0) {
        trd_span part = trd_span_of(data, *size);
        *size = 0;
        return take_body(x, part) ? MHD_YES : MHD_NO;
    }
    if (!trd_refused(x))
        x->route->answer(x);
    return x->code == TRD_HTTP_CLIENT_LEFT ? MHD_NO : respond(x);
}

static void finish(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode why)
{
    (void)connection;
    trd_server *server = context;
    trd_exchange *x = *state;
    if (!x)
        return;
    bool left = why != MHD_REQUEST_TERMINATED_COMPLETED_OK && !trd_refused(x);
    server->answers[x->route - trd_routes][left ? TRD_HTTP_CLIENT_LEFT : x->code]++;
    trd_job_destroy(x->job); // first, as it points into the rest
    server->body_bytes -= x->body.count;
    json_decref(x->request);
    json_decref(x->refusal);
    free(x->body.items);
    free(x->reply.items);
    free(x->stops.items);
    free(x);
    *state = NULL;
    server->exchanges--;
}

static void allow_files(rlim_t wanted)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= wanted)
        return;
    files.rlim_cur = wanted < files.rlim_max ? wanted : files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

trd_status trd_server_start(trd_server *server, void (*on_loss)(void), trd_error *error)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    server->started = now.tv_sec;
    server->next_id = trd_random_bits(&(trd_random){(uint64_t)now.tv_sec << 30 ^ now.tv_nsec});
    const trd_limits *limits = &server->limits;
    unsigned connections = (unsigned)limits->queue + SPARE_CONNECTIONS;
    allow_files(2 * (rlim_t)connections);
    TRD_TRY(
        trd_worker_start(&server->models, (size_t)limits->queue, on_loss, &server->worker, error));
    TRD_TRY(trd_listener_listen(&server->listener, error));
    server->daemon = server->mhd.start(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        handle, server, MHD_OPTION_LISTEN_SOCKET, server->listener.socket,
        MHD_OPTION_CONNECTION_LIMIT, connections, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)limits->idle_seconds, MHD_OPTION_NOTIFY_COMPLETED, finish, server,
        MHD_OPTION_END);
    return server->daemon ? TRD_OK : TRD_FAIL(error, TRD_IO, "libmicrohttpd failed to start");
}

trd_status trd_server_stop(trd_server *server, trd_error *error)
{
    if (server->daemon) {
        server->draining = true;
        // The socket may be closed only once the daemon has stopped. This turns new clients away.
        shutdown(server->mhd.quiesce(server->daemon), SHUT_RDWR);
        while (server->exchanges > 0)
            nanosleep(&(struct timespec){.tv_nsec = 10L * 1000 * 1000}, NULL);
        server->mhd.stop(server->daemon);
    }
    return trd_worker_stop(server->worker, error);
}
