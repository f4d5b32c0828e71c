// `treadle generate`: one prompt, a conversation or a batch.
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/generate/options.h"
#include "cli/lines.h"
#include "cli/model.h"
#include "common/fail.h"
#include "common/utf8_check.h"

enum { LARGEST_TEXT_MIB = 64 };

typedef struct job {
    trd_generate_options options;
    trd_bytes prompt, template_text;
    trd_texts *texts;
    trd_writer writer;
} job;

static trd_status add_line(trd_lines *lines, trd_bytes *text, bool *end, trd_error *error)
{
    const char *line;
    size_t length;
    TRD_TRY(trd_lines_next(lines, &line, &length, error));
    *end = !line || !trd_lines_had_end(lines);
    TRD_TRY(trd_utf8_check(line, length, error));
    if (text->count + length > (size_t)LARGEST_TEXT_MIB << 20)
        return TRD_FAIL(error, TRD_BAD_FILE, "the text has more than %d MiB", LARGEST_TEXT_MIB);
    bool added = (!line || trd_bytes_append(text, trd_span_of(line, length))) &&
                 TRD_PUSH(*text, *end ? '\0' : '\n');
    text->count -= added && *end;
    return added ? TRD_OK : TRD_NO_MEMORY(error);
}

// Reads all of a file as UTF-8 with LF line ends, however it was saved, and puts a NUL after it.
static trd_status read_all(int descriptor, const char *name, trd_bytes *text, trd_error *error)
{
    trd_lines *lines;
    TRD_TRY(trd_lines_create(descriptor, &lines, error));
    trd_status status = TRD_OK;
    size_t line = 0;
    for (bool end = false; status == TRD_OK && !end; line++)
        status = add_line(lines, text, &end, error);
    trd_lines_destroy(lines);
    return status == TRD_OK
               ? TRD_OK
               : TRD_FAIL(error, status, "%s, line %zu: %s", name, line, error->message);
}

static trd_status read_template(job *j, trd_error *error)
{
    const char *path = j->options.template_path;
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        return TRD_FAIL(error, TRD_IO, "cannot read %s: %s", path, strerror(errno));
    trd_status status = read_all(descriptor, path, &j->template_text, error);
    close(descriptor);
    if (status == TRD_OK && j->template_text.count == 0)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: the chat template is empty", path);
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
    TRD_TRY(read_all(STDIN_FILENO, "standard input", &j->prompt, error));
    if (j->prompt.count == 0)
        trd_usage_error(call, "no prompt: give one as an argument or on standard input, or a file "
                              "of them with -i");
    // The last line's end is no part of a message, but a raw text goes on after it.
    j->prompt.count -= !j->writer.raw && j->prompt.items[j->prompt.count - 1] == '\n';
    return TRD_OK;
}

static trd_status answer(job *j, trd_error *error)
{
    uint64_t request;
    TRD_TRY(trd_writer_submit(&j->writer, j->prompt.items, j->prompt.count, &request, error));
    TRD_TRY(trd_writer_stream(&j->writer, request, NULL, NULL, error));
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
    if (j->options.template_path)
        TRD_TRY(read_template(j, error));
    if (j->options.input.path)
        TRD_TRY(trd_texts_open(call, &j->options.input, &j->texts, error));
    else if (!j->options.converses)
        TRD_TRY(read_prompt(call, j, error));
    int input = j->texts ? trd_texts_descriptor(j->texts) : -1;
    TRD_TRY(trd_output_open(j->options.output_path, input, false, &writer->output, error));
    TRD_TRY(trd_open_device(call, &writer->device, error)); // a missing one fails before a download
    TRD_TRY(trd_model_open(j->options.model, TRD_HUB_GENERATOR, trd_writer_open, writer, error));
    warn_if_greedy(writer);
    TRD_TRY(j->texts               ? trd_generate_batch(writer, j->texts, error)
            : j->options.converses ? trd_converse(writer, error)
                                   : answer(j, error));
    return trd_output_commit(writer->output, error);
}

static int run(trd_call *call)
{
    job j = {0};
    trd_generate_parse(call, &j.options, &j.writer);
    trd_error error;
    trd_status status = j.options.variables ? generate(call, &j, &error) : TRD_NO_MEMORY(&error);
    trd_generator_close(j.writer.generator);
    trd_chat_close(j.writer.chat);
    trd_device_close(j.writer.device);
    trd_output_close(j.writer.output);
    trd_texts_close(j.texts);
    free(j.options.stops.items);
    free(j.options.variables);
    free(j.prompt.items);
    free(j.template_text.items);
    return trd_exit_status(status, &error);
}

const trd_command trd_generate_command = {
    .name = "generate",
    .usage = "-m MODEL [PROMPT | -i FILE] [OPTION...]",
    .summary = "Generate text, or hold a conversation",
    .details = "One prompt, as an argument or on standard input, gives only its text. With none\n"
               "on a terminal, this holds a conversation. With -i, each prompt gives one line,\n"
               "in input order: {\"index\": 0, \"text\": \"...\", \"finish\": \"end_token\", ...}\n"
               "Sampling settings that are not given are the model's own.\n\n"
               "Examples:\n"
               "  treadle generate -m " TRD_EXAMPLE_GENERATOR " \"What is a loom?\"\n"
               "  treadle generate -m model.gguf -i prompts.txt -o replies.jsonl",
    .run = run,
};
