// A generator's turn is a step. An embedder's is one call, for the inputs of as many jobs as fit.
#include "server/turns.h"

#include "common/fail.h"

enum {
    // An embedder prepares one batch while the device runs another. More would delay other models.
    BATCHES_IN_A_TURN = 2,
    MOST_INPUTS_IN_A_TURN = 2048,
};

// The next inputs of some jobs that have the same options.
typedef struct batch {
    size_t count;
    uint64_t tokens;
    trd_input inputs[MOST_INPUTS_IN_A_TURN];
    trd_job *owners[MOST_INPUTS_IN_A_TURN];
} batch;

// The choices of an input differ in their seeds, and get the same ones whatever other inputs come.
static trd_status submit_choices(trd_job *job, trd_error *error)
{
    trd_generate_desc desc = job->generate;
    for (size_t i = 0; i < job->choice_count; i++) {
        if (job->generate.seed != TRD_ANY_SEED)
            desc.seed = (job->generate.seed + i % job->per_input) & INT64_MAX;
        desc.user = &job->choices[i];
        TRD_TRY(trd_generator_submit(job->model->generator, &desc,
                                     &job->inputs.items[i / job->per_input].input,
                                     &job->choices[i].request, error));
    }
    return TRD_OK;
}

void trd_turn_admit(trd_job *job)
{
    trd_embedder *embedder = job->model->embedder;
    trd_status status = embedder ? trd_embed(embedder, &job->embed, NULL, 0, NULL, &job->failure)
                                 : submit_choices(job, &job->failure);
    job->refused = status == TRD_INVALID || status == TRD_UNSUPPORTED;
}

void trd_turn_withdraw(trd_job *job)
{
    for (size_t i = 0; i < job->choice_count; i++)
        if (job->choices[i].request)
            trd_generator_cancel(job->model->generator, job->choices[i].request);
}

static trd_status step(trd_served *model, trd_relay *relay, trd_error *error)
{
    const trd_generator_event *events;
    trd_status status = trd_generator_step(model->generator, &events, error);
    trd_relay_events(relay, events);
    for (const trd_generator_event *event = events; event; event = event->next) {
        trd_choice *choice = event->user;
        if (event->error)
            choice->job->failure = *event->error;
        if (event->finish != TRD_FINISH_NONE) {
            choice->request = 0;
            choice->job->finished++;
        }
    }
    return status;
}

static bool same_options(const trd_embed_desc *a, const trd_embed_desc *b)
{
    return a->dimensions == b->dimensions && a->truncate == b->truncate &&
           a->max_tokens == b->max_tokens;
}

// The jobs that get a part go to the back, so that a large one does not hold up those behind it.
static void gather(trd_served *model, batch *b)
{
    uint64_t most = BATCHES_IN_A_TURN * trd_embedder_get_info(model->embedder)->batch_tokens;
    const trd_embed_desc *options = &model->jobs.first->embed;
    trd_jobs all = model->jobs, served = {0};
    model->jobs = (trd_jobs){0};
    b->count = b->tokens = 0;
    for (trd_job *job; (job = trd_jobs_pop(&all));) {
        size_t i = job->finished;
        for (; same_options(&job->embed, options) && i < job->inputs.count && b->tokens < most &&
               b->count < MOST_INPUTS_IN_A_TURN;
             i++) {
            b->inputs[b->count] = job->inputs.items[i].input;
            b->owners[b->count++] = job;
            b->tokens += job->inputs.items[i].length;
        }
        trd_jobs_push(i > job->finished ? &served : &model->jobs, job);
    }
    for (trd_job *job; (job = trd_jobs_pop(&served));)
        trd_jobs_push(&model->jobs, job);
}

// A faulty input fails only its own job. The inputs after it wait for the next turn.
static void blame(const batch *b, const trd_embed_report *report, const trd_error *error)
{
    if (report->fault == TRD_FAULT_NONE) {
        for (size_t i = report->inputs; i < b->count; i++)
            b->owners[i]->failure = *error;
        return;
    }
    trd_job *job = b->owners[report->inputs];
    job->refused = report->fault != TRD_FAULT_NOT_FINITE;
    trd_error_set(&job->failure, error->status, "input %zu: %s", job->finished, error->message);
}

static trd_status embed(trd_served *model, trd_error *error)
{
    trd_job *first = model->jobs.first;
    size_t width = first->width;
    batch b;
    gather(model, &b);
    float *vectors = malloc((b.count + 1) * width * sizeof *vectors);
    if (!vectors) {
        (void)TRD_NO_MEMORY(&first->failure);
        return TRD_NO_MEMORY(error);
    }
    trd_status status =
        trd_embed(model->embedder, &first->embed, b.inputs, b.count, vectors, error);
    const trd_embed_report *report = trd_embedder_get_report(model->embedder);
    for (size_t i = 0; i < b.count && i < report->inputs; i++) {
        trd_job *job = b.owners[i];
        memcpy(job->vectors + job->finished++ * width, vectors + i * width, width * sizeof(float));
    }
    free(vectors);
    model->figures[TRD_FIGURE_PROMPT_TOKENS] += report->tokens;
    if (status != TRD_OK)
        blame(&b, report, error);
    return status;
}

trd_status trd_turn_take(trd_served *model, trd_relay *relay, trd_error *error)
{
    return model->embedder ? embed(model, error) : step(model, relay, error);
}

void trd_turn_publish(trd_served *model)
{
    if (!model->generator)
        return;
    const trd_generator_report *report = trd_generator_get_report(model->generator);
    model->figures[TRD_FIGURE_PROMPT_TOKENS] = report->prompt_tokens;
    model->figures[TRD_FIGURE_REUSED_TOKENS] = report->reused_tokens;
    model->figures[TRD_FIGURE_GENERATED_TOKENS] = report->generated_tokens;
    model->figures[TRD_FIGURE_PREEMPTIONS] = report->preemptions;
    model->figures[TRD_FIGURE_RUNNING] = report->requests - report->waiting;
    model->figures[TRD_FIGURE_WAITING] = report->waiting;
    model->figures[TRD_FIGURE_HELD_TOKENS] = report->held_tokens;
}
