// Admitting jobs, choosing whose turn it is, and letting jobs go.
#include "server/worker.h"

#include "common/clock.h"
#include "common/fail.h"
#include "server/turns.h"

struct trd_worker {
    trd_served_list *models;
    size_t places;
    void (*on_loss)(void);
    trd_relay *relay;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t called;
    trd_jobs inbox; // under the lock, as is `stopping`
    bool stopping;
    atomic_bool has_mail; // spares a busy worker the lock
    atomic_size_t taken;  // places

    double fair_seconds; // what the model whose turn it was had used by then
    trd_error loss;
};

bool trd_worker_submit(trd_worker *worker, trd_job *job)
{
    pthread_mutex_lock(&worker->lock);
    job->lent = worker->taken + trd_job_places(job) <= worker->places;
    if (job->lent) {
        worker->taken += trd_job_places(job);
        trd_jobs_push(&worker->inbox, job);
        worker->has_mail = true;
    }
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->called);
    return job->lent;
}

size_t trd_worker_places_taken(const trd_worker *worker)
{
    return worker->taken;
}

// If `idle`, waits for a job. False if none will come.
static bool admit(trd_worker *worker, bool idle)
{
    pthread_mutex_lock(&worker->lock);
    while (idle && !worker->inbox.first && !worker->stopping)
        pthread_cond_wait(&worker->called, &worker->lock);
    trd_jobs arrived = worker->inbox;
    worker->inbox = (trd_jobs){0};
    worker->has_mail = false;
    pthread_mutex_unlock(&worker->lock);

    bool any = arrived.first;
    for (trd_job *job; (job = trd_jobs_pop(&arrived));) {
        trd_served *model = job->model;
        if (model->seconds < worker->fair_seconds) // idle time is not saved up
            model->seconds = worker->fair_seconds;
        trd_turn_admit(job);
        trd_jobs_push(&model->jobs, job);
    }
    return any;
}

// The figures and places are up to date before a client can see its answer.
static void let_go(trd_worker *worker, trd_served *model)
{
    trd_jobs all = model->jobs, ended = {0};
    model->jobs = (trd_jobs){0};
    for (trd_job *job; (job = trd_jobs_pop(&all));) {
        bool over = job->failure.status != TRD_OK ||
                    job->finished == (model->embedder ? job->inputs.count : job->choice_count);
        bool ends = over || job->abandoned;
        if (ends) {
            trd_turn_withdraw(job);
            worker->taken -= trd_job_places(job);
            model->figures[TRD_FIGURE_ABANDONED] += !over;
        }
        trd_jobs_push(ends ? &ended : &model->jobs, job);
    }
    trd_turn_publish(model);
    trd_relay_ends(worker->relay, &ended);
}

// The busy model that has had the least time, or NULL.
static trd_served *choose(trd_worker *worker)
{
    trd_served *chosen = NULL;
    for (size_t i = 0; i < worker->models->count; i++) {
        trd_served *model = &worker->models->items[i];
        if (model->jobs.first)
            let_go(worker, model);
        if (model->jobs.first && (!chosen || model->seconds < chosen->seconds))
            chosen = model;
    }
    return chosen;
}

static void give_turn(trd_worker *worker, trd_served *model)
{
    trd_error error;
    double start = trd_now();
    trd_status status = trd_turn_take(model, worker->relay, &error);
    worker->fair_seconds = model->seconds;
    model->seconds += trd_now() - start;
    model->figures[TRD_FIGURE_STEPS]++;
    if (status == TRD_DEVICE_LOST && worker->loss.status == TRD_OK) {
        worker->loss = error;
        worker->on_loss();
    }
}

static void *run(void *context)
{
    trd_worker *worker = context;
    for (;;) {
        if (worker->has_mail)
            admit(worker, false);
        trd_served *model = choose(worker);
        if (model)
            give_turn(worker, model);
        else if (!admit(worker, true))
            return NULL;
    }
}

static void destroy(trd_worker *worker)
{
    trd_relay_stop(worker->relay);
    pthread_cond_destroy(&worker->called);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

trd_status trd_worker_start(trd_served_list *models, size_t places, void (*on_loss)(void),
                            trd_worker **worker, trd_error *error)
{
    trd_worker *made = calloc(1, sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    *made = (trd_worker){.models = models, .places = places, .on_loss = on_loss};
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->called, NULL);
    trd_status status = trd_relay_start(&made->relay, error);
    if (status == TRD_OK && pthread_create(&made->thread, NULL, run, made) != 0)
        status = TRD_FAIL(error, TRD_OUT_OF_MEMORY, "cannot start the worker's thread");
    if (status == TRD_OK)
        *worker = made;
    else
        destroy(made);
    return status;
}

trd_status trd_worker_stop(trd_worker *worker, trd_error *error)
{
    if (!worker)
        return TRD_OK;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->called);
    pthread_join(worker->thread, NULL);
    trd_error loss = worker->loss;
    destroy(worker);
    return loss.status == TRD_OK ? TRD_OK : TRD_FAIL(error, loss.status, "%s", loss.message);
}
