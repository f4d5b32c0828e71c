// A job's life, and the passing of its text from the relay to the connection.
#include "server/job.h"

#include <time.h>

// How long a connection may go without looking whether its client is still there.
enum { MOMENT_NS = 100 * 1000 * 1000, SECOND_NS = 1000 * 1000 * 1000 };

void trd_jobs_push(trd_jobs *jobs, trd_job *job)
{
    job->next = NULL;
    *(jobs->first ? &jobs->last->next : &jobs->first) = job;
    jobs->last = job;
}

trd_job *trd_jobs_pop(trd_jobs *jobs)
{
    trd_job *job = jobs->first;
    if (job)
        jobs->first = job->next;
    return job;
}

trd_job *trd_job_create(struct trd_served *model)
{
    trd_job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->model = model;
    trd_generate_desc_init(&job->generate, sizeof job->generate);
    trd_embed_desc_init(&job->embed, sizeof job->embed);
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->changed, NULL);
    return job;
}

void trd_job_destroy(trd_job *job)
{
    if (!job)
        return;
    job->abandoned = true;
    while (job->lent)
        trd_job_collect(job);
    for (size_t i = 0; i < job->inputs.count; i++)
        trd_tokens_free(&job->inputs.items[i].tokens);
    for (size_t i = 0; i < job->choice_count; i++) {
        free(job->choices[i].posted.text.items);
        free(job->choices[i].taken.text.items);
    }
    pthread_cond_destroy(&job->changed);
    pthread_mutex_destroy(&job->lock);
    free(job->inputs.items);
    free(job->choices);
    free(job->vectors);
    free(job);
}

size_t trd_job_places(const trd_job *job)
{
    return job->choice_count ? job->choice_count : 1;
}

uint64_t trd_job_tokens(const trd_job *job)
{
    uint64_t tokens = 0;
    for (size_t i = 0; i < job->inputs.count; i++)
        tokens += job->inputs.items[i].length;
    return tokens;
}

void trd_job_post(trd_choice *choice, trd_tally tally, trd_span text)
{
    trd_job *job = choice->job;
    pthread_mutex_lock(&job->lock);
    choice->posted.tally = tally;
    job->lost_text |= !trd_bytes_append(&choice->posted.text, text);
    job->has_news = job->streams;
    pthread_mutex_unlock(&job->lock);
    if (job->streams)
        pthread_cond_signal(&job->changed);
}

void trd_job_end(trd_job *job)
{
    pthread_mutex_lock(&job->lock);
    job->ended = true;
    pthread_cond_signal(&job->changed);
    pthread_mutex_unlock(&job->lock);
}

static bool take_news(trd_choice *choice)
{
    trd_bytes *text = &choice->posted.text;
    bool kept = text->count == 0 ||
                trd_bytes_append(&choice->taken.text, trd_span_of(text->items, text->count));
    choice->taken.tally = choice->posted.tally;
    text->count = 0;
    return kept;
}

bool trd_job_collect(trd_job *job)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + MOMENT_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + MOMENT_NS) % SECOND_NS;
    pthread_mutex_lock(&job->lock);
    for (int late = 0; !job->has_news && !job->ended && !late;)
        late = pthread_cond_timedwait(&job->changed, &job->lock, &until);
    bool came = job->has_news || job->ended;
    for (size_t i = 0; came && i < job->choice_count; i++)
        job->lost_text |= !take_news(&job->choices[i]);
    job->has_news = false;
    job->overflowed = job->lost_text;
    job->lent = !job->ended;
    pthread_mutex_unlock(&job->lock);
    return came;
}
