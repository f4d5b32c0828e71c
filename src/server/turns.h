// What the worker does with an embedder or a generator. A job that goes wrong gets a `failure`.
#ifndef TRD_SERVER_TURNS_H
#define TRD_SERVER_TURNS_H

#include "server/relay.h"
#include "server/served.h"

// Has the model check a new job, and queue it if it is a generator.
void trd_turn_admit(trd_job *job);

// Frees what a job still holds of its model.
void trd_turn_withdraw(trd_job *job);

// Runs one step or batch of a model that has jobs.
trd_status trd_turn_take(trd_served *model, trd_relay *relay, trd_error *error);

// Brings the model's figures up to date.
void trd_turn_publish(trd_served *model);

#endif
