// Many prompts at once. Results finish in any order, and wait in a ring for those before them.
#include <inttypes.h>
#include <unistd.h>

#include "cli/generate/writer.h"
#include "cli/terminal.h"
#include "common/clock.h"
#include "common/fail.h"
#include "common/json_text.h"

// The ring's size, in batches: the device stays busy while one reply is this many times as long as
// the others.
enum { RING_BATCHES = 16 };

typedef struct result {
    uint64_t index;
    bool finished;
    trd_bytes text;
    trd_generator_event last; // only its numbers stay valid
} result;

typedef struct batch {
    trd_writer *writer;
    trd_texts *texts;
    result *ring;
    uint64_t size;
    uint64_t first_seed;
    uint64_t submitted, written;
    bool at_end;
    // The first prompt that failed, or UINT64_MAX. Those before it still get their results.
    uint64_t failed;
    trd_error failure;
    trd_progress progress;
} batch;

static const char *finish_name(trd_finish finish)
{
    switch (finish) {
    case TRD_FINISH_END_TOKEN: return "end_token";
    case TRD_FINISH_STOP_STRING: return "stop_string";
    case TRD_FINISH_MAX_TOKENS: return "max_tokens";
    case TRD_FINISH_CONTEXT: return "context";
    default: return "no_prompt";
    }
}

static void note_failure(batch *b, uint64_t index, const trd_error *error)
{
    b->at_end = true;
    if (index < b->failed) {
        b->failed = index;
        b->failure = *error;
    }
}

// With nothing to continue, a blank line still gets a result.
static trd_status submit(trd_writer *writer, const char *text, size_t length, uint64_t *request,
                         trd_error *error)
{
    *request = 0;
    trd_status status = trd_writer_submit(writer, text, length, request, error);
    return status == TRD_INVALID && writer->raw && length == 0 ? TRD_OK : status;
}

// Finds a faulty line in a moment, where generating would take hours to reach it.
static trd_status rehearse(trd_writer *writer, trd_texts *texts, trd_error *error)
{
    for (uint64_t index = 0;; index++) {
        const char *text;
        size_t length;
        TRD_TRY(trd_texts_next(texts, &text, &length, error));
        if (!text)
            return trd_texts_rewind(texts, error);
        uint64_t request;
        if (submit(writer, text, length, &request, error) != TRD_OK)
            return trd_texts_blame(texts, index, error);
        trd_generator_cancel(writer->generator, request);
    }
}

static trd_status submit_next(batch *b, trd_error *error)
{
    const char *text;
    size_t length;
    TRD_TRY(trd_texts_next(b->texts, &text, &length, error));
    b->at_end = !text;
    if (!text)
        return TRD_OK;
    if (b->first_seed != TRD_ANY_SEED)
        b->writer->request.seed = (b->first_seed + b->submitted) & INT64_MAX;
    result *r = b->writer->request.user = &b->ring[b->submitted % b->size];
    r->index = b->submitted;
    uint64_t request;
    if (submit(b->writer, text, length, &request, error) != TRD_OK)
        return trd_texts_blame(b->texts, b->submitted, error);
    r->finished = request == 0;
    b->submitted++;
    return TRD_OK;
}

// Waits for input only with nothing else to do, since whoever writes it may be waiting for a
// result.
static void fill(batch *b)
{
    const trd_generator *generator = b->writer->generator;
    const trd_generator_report *report = trd_generator_get_report(generator);
    while (!b->at_end && b->submitted - b->written < b->size &&
           report->waiting < trd_generator_get_info(generator)->batch_requests &&
           (b->written == b->submitted || trd_texts_ready(b->texts))) {
        trd_error error;
        if (submit_next(b, &error) != TRD_OK)
            note_failure(b, b->submitted, &error);
    }
}

static trd_status take_event(batch *b, const trd_generator_event *event, trd_error *error)
{
    result *r = event->user;
    if (trd_writer_check(b->writer, event, error) != TRD_OK) {
        trd_texts_blame(b->texts, r->index, error);
        note_failure(b, r->index, error);
    }
    r->last = *event;
    r->finished = event->finish != TRD_FINISH_NONE;
    return trd_bytes_append(&r->text, trd_span_of(event->text, event->text_length))
               ? TRD_OK
               : TRD_NO_MEMORY(error);
}

static trd_status write_result(const batch *b, const result *r, trd_error *error)
{
    json_t *record = json_pack(
        "{sI ss% ss sI sI sI}", "index", (json_int_t)b->written, "text",
        r->text.count ? r->text.items : "", r->text.count, "finish", finish_name(r->last.finish),
        "prompt_tokens", (json_int_t)r->last.prompt_tokens, "generated_tokens",
        (json_int_t)r->last.generated_tokens, "seed", (json_int_t)r->last.seed);
    char *line = trd_json_print(record, 0);
    json_decref(record);
    if (!line)
        return TRD_NO_MEMORY(error);
    size_t length = strlen(line);
    // JSON leaves some control characters as they are.
    if (trd_output_is_terminal(b->writer->output))
        trd_make_printable(line, length);
    line[length] = '\n';
    trd_status status = trd_output_write(b->writer->output, line, length + 1, error);
    free(line);
    return status;
}

static trd_status write_finished(batch *b, trd_error *error)
{
    for (; b->written < b->submitted && b->written < b->failed; b->written++) {
        result *r = &b->ring[b->written % b->size];
        if (!r->finished)
            break;
        TRD_TRY(write_result(b, r, error));
        free(r->text.items);
        *r = (result){0};
    }
    return trd_output_flush(b->writer->output, error);
}

static trd_status run(batch *b, trd_error *error)
{
    const trd_generator_report *report = trd_generator_get_report(b->writer->generator);
    for (fill(b); b->written < b->submitted && b->written < b->failed; fill(b)) {
        const trd_generator_event *event;
        TRD_TRY(trd_generator_step(b->writer->generator, &event, error));
        for (; event; event = event->next)
            TRD_TRY(take_event(b, event, error));
        TRD_TRY(write_finished(b, error));
        trd_progress_show(&b->progress, trd_texts_share(b->texts, b->written),
                          "%" PRIu64 " prompts, %.0f tokens/s", b->written,
                          (double)report->generated_tokens / (trd_now() - b->progress.started));
    }
    if (b->failed == UINT64_MAX)
        return TRD_OK;
    *error = b->failure;
    return error->status;
}

static void say_speed(const batch *b)
{
    const trd_generator_report *report = trd_generator_get_report(b->writer->generator);
    double seconds = trd_now() - b->progress.started;
    trd_say("%" PRIu64 " prompts of %" PRIu64 " tokens (%" PRIu64 " reused), %" PRIu64
            " generated in %.2f s at %.1f tokens/s",
            b->written, report->prompt_tokens, report->reused_tokens, report->generated_tokens,
            seconds, (double)report->generated_tokens / seconds);
}

static void salvage(const batch *b)
{
    const char *name = b->written > 0 ? trd_output_salvage(b->writer->output) : NULL;
    if (name)
        trd_say("the results before the failure are kept in %s", name);
}

trd_status trd_generate_batch(trd_writer *writer, trd_texts *texts, trd_error *error)
{
    if (trd_output_is_pending(writer->output) && trd_texts_can_rewind(texts))
        TRD_TRY(rehearse(writer, texts, error));
    batch b = {
        .writer = writer,
        .texts = texts,
        .size = RING_BATCHES * trd_generator_get_info(writer->generator)->batch_requests,
        .first_seed = writer->request.seed,
        .failed = UINT64_MAX,
        .progress = trd_progress_start(),
    };
    if (!(b.ring = calloc(b.size, sizeof *b.ring)))
        return TRD_NO_MEMORY(error);
    // A bar would be drawn over prompts that are being typed, or results that are being shown.
    if (isatty(trd_texts_descriptor(texts)) || trd_output_is_terminal(writer->output))
        b.progress.enabled = false;
    trd_status status = run(&b, error);
    trd_progress_clear(&b.progress);
    for (uint64_t i = 0; i < b.size; i++)
        free(b.ring[i].text.items);
    free(b.ring);
    if (status != TRD_OK) {
        salvage(&b);
        return status;
    }
    trd_texts_warn(texts);
    say_speed(&b);
    return TRD_OK;
}
