// A request's draws, its text and its end.
#include "engine/generate/completion.h"

#include "common/fail.h"
#include "common/random.h"

trd_sample_settings trd_completion_draw(const trd_completion *completion, int64_t position)
{
    // The seed is mixed first, or seed s + 1 would draw what seed s does one token later.
    uint64_t key = trd_random_bits(&(trd_random){completion->event.seed});
    trd_sample_settings settings = completion->settings;
    settings.random = (uint32_t)(trd_random_bits(&(trd_random){key + (uint64_t)position}) >> 32);
    return settings;
}

static bool is_end_token(const trd_completion *completion, int32_t token)
{
    for (size_t i = 0; completion->ends && i < completion->ends->end_count; i++)
        if (completion->ends->ends[i] == token)
            return true;
    return false;
}

// Sets `text` to what the event's token adds. False if memory ran out.
static bool decode(trd_completion *completion)
{
    const trd_generator_event *event = &completion->event;
    trd_detokenizer *detokenizer = &completion->detokenizer;
    trd_bytes *decoded = &completion->decoded, *text = &completion->text;
    bool last = event->finish != TRD_FINISH_NONE;
    decoded->count = text->count = 0;
    if (event->finish != TRD_FINISH_END_TOKEN &&
        !trd_detokenizer_feed(detokenizer, event->token, decoded))
        return false;
    if (last && !trd_detokenizer_finish(detokenizer, decoded))
        return false;
    if (decoded->count > 0 &&
        !trd_stops_feed(&completion->stops, trd_span_of(decoded->items, decoded->count), text))
        return false;
    if (last && !completion->stops.matched && !trd_stops_finish(&completion->stops, text))
        return false;
    return TRD_PUSH(*text, '\0');
}

void trd_completion_advance(trd_completion *completion)
{
    const trd_stream *stream = &completion->stream;
    trd_generator_event *event = &completion->event;
    event->token = stream->tokens.items[stream->tokens.count - 1];
    event->reused_tokens = (uint64_t)stream->reused;
    event->generated_tokens++;
    event->text = "";
    if (is_end_token(completion, event->token))
        event->finish = TRD_FINISH_END_TOKEN;
    else if ((int64_t)stream->tokens.count == stream->limit)
        event->finish = completion->at_limit;
    if (!completion->detokenizer.tokenizer)
        return;

    if (!decode(completion)) {
        trd_error error;
        (void)TRD_NO_MEMORY(&error);
        trd_completion_fail(completion, &error);
        return;
    }
    event->text = completion->text.items;
    event->text_length = completion->text.count - 1;
    if (completion->stops.matched)
        event->finish = TRD_FINISH_STOP_STRING;
}

void trd_completion_fail(trd_completion *completion, const trd_error *error)
{
    trd_generator_event *event = &completion->event;
    completion->error = *error;
    event->error = &completion->error;
    event->token = -1;
    event->finish = TRD_FINISH_ERROR;
    event->text = "";
    event->text_length = 0;
}
