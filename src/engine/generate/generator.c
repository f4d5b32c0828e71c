// Submit, step and cancel.
#include "engine/generate/generator.h"

#include "common/fail.h"

// The events of a step, as they are linked.
typedef struct event_list {
    const trd_generator_event **end;
} event_list;

static void update_report(trd_generator *generator)
{
    const trd_scheduler *scheduler = &generator->scheduler;
    trd_generator_report *report = &generator->report;
    report->requests = scheduler->streams.count;
    report->waiting = scheduler->streams.count - scheduler->running;
    report->held_tokens = (uint64_t)(scheduler->pool.count - scheduler->pool.spare) * TRD_PAGE_SIZE;
    report->preemptions = scheduler->preemptions;
}

const trd_generator_report *trd_generator_get_report(const trd_generator *generator)
{
    return &generator->report;
}

trd_status trd_generator_submit(trd_generator *generator, const trd_generate_desc *desc,
                                const trd_input *prompt, uint64_t *request, trd_error *error)
{
    if (request)
        *request = 0;
    TRD_REQUIRE(generator, error);
    TRD_REQUIRE(prompt, error);
    uint64_t any_seed = trd_random_bits(&generator->seeds) >> 32; // short, to be typed again
    trd_completion *completion;
    TRD_TRY(trd_completion_create(&generator->info, &generator->generation, desc, prompt, any_seed,
                                  &completion, error));
    trd_status status = trd_scheduler_add(&generator->scheduler, &completion->stream, error);
    if (status != TRD_OK) {
        trd_completion_destroy(completion);
        return status;
    }
    completion->event.request = completion->stream.number;
    if (request)
        *request = completion->event.request;
    update_report(generator);
    return TRD_OK;
}

static void end(trd_generator *generator, trd_completion *completion)
{
    trd_scheduler_remove(&generator->scheduler, &completion->stream);
    trd_stream_release(&completion->stream);
    completion->next_ended = generator->ended;
    generator->ended = completion;
}

static void destroy_ended(trd_generator *generator)
{
    while (generator->ended) {
        trd_completion *completion = generator->ended;
        generator->ended = completion->next_ended;
        trd_completion_destroy(completion);
    }
}

void trd_generator_drop_requests(trd_generator *generator)
{
    for (size_t i = 0; i < generator->scheduler.streams.count; i++)
        trd_completion_destroy(trd_completion_of(generator->scheduler.streams.items[i]));
    destroy_ended(generator);
}

bool trd_generator_cancel(trd_generator *generator, uint64_t request)
{
    trd_stream *stream = generator ? trd_scheduler_find(&generator->scheduler, request) : NULL;
    if (!stream)
        return false;
    trd_completion *completion = trd_completion_of(stream);
    end(generator, completion);
    if (completion->event.generated_tokens == 0) { // so no event of it is being read
        generator->ended = completion->next_ended;
        trd_completion_destroy(completion);
    }
    update_report(generator);
    return true;
}

static void announce(trd_generator *generator, trd_completion *completion, event_list *events)
{
    completion->event.next = NULL;
    *events->end = &completion->event;
    events->end = &completion->event.next;
    if (completion->event.finish != TRD_FINISH_NONE)
        end(generator, completion);
}

static void take_token(trd_generator *generator, trd_completion *completion, int32_t token)
{
    if (token < 0) {
        trd_error error;
        trd_error_set(&error, TRD_UNSUPPORTED,
                      "the model's logits are not finite at position %zu, with %s activations and "
                      "a cache of %s",
                      completion->stream.tokens.count, trd_type_name(generator->info.precision),
                      trd_type_name(generator->info.cache_type));
        trd_completion_fail(completion, &error);
        return;
    }
    trd_scheduler_append(&generator->scheduler, &completion->stream, token);
    trd_completion_advance(completion);
    generator->report.generated_tokens++;
    if (completion->event.generated_tokens == 1) {
        generator->report.prompt_tokens += completion->event.prompt_tokens;
        generator->report.reused_tokens += completion->event.reused_tokens;
    }
}

static trd_status run_step(trd_generator *generator, event_list *events, trd_error *error)
{
    trd_scheduler *scheduler = &generator->scheduler;
    if (scheduler->in_flight == 0)
        TRD_TRY(trd_runner_start(generator->runner, trd_scheduler_plan(scheduler), error));
    const trd_step *ahead = generator->chains_steps ? trd_scheduler_plan_ahead(scheduler) : NULL;
    if (ahead)
        TRD_TRY(trd_runner_start(generator->runner, ahead, error));

    const int32_t *tokens;
    TRD_TRY(trd_runner_finish(generator->runner, &tokens, error));
    const trd_step *step = &scheduler->steps[0];
    for (int64_t i = 0; i < step->count; i++) {
        if (!step->turns[i].stream || !step->turns[i].samples)
            continue;
        trd_completion *completion = trd_completion_of(step->turns[i].stream);
        take_token(generator, completion, tokens[i]);
        announce(generator, completion, events);
    }
    trd_scheduler_retire(scheduler);
    return TRD_OK;
}

static void fail_all(trd_generator *generator, event_list *events, const trd_error *failure)
{
    trd_scheduler *scheduler = &generator->scheduler;
    trd_runner_abandon(generator->runner);
    while (scheduler->streams.count > 0) {
        trd_completion *completion = trd_completion_of(scheduler->streams.items[0]);
        trd_completion_fail(completion, failure);
        announce(generator, completion, events);
    }
    trd_scheduler_abandon(scheduler);
}

trd_status trd_generator_step(trd_generator *generator, const trd_generator_event **events,
                              trd_error *error)
{
    TRD_REQUIRE(events, error);
    *events = NULL;
    TRD_REQUIRE(generator, error);
    destroy_ended(generator);
    if (generator->scheduler.streams.count == 0)
        return TRD_OK;

    event_list list = {events};
    trd_error failure;
    trd_status status = run_step(generator, &list, &failure);
    if (status != TRD_OK) {
        fail_all(generator, &list, &failure);
        trd_error_set(error, status, "%s", failure.message);
    }
    update_report(generator);
    return status;
}
