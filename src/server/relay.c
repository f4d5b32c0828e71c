// The worker fills one bag while the relay empties the other.
#include "server/relay.h"

#include "common/fail.h"

typedef struct note {
    trd_choice *choice;
    trd_tally tally;
    size_t start, length; // in the bag's text
} note;

typedef struct bag {
    TRD_ARRAY(note) notes;
    trd_bytes text;
    trd_jobs ended;
} bag;

struct trd_relay {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t filled;
    bag filling; // under the lock, as is `stopping`
    bool stopping;
    bag emptying;
};

static bool is_empty(const bag *b)
{
    return b->notes.count == 0 && !b->ended.first;
}

static void deliver(bag *b)
{
    for (size_t i = 0; i < b->notes.count; i++) {
        const note *n = &b->notes.items[i];
        trd_job_post(n->choice, n->tally, trd_span_of(b->text.items + n->start, n->length));
    }
    b->notes.count = b->text.count = 0;
    for (trd_job *job; (job = trd_jobs_pop(&b->ended));)
        trd_job_end(job);
}

static void *run(void *context)
{
    trd_relay *relay = context;
    for (;;) {
        pthread_mutex_lock(&relay->lock);
        while (is_empty(&relay->filling) && !relay->stopping)
            pthread_cond_wait(&relay->filled, &relay->lock);
        bag full = relay->filling;
        relay->filling = relay->emptying;
        relay->emptying = full;
        pthread_mutex_unlock(&relay->lock);
        if (is_empty(&full))
            return NULL;
        deliver(&relay->emptying);
    }
}

static void destroy(trd_relay *relay)
{
    free(relay->filling.notes.items);
    free(relay->filling.text.items);
    free(relay->emptying.notes.items);
    free(relay->emptying.text.items);
    pthread_cond_destroy(&relay->filled);
    pthread_mutex_destroy(&relay->lock);
    free(relay);
}

trd_status trd_relay_start(trd_relay **relay, trd_error *error)
{
    trd_relay *made = calloc(1, sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->filled, NULL);
    if (pthread_create(&made->thread, NULL, run, made) != 0) {
        destroy(made);
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY, "cannot start the relay's thread");
    }
    *relay = made;
    return TRD_OK;
}

static void unlock_and_wake(trd_relay *relay)
{
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_signal(&relay->filled);
}

void trd_relay_stop(trd_relay *relay)
{
    if (!relay)
        return;
    pthread_mutex_lock(&relay->lock);
    relay->stopping = true;
    unlock_and_wake(relay);
    pthread_join(relay->thread, NULL);
    destroy(relay);
}

void trd_relay_events(trd_relay *relay, const trd_generator_event *events)
{
    if (!events)
        return;
    pthread_mutex_lock(&relay->lock);
    bag *b = &relay->filling;
    for (const trd_generator_event *event = events; event; event = event->next) {
        if (event->error)
            continue;
        note n = {event->user,
                  {event->finish, event->generated_tokens, event->reused_tokens},
                  b->text.count,
                  event->text_length};
        if (!trd_bytes_append(&b->text, trd_span_of(event->text, n.length)) ||
            !TRD_PUSH(b->notes, n))
            (void)TRD_NO_MEMORY(&n.choice->job->failure);
    }
    unlock_and_wake(relay);
}

void trd_relay_ends(trd_relay *relay, trd_jobs *ended)
{
    if (!ended->first)
        return;
    pthread_mutex_lock(&relay->lock);
    for (trd_job *job; (job = trd_jobs_pop(ended));)
        trd_jobs_push(&relay->filling.ended, job);
    unlock_and_wake(relay);
}
