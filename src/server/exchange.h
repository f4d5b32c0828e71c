// One request and its answer, on its connection's thread. A refusal sticks: the first one is the
// answer, so a route may go on after it and look only before it does real work.
#ifndef TRD_SERVER_EXCHANGE_H
#define TRD_SERVER_EXCHANGE_H

#include <jansson.h>

#include "server/server.h"

typedef struct trd_exchange trd_exchange;

struct trd_exchange {
    trd_server *server;
    struct MHD_Connection *connection;
    const struct trd_route *route;
    const char *path;
    trd_bytes body;
    uint64_t received; // bytes, of which a refused request keeps none
    json_t *request;

    unsigned code; // MHD_HTTP_OK until it is refused
    json_t *refusal;
    trd_bytes reply;
    size_t sent; // of the reply, if it streams
    // Set by a route that streams. It writes more of the reply, and clears itself at the end.
    void (*more)(trd_exchange *x);

    trd_job *job;
    double next_look; // at whether the client has left

    // For the answers of answers.c.
    TRD_ARRAY(const char *) stops;
    bool chats, streams_usage;
    char id[40];
    int64_t created;
};

// A client that has left gets no answer, and is counted under nginx's code for that.
enum { TRD_HTTP_CLIENT_LEFT = 499 };

static inline bool trd_refused(const trd_exchange *x)
{
    return x->code != MHD_HTTP_OK;
}

// `field` may be NULL.
void trd_http_refuse(trd_exchange *x, unsigned code, const char *field, const char *format, ...)
    TRD_PRINTF(4, 5);

// Gives the last refusal the "code" by which OpenAI's clients know it.
void trd_refusal_tag(trd_exchange *x, const char *tag);

// Refuses unless `allocated`, which it returns.
bool trd_allocated(trd_exchange *x, bool allocated);

// Refuses if a call of the library on `field` failed. True if it did not.
bool trd_accepted(trd_exchange *x, const char *field, trd_status status, const trd_error *error);

// These append to the reply. The last releases the value, for which NULL means a lack of memory.
void trd_write(trd_exchange *x, const char *text);
void trd_write_format(trd_exchange *x, const char *format, ...) TRD_PRINTF(2, 3);
void trd_write_json(trd_exchange *x, json_t *value);

// Makes the refusal, in OpenAI's shape, all of the reply. With no memory for that, it says so
// within the room that every reply has from the start.
enum { TRD_LEAST_REPLY_ROOM = 256 };
void trd_write_refusal(trd_exchange *x, bool as_event);

// Lends the job to the worker, unless the request is refused or the queue is full.
void trd_exchange_submit(trd_exchange *x);

// Waits for the job's end, or for its next news if it streams. Refuses if it failed, or if the
// client has left. False if the request is refused.
bool trd_exchange_wait(trd_exchange *x);

#endif
