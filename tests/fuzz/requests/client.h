// A server with no socket. This stands in for libmicrohttpd, and calls the server as that would.
#ifndef TRD_TESTS_FUZZ_REQUESTS_CLIENT_H
#define TRD_TESTS_FUZZ_REQUESTS_CLIENT_H

#include "server/server.h"

typedef struct call {
    const char *method, *path;
    trd_span body;
    size_t piece; // bytes of the body that come at a time, and of a stream that are read
    bool leaves;  // at the first chance

    // The answer, which has no code if there is none. The caller frees the reply.
    unsigned code;
    bool streams;
    trd_bytes reply;
} call;

// The server comes with its models and its limits.
void client_start(trd_server *server);

void client_call(call *c);

#endif
