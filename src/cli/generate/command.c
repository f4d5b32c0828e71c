// `treadle generate`: its options, and the choice among one prompt, a conversation and a batch.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/generate/writer.h"
#include "cli/model.h"
#include "common/fail.h"
#include "common/utf8_check.h"

enum { LARGEST_TEXT_MIB = 64 };

typedef struct job {
    const char *model, *output_path, *template_path;
    trd_text_options input;
    trd_text_list stops;
    bool converses;

    char *variables;
    trd_bytes prompt, template_text;
    trd_texts *texts;
    trd_writer writer;
} job;

// Reads all of a file, less a byte-order mark, and puts a NUL after it.
static trd_status read_all(FILE *file, const char *name, trd_bytes *text, trd_error *error)
{
    char block[1 << 16];
    for (size_t size; file && (size = fread(block, 1, sizeof block, file)) > 0;) {
        size_t mark =
            text->count == 0 && size >= 3 && memcmp(block, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        if (text->count + size > (size_t)LARGEST_TEXT_MIB << 20)
            return TRD_FAIL(error, TRD_BAD_FILE, "%s has more than %d MiB", name, LARGEST_TEXT_MIB);
        if (!trd_bytes_append(text, trd_span_of(block + mark, size - mark)))
            return TRD_NO_MEMORY(error);
    }
    if (!file || ferror(file))
        return TRD_FAIL(error, TRD_IO, "cannot read %s: %s", name, strerror(errno));
    if (!TRD_PUSH(*text, '\0'))
        return TRD_NO_MEMORY(error);
    text->count--;
    return trd_within(name, trd_utf8_check(text->items, text->count, error), error);
}

static trd_status read_template(job *j, trd_error *error)
{
    FILE *file = fopen(j->template_path, "rb");
    trd_status status = read_all(file, j->template_path, &j->template_text, error);
    if (file)
        fclose(file);
    j->writer.template_text = j->template_text.items;
    return status;
}

static trd_status read_prompt(const trd_call *call, job *j, trd_error *error)
{
    if (call->word_count > 0) {
        if (!trd_bytes_append(&j->prompt, trd_span_of_string(call->words[0])))
            return TRD_NO_MEMORY(error);
        return trd_within("the prompt", trd_utf8_check(j->prompt.items, j->prompt.count, error),
                          error);
    }
    TRD_TRY(read_all(stdin, "standard input", &j->prompt, error));
    if (j->prompt.count == 0)
        trd_usage_error(call, "no prompt: give one as an argument or on standard input, or a file "
                              "of them with -i");
    return TRD_OK;
}

static trd_status answer(job *j, trd_error *error)
{
    static const volatile sig_atomic_t never = false;
    uint64_t request;
    TRD_TRY(trd_writer_submit(&j->writer, j->prompt.items, j->prompt.count, &request, error));
    TRD_TRY(trd_writer_stream(&j->writer, request, &never, NULL, error));
    trd_writer_say_speed(&j->writer);
    return TRD_OK;
}

static void warn_if_greedy(const trd_writer *writer)
{
    const trd_generate_desc *asked = &writer->request;
    if (asked->temperature < 0 && trd_generator_get_info(writer->generator)->temperature == 0 &&
        (asked->top_k > 1 || asked->top_p >= 0 || asked->min_p >= 0 || asked->seed != TRD_ANY_SEED))
        trd_say("this model is greedy by default; give a --temperature to sample");
}

static trd_status generate(const trd_call *call, job *j, trd_error *error)
{
    trd_writer *writer = &j->writer;
    if (j->template_path)
        TRD_TRY(read_template(j, error));
    if (j->input.path)
        TRD_TRY(trd_texts_open(call, &j->input, &j->texts, error));
    else if (!j->converses)
        TRD_TRY(read_prompt(call, j, error));
    int input = j->texts ? trd_texts_descriptor(j->texts) : -1;
    TRD_TRY(trd_output_open(j->output_path, input, false, &writer->output, error));
    TRD_TRY(trd_open_device(call, &writer->device, error)); // a missing one fails before a download
    TRD_TRY(trd_model_open(j->model, TRD_HUB_GENERATOR, trd_writer_open, writer, error));
    warn_if_greedy(writer);
    TRD_TRY(j->texts       ? trd_generate_batch(writer, j->texts, error)
            : j->converses ? trd_converse(writer, error)
                           : answer(j, error));
    return trd_output_commit(writer->output, error);
}

// Gives the template's variables as the text of a JSON object.
static char *merge_variables(const trd_call *call, const char *given, bool no_think)
{
    json_error_t problem;
    json_t *variables = json_loads(given ? given : "{}", JSON_DECODE_ANY, &problem);
    if (!json_is_object(variables))
        trd_usage_error(call, "--variables takes a JSON object, as in '{\"name\": true}': %s",
                        variables ? "this is another value" : problem.text);
    if (no_think)
        json_object_set_new(variables, "enable_thinking", json_false());
    char *text = json_dumps(variables, 0);
    json_decref(variables);
    return text;
}

static void check_usage(const trd_call *call, const job *j, bool shapes_chat)
{
    trd_model_require(call, j->model);
    if (j->input.path || j->input.format)
        trd_texts_require(call, &j->input);
    if (call->word_count > 1)
        trd_usage_error(call, "give one prompt, in quotes, or a file of them with -i");
    if (j->writer.raw && shapes_chat)
        trd_usage_error(call, "--raw uses no chat template, so it takes no --system, --no-think, "
                              "--variables or --chat-template");
    if (j->converses && (j->writer.raw || j->output_path))
        trd_usage_error(call, "--raw and -o need a prompt, or a file of them with -i");
    if (j->input.path && j->output_path && trd_names_a_table(j->output_path))
        trd_usage_error(call, "%s: generate writes JSON Lines; use a name in .jsonl",
                        j->output_path);
    if (j->writer.request.repetition_penalty == 0)
        trd_usage_error(call, "--repetition-penalty must be above 0; 1 is off");
    for (size_t i = 0; i < j->stops.count; i++)
        if (!j->stops.items[i][0])
            trd_usage_error(call, "--stop takes a text that is not empty");
}

static void parse(trd_call *call, job *j)
{
    trd_generator_desc *model = &j->writer.model;
    trd_generate_desc *request = &j->writer.request;
    trd_generator_desc_init(model, sizeof *model);
    trd_generate_desc_init(request, sizeof *request);
    const char *variables = NULL, *cache_type = NULL;
    int64_t max_tokens = 0, seed = -1, context = 0, cache_tokens = 0, parallel = 0;
    bool no_think = false, show_special = false;
    const trd_option options[] = {
        TRD_MODEL_OPTION(j->model),
        TRD_TEXT_OPTIONS(j->input),
        {"output", 'o', .value = "FILE", .text = &j->output_path, .once = true,
         .help = "write the results to a file"},
        {"raw", .flag = &j->writer.raw, .help = "continue the prompt, with no chat template"},
        {"system", .value = "TEXT", .text = &j->writer.system, .help = "the system message"},
        {"no-think", .flag = &no_think, .help = "ask a reasoning model to answer at once"},
        {"variables", .value = "JSON", .text = &variables, .once = true,
         .help = "an object of variables for the chat template"},
        {"chat-template", .value = "FILE", .text = &j->template_path, .once = true,
         .help = "Jinja to use in place of the model's template"},
        {"max-tokens", 'n', .value = "N", .number = &max_tokens, .least = 1,
         .help = "the most tokens to generate for a prompt"},
        {"stop", .value = "TEXT", .texts = &j->stops,
         .help = "end before this text; may be given several times"},
        {"ignore-end", .flag = &request->ignore_end_tokens,
         .help = "go on past the model's end tokens"},
        {"show-special", .flag = &show_special, .help = "keep control tokens in the text"},
        {"temperature", .value = "T", .real = &request->temperature, .help = "0 is greedy"},
        {"top-k", .value = "K", .number = &request->top_k,
         .help = "draw from the K likeliest tokens; 0 is off"},
        {"top-p", .value = "P", .real = &request->top_p, .most = 1,
         .help = "from the likeliest that sum to P; 1 is off"},
        {"min-p", .value = "P", .real = &request->min_p, .most = 1,
         .help = "from those at least P times as likely as the\nfirst; 0 is off"},
        {"repetition-penalty", .value = "R", .real = &request->repetition_penalty,
         .help = "make tokens seen so far less likely; 1 is off"},
        {"seed", .value = "N", .number = &seed, .help = "make the draws repeatable"},
        {"context", .value = "N", .number = &context, .least = 2,
         .help = "the most tokens in a prompt and its reply\n"
                 "(default: the model's, as far as memory suits)"},
        {"kv-cache", .value = "f32|f16|bf16|fp8", .text = &cache_type,
         .help = "the type of the KV cache (default: --precision)"},
        {"cache-tokens", .value = "N", .number = &cache_tokens, .least = 2,
         .help = "the size of the KV cache, which prompts share"},
        {"parallel", .value = "N", .number = &parallel, .least = 1,
         .help = "with -i, the most prompts to run at once"},
        {0},
    };
    trd_parse(call, options);
    j->converses = !j->input.path && call->word_count == 0 && isatty(STDIN_FILENO);
    check_usage(call, j, j->writer.system || no_think || variables || j->template_path);
    j->writer.variables = j->variables = merge_variables(call, variables, no_think);

    model->precision = call->precision;
    model->cache_type = cache_type ? trd_type_named(cache_type) : TRD_NONE;
    model->context = (uint64_t)context;
    model->cache_tokens = (uint64_t)cache_tokens;
    model->batch_requests = j->input.path ? (uint64_t)parallel : 1;
    request->max_tokens = (uint64_t)max_tokens;
    request->seed = seed < 0 ? TRD_ANY_SEED : (uint64_t)seed;
    request->stops = j->stops.items;
    request->stop_count = j->stops.count;
    request->skip_special_tokens = !show_special;
    request->continues_prompt = j->writer.raw;
}

static int run(trd_call *call)
{
    job j = {0};
    parse(call, &j);
    trd_error error;
    trd_status status = j.variables ? generate(call, &j, &error) : TRD_NO_MEMORY(&error);
    trd_generator_close(j.writer.generator);
    trd_chat_close(j.writer.chat);
    trd_device_close(j.writer.device);
    trd_output_close(j.writer.output);
    trd_texts_close(j.texts);
    free(j.stops.items);
    free(j.variables);
    free(j.prompt.items);
    free(j.template_text.items);
    return trd_exit_status(status, &error);
}

const trd_command trd_generate_command = {
    .name = "generate",
    .usage = "-m MODEL [PROMPT | -i FILE] [OPTION...]",
    .summary = "Generate text, or hold a conversation",
    .details =
        "One prompt, as an argument or on standard input, gives only its text. With none on\n"
        "a terminal, this holds a conversation. With -i, each prompt gives one line, in\n"
        "input order: {\"index\": 0, \"text\": \"...\", \"finish\": \"end_token\", ...}\n"
        "Sampling settings that are not given are the model's own.\n\n"
        "Examples:\n"
        "  treadle generate -m Qwen/Qwen3-0.6B --no-think \"What is a treadle?\"\n"
        "  treadle generate -m Qwen/Qwen3-0.6B -i prompts.txt -o replies.jsonl -n 200",
    .run = run,
};
