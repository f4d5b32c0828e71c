// `treadle embed`: a vector for each text, streamed from the input to the output.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/model.h"
#include "cli/similarity.h"
#include "cli/terminal.h"
#include "cli/texts.h"
#include "cli/vectors.h"
#include "common/clock.h"
#include "common/fail.h"
#include "treadle/embedder.h"

typedef struct job {
    const char *model, *output_path;
    trd_text_options input;
    trd_embed_desc desc;
    trd_type precision;
    bool similarity;

    trd_texts *texts;
    trd_vector_writer writer; // has no output if only the similarities are wanted
    trd_similarity table;
    trd_device *device;
    trd_embedder *embedder;
    trd_progress progress;
} job;

// Runs on the embedder's reading thread.
static trd_status next_text(void *context, trd_input *input, bool *end, trd_error *error)
{
    job *j = context;
    const char *text;
    size_t length;
    TRD_TRY(trd_texts_next(j->texts, &text, &length, error));
    *end = !text;
    if (!text)
        return TRD_OK;
    *input = trd_input_text(text, length);
    return j->similarity ? trd_similarity_add_text(&j->table, text, length, error) : TRD_OK;
}

static trd_status take_vectors(void *context, const float *vectors, size_t count, size_t dimensions,
                               trd_error *error)
{
    job *j = context;
    if (j->similarity)
        TRD_TRY(trd_similarity_add_values(&j->table, vectors, count * dimensions, error));
    if (j->writer.output)
        TRD_TRY(trd_vectors_write(&j->writer, vectors, count, error));
    const trd_embed_report *report = trd_embedder_get_report(j->embedder);
    trd_progress_show(&j->progress, trd_texts_share(j->texts, report->inputs),
                      "%" PRIu64 " texts, %.0f tokens/s", report->inputs,
                      (double)report->tokens / (trd_now() - j->progress.started));
    return TRD_OK;
}

// Adds to the embedder's message which text was at fault, and the option that would help.
static trd_status explain_fault(const job *j, trd_error *error)
{
    const trd_embed_report *report = trd_embedder_get_report(j->embedder);
    const trd_embedder_info *info = trd_embedder_get_info(j->embedder);
    uint64_t limit = j->desc.max_tokens ? j->desc.max_tokens : info->max_tokens;
    if (report->fault == TRD_FAULT_TOO_LONG && limit < info->positions)
        trd_error_set(error, error->status,
                      "%s; use --truncate to cut it, or raise --max-tokens (at most %" PRIu64 ")",
                      error->message, info->positions);
    else if (report->fault == TRD_FAULT_TOO_LONG)
        trd_error_set(error, error->status, "%s; use --truncate to cut it", error->message);
    else if (report->fault == TRD_FAULT_NOT_FINITE && info->precision != TRD_F32)
        trd_error_set(error, error->status, "%s; try --precision f32", error->message);
    return trd_texts_blame(j->texts, report->inputs, error);
}

static trd_status open_embedder(const char *folder, void *context, trd_error *error)
{
    job *j = context;
    trd_embedder_desc desc;
    trd_embedder_desc_init(&desc, sizeof desc);
    desc.path = folder;
    desc.precision = j->precision;
    trd_embedder_close(j->embedder);
    TRD_TRY(trd_embedder_open(j->device, &desc, &j->embedder, error));

    // A copy that left this file behind would give other vectors, with no sign of it. A GGUF file
    // is no folder, and needs none.
    char modules[PATH_MAX + sizeof "/modules.json"];
    snprintf(modules, sizeof modules, "%s/modules.json", folder);
    if (access(modules, F_OK) != 0 && errno != ENOTDIR)
        trd_say("%s has no modules.json, so it gets the default pooling and no normalisation",
                j->model);
    return TRD_OK;
}

static trd_status embed_all(job *j, trd_error *error)
{
    j->progress = trd_progress_start();
    // A bar would be drawn over texts that are being typed, or vectors that are being shown.
    if (isatty(trd_texts_descriptor(j->texts)) ||
        (j->writer.output && trd_output_is_terminal(j->writer.output)))
        j->progress.enabled = false;
    trd_status status = trd_embed_stream(j->embedder, &j->desc, next_text, take_vectors, j, error);
    trd_progress_clear(&j->progress);

    const trd_embed_report *report = trd_embedder_get_report(j->embedder);
    if (status != TRD_OK)
        return report->fault == TRD_FAULT_NONE ? status : explain_fault(j, error);
    if (report->truncated)
        trd_say("%" PRIu64 " of %" PRIu64 " texts were cut to the token limit", report->truncated,
                report->inputs);
    trd_texts_warn(j->texts);
    return TRD_OK;
}

static trd_status embed(const trd_call *call, job *j, trd_error *error)
{
    trd_vector_writer *writer = &j->writer;
    TRD_TRY(trd_texts_open(call, &j->input, &j->texts, error));
    if (j->output_path || !j->similarity)
        TRD_TRY(trd_output_open(j->output_path, trd_texts_descriptor(j->texts), writer->npy,
                                &writer->output, error));
    TRD_TRY(trd_open_device(call, &j->device, error)); // a missing one fails before a download
    TRD_TRY(trd_model_open(j->model, TRD_HUB_EMBEDDER, open_embedder, j, error));
    writer->dimensions =
        j->desc.dimensions ? j->desc.dimensions : trd_embedder_get_info(j->embedder)->dimensions;
    if (writer->output)
        TRD_TRY(trd_vectors_begin(writer, error));
    TRD_TRY(embed_all(j, error));
    if (writer->output)
        TRD_TRY(trd_vectors_end(writer, error));
    trd_similarity_print(&j->table);
    return TRD_OK;
}

static void parse(trd_call *call, job *j)
{
    const char *format = NULL;
    int64_t dimensions = 0, max_tokens = 0;
    trd_embed_desc_init(&j->desc, sizeof j->desc);
    const trd_option options[] = {
        TRD_MODEL_OPTION(j->model),
        TRD_TEXT_OPTIONS(j->input),
        {"output", 'o', .value = "FILE", .text = &j->output_path, .once = true,
         .help = "write the vectors to a file"},
        {"output-format", .value = "jsonl|npy", .text = &format,
         .help = "npy is an f32 matrix with a row for each text\n"
                 "(default: npy for a name in .npy)"},
        {"dimensions", .value = "N", .number = &dimensions, .least = 1,
         .help = "keep the first N numbers of each vector"},
        {"prompt", .value = "NAME", .text = &j->desc.prompt,
         .help = "put one of the model's prompts before each text"},
        {"instruction", .value = "TEXT", .text = &j->desc.instruction,
         .help = "the task that the texts are queries for (Qwen3)"},
        {"max-tokens", .value = "N", .number = &max_tokens, .least = 1,
         .help = "the limit on a text's tokens (default: the model's)"},
        {"truncate", .flag = &j->desc.truncate, .help = "cut a text past the limit, and go on"},
        {"similarity", .flag = &j->similarity,
         .help = "print a table of cosines in place of the vectors"},
        {0},
    };
    trd_parse(call, options);
    trd_model_require(call, j->model);
    trd_texts_require(call, &j->input);
    if (j->desc.prompt && j->desc.instruction)
        trd_usage_error(call, "give --prompt or --instruction, not both");
    if (format && j->similarity && !j->output_path)
        trd_usage_error(call, "with --similarity, --output-format needs -o");
    if (!format && j->output_path && trd_names_a_table(j->output_path))
        trd_usage_error(call,
                        "%s: embed writes .jsonl or .npy; use such a name, or --output-format",
                        j->output_path);
    j->precision = call->precision;
    j->desc.dimensions = (uint64_t)dimensions;
    j->desc.max_tokens = (uint64_t)max_tokens;
    j->writer.npy = format ? strcmp(format, "npy") == 0
                           : j->output_path && trd_has_extension(j->output_path, ".npy");
}

static int run(trd_call *call)
{
    job j = {0};
    parse(call, &j);
    trd_error error;
    trd_status status = embed(call, &j, &error);
    trd_embedder_close(j.embedder);
    trd_device_close(j.device);
    trd_similarity_free(&j.table);
    trd_output_close(j.writer.output);
    trd_texts_close(j.texts);
    return trd_exit_status(status, &error);
}

const trd_command trd_embed_command = {
    .name = "embed",
    .usage = "-m MODEL (TEXT... | -i FILE) [OPTION...]",
    .summary = "Turn texts into vectors",
    .details = "Each text gives one line, in input order: {\"index\": 0, \"embedding\": [...]}\n\n"
               "Examples:\n"
               "  treadle embed -m intfloat/e5-small-v2 --similarity \"A cat\" \"A kitten\"\n"
               "  treadle embed -m intfloat/e5-small-v2 -i texts.txt -o vectors.npy --truncate",
    .run = run,
};
