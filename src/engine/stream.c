// Embedding a stream. A reader thread calls the source, tokenizes and packs; the caller's thread
// drives the device and calls the sink. They meet at a ring of batches, counted from the start:
//
//     ... done | on the device | closed, waiting | the one being filled | free ...
//              ^ delivered     ^ started         ^ closed
//
// A batch closes when it is full or the input ends, so a file is cut into the same batches, and
// gives the same bits, on every run. Only a source that keeps it waiting closes it early.
#include <pthread.h>

#include "common/clock.h"
#include "common/fail.h"
#include "engine/results.h"

enum { RING = TRD_LANES + 2 };

// Seconds that the source may hold up one batch in all. Reading a batch from a file takes far less.
#define PATIENCE 0.01

typedef struct stream {
    trd_request request;
    trd_embed_source *source;
    trd_embed_sink *sink;
    void *context;
    size_t started;    // the caller's thread alone uses this
    trd_error refusal; // the reader alone uses this, until it ends

    pthread_mutex_t lock; // guards the rest, but a closed batch belongs to the caller's thread
    pthread_cond_t changed;
    trd_batch ring[RING];
    size_t delivered, closed;
    bool in_source;
    double asked;   // when the source was last called
    double held_up; // seconds that its earlier calls took since the open batch got an input
    bool abandoned; // the caller's thread has failed
    bool ended;     // the reader is done,
    trd_status end; // for this reason
} stream;

// The batch being filled, or NULL if the ring is full. Needs the lock, as do the next two.
static trd_batch *open_batch(stream *flow)
{
    return flow->closed - flow->delivered < RING ? &flow->ring[flow->closed % RING] : NULL;
}

static bool has_open_inputs(stream *flow)
{
    const trd_batch *batch = open_batch(flow);
    return batch && batch->spans.count > 0;
}

static void close_batch(stream *flow)
{
    flow->closed++;
    pthread_cond_broadcast(&flow->changed);
}

// Puts the request's sequence in a batch, waiting for one if it must.
static trd_status pack(stream *flow)
{
    const trd_sequence *sequence = &flow->request.sequence;
    trd_shape limit = flow->request.embedder->batch_limit;
    trd_status status = TRD_OK;
    pthread_mutex_lock(&flow->lock);
    if (has_open_inputs(flow) && !trd_batch_has_room(open_batch(flow), sequence, limit))
        close_batch(flow);
    while (!open_batch(flow) && !flow->abandoned)
        pthread_cond_wait(&flow->changed, &flow->lock);
    if (!flow->abandoned) {
        if (!has_open_inputs(flow)) {
            flow->held_up = 0;
            pthread_cond_broadcast(&flow->changed);
        }
        status = trd_batch_add(open_batch(flow), sequence, &flow->refusal);
    }
    pthread_mutex_unlock(&flow->lock);
    return status;
}

// Calls the source, with the clock running. An abandoned stream is at its end.
static trd_status ask(stream *flow, trd_input *input, bool *end)
{
    pthread_mutex_lock(&flow->lock);
    *end = flow->abandoned;
    flow->in_source = true;
    flow->asked = trd_now();
    pthread_mutex_unlock(&flow->lock);

    trd_status status = *end ? TRD_OK : flow->source(flow->context, input, end, &flow->refusal);

    pthread_mutex_lock(&flow->lock);
    flow->in_source = false;
    flow->held_up += trd_now() - flow->asked;
    pthread_mutex_unlock(&flow->lock);
    return status;
}

static trd_status read_inputs(stream *flow)
{
    for (;;) {
        trd_input input = {0};
        bool end;
        TRD_TRY(ask(flow, &input, &end));
        if (end)
            return TRD_OK;
        TRD_TRY(trd_request_take(&flow->request, &input, false, &flow->refusal));
        TRD_TRY(pack(flow));
    }
}

static void *reader_main(void *argument)
{
    stream *flow = argument;
    trd_status status = read_inputs(flow);
    pthread_mutex_lock(&flow->lock);
    if (has_open_inputs(flow))
        close_batch(flow);
    flow->ended = true;
    flow->end = status;
    pthread_cond_broadcast(&flow->changed);
    pthread_mutex_unlock(&flow->lock);
    return NULL;
}

// Waits for a change, or for a fraction of the patience. Needs the lock.
static void wait_briefly(stream *flow)
{
    const long second = 1000 * 1000 * 1000;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + (long)(PATIENCE / 4 * (double)second);
    until.tv_sec += nanoseconds / second;
    until.tv_nsec = nanoseconds % second;
    pthread_cond_timedwait(&flow->changed, &flow->lock, &until);
}

// Whether a batch is ready to start. If the device is idle, this waits for one or for the end.
static bool next_is_ready(stream *flow)
{
    pthread_mutex_lock(&flow->lock);
    while (flow->started == flow->closed && flow->started == flow->delivered && !flow->ended) {
        if (!has_open_inputs(flow))
            pthread_cond_wait(&flow->changed, &flow->lock);
        else if (flow->held_up + (flow->in_source ? trd_now() - flow->asked : 0) < PATIENCE)
            wait_briefly(flow);
        else
            close_batch(flow);
    }
    bool ready = flow->started < flow->closed;
    pthread_mutex_unlock(&flow->lock);
    return ready;
}

static trd_status start_next(stream *flow, trd_error *error)
{
    size_t number = flow->started++;
    return trd_passes_start(flow->request.embedder->passes, number % TRD_LANES,
                            &flow->ring[number % RING], error);
}

static trd_status deliver_oldest(stream *flow, trd_error *error)
{
    trd_batch *batch = &flow->ring[flow->delivered % RING];
    TRD_TRY(trd_results_deliver(&flow->request, flow->delivered % TRD_LANES, batch, flow->sink,
                                flow->context, error));
    pthread_mutex_lock(&flow->lock);
    trd_batch_clear(batch);
    flow->delivered++;
    pthread_cond_broadcast(&flow->changed);
    pthread_mutex_unlock(&flow->lock);
    return TRD_OK;
}

static trd_status drive(stream *flow, trd_error *error)
{
    for (;;) {
        size_t running = flow->started - flow->delivered;
        if (running < TRD_LANES && next_is_ready(flow))
            TRD_TRY(start_next(flow, error));
        else if (running > 0)
            TRD_TRY(deliver_oldest(flow, error));
        else
            return TRD_OK;
    }
}

static trd_status run(stream *flow, trd_error *error)
{
    pthread_t reader;
    int failure = pthread_create(&reader, NULL, reader_main, flow);
    if (failure)
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(failure));
    trd_status status = drive(flow, error);

    pthread_mutex_lock(&flow->lock);
    flow->abandoned = true;
    pthread_cond_broadcast(&flow->changed);
    pthread_mutex_unlock(&flow->lock);
    pthread_join(reader, NULL);

    TRD_TRY(status); // it concerns an earlier input than any failure of the reader's
    flow->request.embedder->report.fault = flow->request.fault;
    *error = flow->refusal;
    return flow->end;
}

trd_status trd_embed_stream(trd_embedder *embedder, const trd_embed_desc *desc,
                            trd_embed_source *source, trd_embed_sink *sink, void *context,
                            trd_error *error)
{
    stream flow = {
        .source = source,
        .sink = sink,
        .context = context,
        .refusal = {.message = "the source failed"},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    trd_error ours = {.message = "the sink failed"};
    trd_status status = trd_request_begin(&flow.request, embedder, desc, &ours);
    if (status == TRD_OK && (!source || !sink))
        status = TRD_FAIL(&ours, TRD_INVALID, "the source or the sink is NULL");
    if (status == TRD_OK)
        status = run(&flow, &ours);
    for (size_t i = 0; i < RING; i++)
        trd_batch_release(&flow.ring[i]);
    pthread_cond_destroy(&flow.changed);
    pthread_mutex_destroy(&flow.lock);
    trd_request_end(&flow.request);
    return status == TRD_OK ? TRD_OK : TRD_FAIL(error, status, "%s", ours.message);
}
