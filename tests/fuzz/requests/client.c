#include "fuzz/requests/client.h"

#include <errno.h>
#include <stdarg.h>

#include "common/numbers.h"
#include "fuzz/support.h"

typedef struct MHD_Daemon {
    MHD_AccessHandlerCallback handle;
    MHD_RequestCompletedCallback finish;
    void *server;
} service;

typedef struct MHD_Response {
    trd_span whole;
    MHD_ContentReaderCallback read;
    void *context;
} response;

static service the_service;
static response the_response;
static call *the_call;

trd_status trd_listener_listen(const trd_listener *listener, trd_error *error)
{
    (void)listener, (void)error;
    return TRD_OK;
}

// The linker brings the server's look at its client here.
ssize_t peek(int socket, void *buffer, size_t size, int flags) __asm__("__wrap_recv");
ssize_t peek(int socket, void *buffer, size_t size, int flags)
{
    (void)socket, (void)buffer, (void)size, (void)flags;
    errno = EAGAIN;
    return the_call->leaves ? 0 : -1;
}

static service *start(unsigned flags, uint16_t port, MHD_AcceptPolicyCallback policy, void *context,
                      MHD_AccessHandlerCallback handle, void *server, ...)
{
    (void)flags, (void)port, (void)policy, (void)context;
    va_list options;
    va_start(options, server);
    while (va_arg(options, int) != MHD_OPTION_NOTIFY_COMPLETED)
        (void)va_arg(options, unsigned); // those before it are numbers
    the_service = (service){handle, va_arg(options, MHD_RequestCompletedCallback), server};
    va_end(options);
    return &the_service;
}

static const char *lookup(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                          const char *name)
{
    (void)connection, (void)kind, (void)name;
    return NULL;
}

static const union MHD_ConnectionInfo *info(struct MHD_Connection *connection,
                                            enum MHD_ConnectionInfoType type, ...)
{
    static const union MHD_ConnectionInfo none = {.connect_fd = -1};
    (void)connection, (void)type;
    return &none;
}

static enum MHD_Result set(struct MHD_Connection *connection, enum MHD_CONNECTION_OPTION option,
                           ...)
{
    (void)connection, (void)option;
    return MHD_YES;
}

static response *from_buffer(size_t size, void *bytes, enum MHD_ResponseMemoryMode mode)
{
    (void)mode;
    the_response = (response){.whole = trd_span_of(bytes, size)};
    return &the_response;
}

static response *from_callback(uint64_t size, size_t block, MHD_ContentReaderCallback read,
                               void *context, MHD_ContentReaderFreeCallback release)
{
    (void)size, (void)block, (void)release;
    the_response = (response){.read = read, .context = context};
    return &the_response;
}

static enum MHD_Result add_header(response *to, const char *name, const char *value)
{
    (void)to;
    FUZZ_ASSERT(name && value);
    return MHD_YES;
}

static enum MHD_Result queue(struct MHD_Connection *connection, unsigned code, response *answer)
{
    (void)connection;
    FUZZ_ASSERT(!the_call->code);
    the_call->code = code;
    the_call->streams = answer->read;
    return MHD_YES;
}

static void destroy(response *answer)
{
    (void)answer;
}

static void on_loss(void)
{
    fuzz_fail("the device is lost");
}

void client_start(trd_server *server)
{
    server->mhd = (trd_mhd){start,         .lookup = lookup, info,  set,    from_buffer,
                            from_callback, add_header,       queue, destroy};
    trd_error error;
    fuzz_must(trd_server_start(server, on_loss, &error), &error);
}

static bool give(const call *c, const char *data, size_t size, void **state)
{
    return the_service.handle(the_service.server, NULL, c->path, c->method, "HTTP/1.1", data, &size,
                              state) == MHD_YES;
}

static void read_reply(call *c)
{
    FUZZ_ASSERT(TRD_RESERVE(c->reply, 1));
    if (!c->streams)
        FUZZ_ASSERT(trd_bytes_append(&c->reply, the_response.whole));
    for (ssize_t got = 0; c->streams && got >= 0; c->reply.count += (size_t)trd_max(got, 0)) {
        FUZZ_ASSERT(TRD_RESERVE(c->reply, c->piece));
        got = the_response.read(the_response.context, c->reply.count,
                                c->reply.items + c->reply.count, c->piece);
        FUZZ_ASSERT(got > 0 || got == MHD_CONTENT_READER_END_OF_STREAM);
    }
}

void client_call(call *c)
{
    the_call = c;
    void *state = NULL;
    bool open = give(c, NULL, 0, &state);
    for (trd_span rest = c->body; open && rest.start < rest.end;) {
        size_t size = (size_t)trd_min((int64_t)c->piece, rest.end - rest.start);
        open = give(c, rest.start, size, &state);
        rest.start += size;
    }
    open = open && give(c, NULL, 0, &state);
    if (open)
        read_reply(c);
    the_service.finish(the_service.server, NULL, &state,
                       open ? MHD_REQUEST_TERMINATED_COMPLETED_OK
                            : MHD_REQUEST_TERMINATED_WITH_ERROR);
}
