// What one request asks of the device. Its connection's thread makes it, lends it to the worker,
// and gets it back through the relay. So a job may point into the request, and has no count of
// owners.
#ifndef TRD_SERVER_JOB_H
#define TRD_SERVER_JOB_H

#include <pthread.h>
#include <stdatomic.h>

#include "text/utf8.h"
#include "treadle/embedder.h"
#include "treadle/generator.h"

typedef struct trd_job trd_job;

// How far a choice has come.
typedef struct trd_tally {
    trd_finish finish;
    uint64_t generated_tokens, reused_tokens;
} trd_tally;

typedef struct trd_news {
    trd_tally tally;
    trd_bytes text; // that has not been passed on. A slow reader costs no more than this
} trd_news;

// One text that is generated. Choice i continues input i / `per_input`.
typedef struct trd_choice {
    trd_job *job;
    uint64_t request; // the worker's: its number in the generator, or 0 if it is not there
    trd_news posted;  // under the job's lock
    // The connection's.
    trd_news taken;
    bool opened, closed;
} trd_choice;

// A text or its ids.
typedef struct trd_job_input {
    trd_input input;
    trd_tokens tokens; // holds the ids
    uint64_t length;   // in tokens
} trd_job_input;

struct trd_job {
    // Fixed once it is submitted.
    struct trd_served *model;
    TRD_ARRAY(trd_job_input) inputs;
    trd_generate_desc generate;
    trd_choice *choices;
    size_t per_input, choice_count;
    bool streams; // wake the connection for every piece of text
    trd_embed_desc embed;
    size_t width; // of a vector

    // The worker's until the job has ended.
    trd_job *next;
    size_t finished; // choices or vectors
    float *vectors;
    trd_error failure;
    bool refused; // the failure is the request's fault

    atomic_bool abandoned;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_news, lost_text, ended; // under the lock

    // The connection's.
    bool lent;
    bool overflowed; // memory ran out for some of the text
};

// First in, first out. A zeroed one is empty.
typedef struct trd_jobs {
    trd_job *first, *last;
} trd_jobs;

void trd_jobs_push(trd_jobs *jobs, trd_job *job);

// NULL if it is empty.
trd_job *trd_jobs_pop(trd_jobs *jobs);

// NULL if memory ran out.
trd_job *trd_job_create(struct trd_served *model);

// If the job is still lent, abandons it and waits for the worker to let go. Accepts NULL.
void trd_job_destroy(trd_job *job);

// How many places in the queue it takes.
size_t trd_job_places(const trd_job *job);

// The tokens in its inputs.
uint64_t trd_job_tokens(const trd_job *job);

// For the relay. The job must not be touched after its end.
void trd_job_post(trd_choice *choice, trd_tally tally, trd_span text);
void trd_job_end(trd_job *job);

// Waits a moment at most for news, which it moves to `taken`, or for the end, which clears `lent`.
// False if neither came.
bool trd_job_collect(trd_job *job);

#endif
