// Reads the command line into the descriptors of a generator and its requests.
#include "cli/generate/options.h"

#include <unistd.h>

#include "cli/model.h"
#include "common/json_problem.h"
#include "common/json_text.h"
#include "common/utf8_check.h"

// Gives the template's variables as the text of a JSON object, or NULL if memory ran out.
static char *merge_variables(const trd_call *call, const char *given, bool no_think)
{
    json_error_t problem;
    json_t *variables;
    given = given ? given : "{}";
    if (trd_json_parse(given, strlen(given), JSON_DECODE_ANY, &variables, &problem, NULL) != TRD_OK)
        return NULL;
    if (!json_is_object(variables))
        trd_usage_error(call, "--variables takes a JSON object, as in '{\"name\": true}': %s",
                        variables ? "this is another value" : trd_json_problem(&problem));
    bool whole = !no_think || json_object_set_new(variables, "enable_thinking", json_false()) == 0;
    char *text = whole ? trd_json_print(variables, 0) : NULL;
    json_decref(variables);
    return text;
}

// Or a batch would blame its first line.
static void check_text(const trd_call *call, const char *option, const char *text)
{
    trd_error error;
    if (text && trd_utf8_check(text, strlen(text), &error) != TRD_OK)
        trd_usage_error(call, "%s: %s", option, error.message);
}

static void check_request(const trd_call *call, const trd_generate_desc *request)
{
    if (request->repetition_penalty == 0)
        trd_usage_error(call, "--repetition-penalty must be above 0; 1 is off");
    for (size_t i = 0; i < request->stop_count; i++) {
        if (!request->stops[i][0])
            trd_usage_error(call, "--stop takes a text that is not empty");
        check_text(call, "--stop", request->stops[i]);
    }
}

static void check_usage(const trd_call *call, const trd_generate_options *options,
                        const trd_writer *writer, bool shapes_chat)
{
    if (!options->model || !options->model[0])
        trd_usage_error(call, "no model: give one, as in -m " TRD_EXAMPLE_GENERATOR);
    if (options->input.path || options->input.format)
        trd_texts_require(call, &options->input);
    if (call->word_count > 1)
        trd_usage_error(call, "give one prompt, in quotes, or a file of them with -i");
    if (writer->raw && shapes_chat)
        trd_usage_error(call, "--raw uses no chat template, so it takes no --system, --no-think, "
                              "--variables or --chat-template");
    if (options->converses && (writer->raw || options->output_path))
        trd_usage_error(call, "--raw and -o need a prompt, or a file of them with -i");
    if (options->input.path && options->output_path && trd_names_a_table(options->output_path))
        trd_usage_error(call, "%s: generate writes JSON Lines; use a name in .jsonl",
                        options->output_path);
    check_text(call, "--system", writer->system);
}

void trd_generate_parse(trd_call *call, trd_generate_options *options, trd_writer *writer)
{
    trd_generator_desc *model = &writer->model;
    trd_generate_desc *request = &writer->request;
    trd_generator_desc_init(model, sizeof *model);
    trd_generate_desc_init(request, sizeof *request);
    const char *variables = NULL, *cache_type = NULL;
    int64_t max_tokens = 0, seed = -1, context = 0, cache_tokens = 0, parallel = 0;
    bool no_think = false, show_special = false;
    const trd_option table[] = {
        TRD_MODEL_OPTION(options->model),
        TRD_TEXT_OPTIONS(options->input),
        {"output", 'o', .value = "FILE", .text = &options->output_path, .once = true,
         .help = "write the results to a file"},
        {"raw", .flag = &writer->raw, .help = "continue the prompt, with no chat template"},
        {"system", .value = "TEXT", .text = &writer->system, .help = "the system message"},
        {"no-think", .flag = &no_think, .help = "ask a reasoning model to answer at once"},
        {"variables", .value = "JSON", .text = &variables, .once = true,
         .help = "an object of variables for the chat template"},
        {"chat-template", .value = "FILE", .text = &options->template_path, .once = true,
         .help = "Jinja to use in place of the model's template"},
        {"max-tokens", 'n', .value = "N", .number = &max_tokens, .least = 1,
         .help = "the most tokens to generate for a prompt"},
        {"stop", .value = "TEXT", .texts = &options->stops,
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
    trd_parse(call, table);
    options->converses = !options->input.path && call->word_count == 0 && isatty(STDIN_FILENO);
    check_usage(call, options, writer,
                writer->system || no_think || variables || options->template_path);
    writer->variables = options->variables = merge_variables(call, variables, no_think);

    model->precision = call->precision;
    model->cache_type = cache_type ? trd_type_named(cache_type) : TRD_NONE;
    model->context = (uint64_t)context;
    model->cache_tokens = (uint64_t)cache_tokens;
    model->batch_requests = options->input.path ? (uint64_t)parallel : 1;
    request->max_tokens = (uint64_t)max_tokens;
    request->seed = seed < 0 ? TRD_ANY_SEED : (uint64_t)seed;
    request->stops = options->stops.items;
    request->stop_count = options->stops.count;
    request->skip_special_tokens = !show_special;
    request->continues_prompt = writer->raw;
    check_request(call, request);
}
