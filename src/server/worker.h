// The thread that owns the device. It takes jobs from a bounded queue, and gives each model that
// has some an equal share of its time.
#ifndef TRD_SERVER_WORKER_H
#define TRD_SERVER_WORKER_H

#include "server/served.h"

typedef struct trd_worker trd_worker;

// The queue has `places`. The worker calls `on_loss` once if the device is lost.
trd_status trd_worker_start(trd_served_list *models, size_t places, void (*on_loss)(void),
                            trd_worker **worker, trd_error *error);

// Finishes the jobs that are left. Fails if the device was lost. Accepts NULL.
trd_status trd_worker_stop(trd_worker *worker, trd_error *error);

// Borrows the job. False if the queue has no room for it. Any thread may call this and the next.
bool trd_worker_submit(trd_worker *worker, trd_job *job);

size_t trd_worker_places_taken(const trd_worker *worker);

#endif
