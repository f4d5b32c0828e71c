// Writing generated text in OpenAI's shapes, whole or as server-sent events.
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "server/routes.h"

static const char *finish_name(trd_finish finish)
{
    switch (finish) {
    case TRD_FINISH_NONE: return NULL;
    case TRD_FINISH_MAX_TOKENS:
    case TRD_FINISH_CONTEXT: return "length";
    default: return "stop";
    }
}

// A prompt counts once, however many choices it has.
static json_t *usage_of(const trd_job *job)
{
    json_int_t prompt = (json_int_t)trd_job_tokens(job), generated = 0, reused = 0;
    for (size_t i = 0; i < job->choice_count; i++) {
        const trd_tally *tally = &job->choices[i].taken.tally;
        generated += (json_int_t)tally->generated_tokens;
        reused += i % job->per_input == 0 ? (json_int_t)tally->reused_tokens : 0;
    }
    return json_pack("{sI sI sI s{sI}}", "prompt_tokens", prompt, "completion_tokens", generated,
                     "total_tokens", prompt + generated, "prompt_tokens_details", "cached_tokens",
                     reused);
}

// Takes the text that the choice has gained.
static json_t *take_choice(const trd_exchange *x, size_t index, bool with_finish)
{
    trd_choice *choice = &x->job->choices[index];
    trd_bytes *text = &choice->taken.text;
    json_t *content = json_stringn(text->count ? text->items : "", text->count);
    const char *key = !x->chats ? "text" : x->job->streams ? "delta" : "message";
    if (x->chats)
        content = choice->opened ? json_pack("{so}", "content", content)
                                 : json_pack("{ss so}", "role", "assistant", "content", content);
    text->count = 0;
    choice->opened = true;
    choice->closed = with_finish;
    return json_pack("{sI so sn ss?}", "index", (json_int_t)index, key, content, "logprobs",
                     "finish_reason", with_finish ? finish_name(choice->taken.tally.finish) : NULL);
}

// Takes over `choices` and `usage`. A stream has a usage only if that was asked for.
static void write_answer(trd_exchange *x, json_t *choices, json_t *usage)
{
    const trd_job *job = x->job;
    const char *object = !x->chats      ? "text_completion"
                         : job->streams ? "chat.completion.chunk"
                                        : "chat.completion";
    trd_write(x, job->streams ? "data: " : "");
    trd_write_json(
        x, json_pack(job->streams && !x->streams_usage ? "{ss ss sI ss so}" : "{ss ss sI ss so so}",
                     "id", x->id, "object", object, "created", (json_int_t)x->created, "model",
                     job->model->name, "choices", choices, "usage", usage));
    trd_write(x, job->streams ? "\n\n" : "");
}

static void write_chunk(trd_exchange *x, size_t index, bool with_finish)
{
    write_answer(x, json_pack("[o]", take_choice(x, index, with_finish)), json_null());
}

// As at OpenAI, the chunk with the finish has no text, since some clients stop reading at it.
static void write_news(trd_exchange *x)
{
    const trd_job *job = x->job;
    for (size_t i = 0; i < job->choice_count; i++) {
        const trd_choice *choice = &job->choices[i];
        const trd_tally *tally = &choice->taken.tally;
        if (choice->taken.text.count > 0 || (!choice->opened && tally->generated_tokens > 0))
            write_chunk(x, i, false);
        if (tally->finish != TRD_FINISH_NONE && !choice->closed)
            write_chunk(x, i, true);
    }
    if (job->lent || trd_refused(x))
        return;
    if (x->streams_usage)
        write_answer(x, json_array(), usage_of(job));
    trd_write(x, "data: [DONE]\n\n");
    x->more = NULL;
}

static void stream_more(trd_exchange *x)
{
    if (trd_exchange_wait(x))
        write_news(x);
    if (!trd_refused(x))
        return;
    trd_write_refusal(x, true);
    x->more = NULL;
}

// A stream starts with its first token, so that what fails before that has a status of its own.
void trd_answer_choices(trd_exchange *x)
{
    const trd_job *job = x->job;
    x->created = time(NULL);
    snprintf(x->id, sizeof x->id, "%scmpl-%016" PRIx64, x->chats ? "chat" : "",
             (uint64_t)x->server->next_id++);
    trd_exchange_submit(x);
    if (!trd_exchange_wait(x))
        return;
    if (job->streams) {
        x->more = stream_more;
        write_news(x);
        return;
    }
    json_t *choices = json_array();
    for (size_t i = 0; i < job->choice_count; i++)
        trd_allocated(x, json_array_append_new(choices, take_choice(x, i, true)) == 0);
    write_answer(x, choices, usage_of(job));
}
