// `treadle tokenize`: a JSON array of token ids for each text.
#include "cli/model.h"
#include "cli/token_lines.h"
#include "common/fail.h"

typedef struct job {
    const char *model, *output_path;
    trd_text_options input;
    trd_texts *texts;
    trd_output *output;
    trd_tokenizer *tokenizer;
} job;

static trd_status open_tokenizer(const char *folder, void *tokenizer, trd_error *error)
{
    return trd_tokenizer_open(folder, tokenizer, error);
}

static trd_status tokenize(const trd_call *call, job *j, trd_error *error)
{
    TRD_TRY(trd_texts_open(call, &j->input, &j->texts, error));
    TRD_TRY(
        trd_output_open(j->output_path, trd_texts_descriptor(j->texts), false, &j->output, error));
    TRD_TRY(trd_model_open(j->model, TRD_HUB_TOKENIZER, open_tokenizer, &j->tokenizer, error));
    TRD_TRY(trd_write_token_lines(j->tokenizer, j->texts, call->device.threads, j->output, error));
    trd_texts_warn(j->texts);
    return trd_output_commit(j->output, error);
}

static int run(trd_call *call)
{
    job j = {0};
    const trd_option options[] = {
        TRD_MODEL_OPTION(j.model),
        TRD_TEXT_OPTIONS(j.input),
        {"output", 'o', .value = "FILE", .text = &j.output_path, .once = true,
         .help = "write the lines to a file"},
        {0},
    };
    trd_parse(call, options);
    trd_model_require(call, j.model);
    trd_texts_require(call, &j.input);
    if (j.output_path &&
        (trd_has_extension(j.output_path, ".npy") || trd_names_a_table(j.output_path)))
        trd_usage_error(call, "%s: tokenize writes only JSON Lines; use a name in .jsonl",
                        j.output_path);

    trd_error error;
    trd_status status = tokenize(call, &j, &error);
    trd_tokenizer_close(j.tokenizer);
    trd_output_close(j.output);
    trd_texts_close(j.texts);
    return trd_exit_status(status, &error);
}

const trd_command trd_tokenize_command = {
    .name = "tokenize",
    .usage = "-m MODEL (TEXT... | -i FILE) [OPTION...]",
    .summary = "Print the token ids of texts",
    .details = "Each text gives one line: a JSON array of its ids, with the model's special\n"
               "tokens and with no length limit.",
    .run = run,
};
