// The HTTP server. Part of the program, not of the libraries.
//
//     connection threads  --- jobs -->  the worker  --- a step's events -->  the relay
//     (http.c, routes.c)                (worker.c)                           (relay.c)
//             ^------------------------ text, and the job's end ----------------'
//
// A connection's thread parses, tokenizes and writes JSON. The worker alone uses the device.
#ifndef TRD_SERVER_SERVER_H
#define TRD_SERVER_SERVER_H

#include "server/listener.h"
#include "server/mhd.h"
#include "server/worker.h"

typedef struct trd_limits {
    int64_t body_bytes;
    int64_t inputs; // texts or choices in a request
    int64_t queue;  // places, of which each job holds some until it ends
    int64_t idle_seconds;
} trd_limits;

enum { TRD_ROUTE_ROWS = 9, TRD_HTTP_CODES = 600 };

typedef struct trd_server {
    // Set these, and start it.
    trd_mhd mhd;
    trd_listener listener;
    trd_served_list models;
    trd_limits limits;
    const char *key; // NULL lets anyone in

    int64_t started; // in seconds since 1970
    trd_worker *worker;
    struct MHD_Daemon *daemon;
    atomic_bool draining;
    atomic_uint_fast64_t exchanges;  // requests that have begun, and are not yet answered in full
    atomic_uint_fast64_t body_bytes; // that those hold
    atomic_uint_fast64_t next_id;
    atomic_uint_fast64_t answers[TRD_ROUTE_ROWS][TRD_HTTP_CODES];
} trd_server;

// The worker calls `on_loss` if the device is lost. Stop the server even after a failure.
trd_status trd_server_start(trd_server *server, void (*on_loss)(void), trd_error *error);

// Takes no more requests, and waits for those in flight. Fails if the device was lost.
trd_status trd_server_stop(trd_server *server, trd_error *error);

#endif
