// A thread that hands the worker's results to the connections. Waking a connection is a system
// call, and a step has one to wake for each stream. Through the relay, the worker makes one in all.
#ifndef TRD_SERVER_RELAY_H
#define TRD_SERVER_RELAY_H

#include "server/job.h"

typedef struct trd_relay trd_relay;

trd_status trd_relay_start(trd_relay **relay, trd_error *error);

// Delivers what is left. Accepts NULL.
void trd_relay_stop(trd_relay *relay);

// Copies a step's events, which may be NULL. A job whose event finds no memory gets a failure.
void trd_relay_events(trd_relay *relay, const trd_generator_event *events);

// Gives the jobs back to their connections, after their events, and empties the list.
void trd_relay_ends(trd_relay *relay, trd_jobs *ended);

#endif
