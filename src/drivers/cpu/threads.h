// A pool of threads that share out the items of one job at a time.
#ifndef TRD_DRIVERS_CPU_THREADS_H
#define TRD_DRIVERS_CPU_THREADS_H

#include <stddef.h>
#include <stdint.h>

#include "treadle/status.h"

typedef struct trd_threads trd_threads;

// `scratch` is the running thread's own, and aligned to 64 bytes. `previous` is the item of this
// job that the thread ran last, or -1.
typedef void trd_task(const void *context, uint32_t item, int64_t previous, void *scratch);

// `count` includes the thread that will call trd_threads_run.
trd_status trd_threads_create(uint32_t count, size_t scratch_size, trd_threads **threads,
                              trd_error *error);
void trd_threads_destroy(trd_threads *threads);

// Runs `task` once for each item below `items`, dealing them out to the threads in turn, and
// returns when all are done. It does not allocate.
void trd_threads_run(trd_threads *threads, trd_task *task, const void *context, uint32_t items);

#endif
