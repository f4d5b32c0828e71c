// Reading the requests of /v1/chat/completions and /v1/completions.
#include <inttypes.h>

#include "server/prompts.h"
#include "server/routes.h"

enum {
    COMPLETION_TOKENS = 16, // OpenAI's default, for /v1/completions alone
    // The worker follows every stop string through every token.
    MOST_STOPS = 64,
    LONGEST_STOP = 1024,
};

// clang-format off
#define SHARED_NEUTRALS                                                                            \
    {"frequency_penalty", "0"}, {"presence_penalty", "0"}, {"logit_bias", "{}"},                   \
    {"logprobs", "false"}, {"user", NULL}

static const trd_neutral chat_neutrals[] = {
    SHARED_NEUTRALS, {"top_logprobs", "0"}, {"store", "false"},
    {"tools", "[]"}, {"tool_choice", "\"auto\""}, {"tool_choice", "\"none\""},
    {"functions", "[]"}, {"function_call", "\"auto\""}, {"function_call", "\"none\""},
    {"response_format", "{\"type\":\"text\"}"}, {"modalities", "[\"text\"]"},
    {"parallel_tool_calls", NULL}, {"metadata", NULL}, {"safety_identifier", NULL},
    {"service_tier", NULL}, {"prompt_cache_key", NULL}, {"prompt_cache_retention", NULL},
    {0},
};

static const trd_neutral completion_neutrals[] = {
    SHARED_NEUTRALS, {"best_of", "1"}, {"echo", "false"}, {"suffix", "\"\""}, {0},
};
// clang-format on

static void read_sampling(trd_form *form, trd_job *job)
{
    trd_generate_desc *desc = &job->generate;
    job->per_input = (size_t)trd_form_whole(form, "n", 1, form->x->server->limits.inputs, 1);
    desc->temperature = trd_form_real(form, "temperature", 0, 100, desc->temperature);
    desc->top_p = trd_form_real(form, "top_p", 0, 1, desc->top_p);
    desc->min_p = trd_form_real(form, "min_p", 0, 1, desc->min_p);
    desc->repetition_penalty =
        trd_form_real(form, "repetition_penalty", 0.01, 100, desc->repetition_penalty);
    int64_t top_k = trd_form_whole(form, "top_k", -1, INT32_MAX, INT64_MIN);
    if (top_k != INT64_MIN)
        desc->top_k = top_k < 0 ? 0 : top_k; // other servers take -1 for "off"
    if (json_is_number(json_object_get(form->unread, "seed")))
        desc->seed = 0;
    desc->seed |= (uint64_t)trd_form_whole(form, "seed", INT64_MIN, INT64_MAX, 0) & INT64_MAX;

    // A model that is greedy by default would ignore these, so they bring OpenAI's temperature.
    bool samples = desc->top_p >= 0 || desc->min_p >= 0 || desc->top_k >= 0 || job->per_input > 1;
    if (samples && desc->temperature < 0 &&
        trd_generator_get_info(job->model->generator)->temperature == 0)
        desc->temperature = 1;
}

static void read_stops(trd_form *form, trd_generate_desc *desc)
{
    trd_exchange *x = form->x;
    const json_t *given = trd_form_take(form, "stop");
    size_t count = json_is_array(given) ? json_array_size(given) : given != NULL;
    if (count > MOST_STOPS)
        trd_form_refuse(form, "stop", "has %zu strings, and the limit is %d", count, MOST_STOPS);
    for (size_t i = 0; i < count && !trd_refused(x); i++) {
        const json_t *stop = json_is_array(given) ? json_array_get(given, i) : given;
        size_t length = json_string_length(stop);
        if (length == 0 || length > LONGEST_STOP || strlen(json_string_value(stop)) != length)
            trd_form_refuse(form, "stop", "takes strings of 1 to %d bytes, with no NUL",
                            LONGEST_STOP);
        trd_allocated(x, TRD_PUSH(x->stops, json_string_value(stop)));
    }
    desc->stops = x->stops.items;
    desc->stop_count = x->stops.count;
}

static void read_ending(trd_form *form, trd_generate_desc *desc)
{
    int64_t older = trd_form_whole(form, "max_tokens", 1, INT64_MAX, 0);
    int64_t newer = trd_form_whole(form, "max_completion_tokens", 1, INT64_MAX, older);
    if (older && older != newer)
        trd_form_refuse(form, "max_tokens", "and max_completion_tokens differ; give only one");
    desc->max_tokens = newer || form->x->chats ? (uint64_t)newer : COMPLETION_TOKENS;
    desc->ignore_end_tokens = trd_form_flag(form, "ignore_eos", false);
    read_stops(form, desc);
}

static void read_streaming(trd_form *form, trd_job *job)
{
    static const trd_neutral neutrals[] = {{"include_obfuscation", "false"}, {0}};
    job->streams = trd_form_flag(form, "stream", false);
    trd_form options =
        trd_form_begin(form->x, trd_form_take(form, "stream_options"), "stream_options");
    form->x->streams_usage = trd_form_flag(&options, "include_usage", false);
    trd_form_end(&options, neutrals);
}

// A prompt that is cut keeps its end.
static void fit_prompts(trd_form *form, trd_job *job, const char *name)
{
    uint64_t context = trd_generator_get_info(job->model->generator)->context;
    uint64_t wanted = job->generate.max_tokens;
    int64_t cut = trd_prompts_read_cut(form, context - 1);
    uint64_t most = cut >= 0 ? (uint64_t)cut : context - (wanted && wanted < context ? wanted : 1);
    for (size_t i = 0; i < job->inputs.count && !trd_refused(form->x); i++) {
        trd_job_input *input = &job->inputs.items[i];
        size_t count = input->tokens.count;
        input->length = cut && count > most ? most : count;
        if (count == 0) {
            trd_form_refuse(form, name, "has no tokens");
        } else if (input->length >= context) {
            trd_form_refuse(form, name,
                            "has %zu tokens, and the context holds %" PRIu64
                            ", of which one must be left to generate; shorten it, or set "
                            "truncate_prompt_tokens",
                            count, context);
            trd_refusal_tag(form->x, "context_length_exceeded");
        } else {
            input->input = trd_input_ids(input->tokens.ids + count - input->length, input->length);
        }
    }
}

static void make_choices(trd_form *form, trd_job *job)
{
    const trd_limits *limits = &form->x->server->limits;
    size_t count = job->inputs.count * job->per_input;
    size_t most = (size_t)(limits->inputs < limits->queue ? limits->inputs : limits->queue);
    if (count > most)
        trd_form_refuse(form, job->per_input > 1 ? "n" : "prompt",
                        "asks for %zu choices in all, and the limit is %zu", count, most);
    if (trd_refused(form->x) || count == 0)
        return;
    job->choices = calloc(count, sizeof *job->choices);
    trd_allocated(form->x, job->choices);
    for (; job->choices && job->choice_count < count; job->choice_count++)
        job->choices[job->choice_count].job = job;
}

void trd_answer_completions(trd_exchange *x)
{
    trd_form form = trd_form_of_body(x);
    if (trd_prompts_begin(&form, TRD_TASK_GENERATE)) {
        trd_job *job = x->job;
        job->generate.continues_prompt = !x->chats;
        read_sampling(&form, job);
        read_ending(&form, &job->generate);
        read_streaming(&form, job);
        if (x->chats)
            trd_prompts_read_chat(&form);
        else
            trd_prompts_read(&form, "prompt", NULL);
        fit_prompts(&form, job, x->chats ? "messages" : "prompt");
        make_choices(&form, job);
    }
    if (trd_form_end(&form, x->chats ? chat_neutrals : completion_neutrals))
        trd_answer_choices(x);
}

void trd_answer_chat(trd_exchange *x)
{
    x->chats = true;
    trd_answer_completions(x);
}
