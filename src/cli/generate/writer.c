// Opens the model, turns prompts into requests, and streams a reply.
#include "cli/generate/writer.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "common/clock.h"
#include "common/fail.h"

static trd_status open_chat(trd_writer *writer, const char *path, trd_error *error)
{
    trd_chat_desc desc;
    trd_chat_desc_init(&desc, sizeof desc);
    desc.template_text = writer->template_text;
    trd_chat_close(writer->chat);
    trd_status status = trd_chat_open(path, &desc, &writer->chat, error);
    if (status == TRD_UNSUPPORTED && !writer->template_text)
        trd_error_set(error, status, "%s (see --raw and --chat-template)", error->message);
    return status;
}

static bool has_config(const char *folder)
{
    char path[PATH_MAX + sizeof "/config.json"];
    snprintf(path, sizeof path, "%s/config.json", folder);
    return access(path, F_OK) == 0;
}

trd_status trd_writer_open(const char *path, void *context, trd_error *error)
{
    trd_writer *writer = context;
    writer->model.path = path;
    trd_generator_close(writer->generator);
    trd_status status =
        trd_generator_open(writer->device, &writer->model, &writer->generator, error);
    if (status == TRD_OUT_OF_MEMORY)
        trd_error_set(error, status, "%s; try a quantized model, a smaller %s or --kv-cache fp8",
                      error->message, writer->model.cache_tokens ? "--cache-tokens" : "--context");
    if (writer->raw || !(status == TRD_OK || (status == TRD_IO && has_config(path))))
        return status;
    // Even while the weights are missing, since a refusal then spares their download.
    trd_error chat_error;
    trd_status chat_status = open_chat(writer, path, &chat_error);
    if (chat_status == TRD_OK || (status == TRD_IO && chat_status == TRD_IO))
        return status;
    *error = chat_error;
    return chat_status;
}

// The option that keeps the context below the model's limit.
static const char *limiting_option(const trd_writer *writer)
{
    return writer->model.cache_tokens && !writer->model.context ? "--cache-tokens" : "--context";
}

// Frees the tokens.
static trd_status submit_tokens(trd_writer *writer, trd_tokens *tokens, uint64_t *request,
                                trd_error *error)
{
    const trd_generator_info *info = trd_generator_get_info(writer->generator);
    trd_input prompt = trd_input_ids(tokens->ids, tokens->count);
    trd_status status =
        trd_generator_submit(writer->generator, &writer->request, &prompt, request, error);
    if (status != TRD_OK && tokens->count >= info->context && tokens->count < info->positions)
        trd_error_set(error, status, "%s; raise %s (the model's limit is %" PRIu64 ")",
                      error->message, limiting_option(writer), info->positions);
    trd_tokens_free(tokens);
    return status;
}

trd_status trd_writer_submit_chat(trd_writer *writer, const trd_message *messages, size_t count,
                                  uint64_t *request, trd_error *error)
{
    trd_conversation_desc conversation;
    trd_conversation_desc_init(&conversation, sizeof conversation);
    conversation.messages = messages;
    conversation.message_count = count;
    conversation.variables = writer->variables;
    trd_tokens tokens;
    TRD_TRY(trd_chat_tokenize(writer->chat, trd_generator_get_info(writer->generator)->tokenizer,
                              &conversation, &tokens, error));
    return submit_tokens(writer, &tokens, request, error);
}

trd_status trd_writer_submit(trd_writer *writer, const char *prompt, size_t length,
                             uint64_t *request, trd_error *error)
{
    if (writer->raw) {
        trd_tokens tokens;
        TRD_TRY(trd_tokenize(trd_generator_get_info(writer->generator)->tokenizer, prompt, length,
                             NULL, &tokens, error));
        return submit_tokens(writer, &tokens, request, error);
    }
    if (memchr(prompt, 0, length))
        return TRD_FAIL(error, TRD_INVALID,
                        "the prompt has a NUL character, which a message cannot hold; remove it, "
                        "or use --raw");
    trd_bytes content = {0};
    if (!trd_bytes_append(&content, trd_span_of(prompt, length)) || !TRD_PUSH(content, '\0')) {
        free(content.items);
        return TRD_NO_MEMORY(error);
    }
    const trd_message messages[] = {{"system", writer->system}, {"user", content.items}};
    size_t first = writer->system ? 0 : 1;
    trd_status status = trd_writer_submit_chat(writer, messages + first, 2 - first, request, error);
    free(content.items);
    return status;
}

trd_status trd_writer_check(const trd_writer *writer, const trd_generator_event *event,
                            trd_error *error)
{
    if (!event->error)
        return TRD_OK;
    const trd_generator_info *info = trd_generator_get_info(writer->generator);
    bool is_widest = info->precision == TRD_F32 && info->cache_type == TRD_F32;
    bool may_overflow = event->error->status == TRD_UNSUPPORTED && !is_widest;
    return TRD_FAIL(error, event->error->status, "%s%s", event->error->message,
                    may_overflow ? "; try --precision f32 --kv-cache f32" : "");
}

// A terminal gets no control character but line ends and tabs.
static trd_status show(trd_output *output, const trd_generator_event *event, trd_error *error)
{
    if (!trd_output_is_terminal(output))
        return trd_output_write(output, event->text, event->text_length, error);
    char *text = malloc(event->text_length + 1);
    if (!text)
        return TRD_NO_MEMORY(error);
    memcpy(text, event->text, event->text_length);
    trd_make_printable(text, event->text_length);
    for (size_t i = 0; i < event->text_length; i++)
        if (event->text[i] == '\n' || event->text[i] == '\t')
            text[i] = event->text[i];
    trd_status status = trd_output_write(output, text, event->text_length, error);
    free(text);
    return status;
}

static trd_status take_event(trd_writer *writer, const trd_generator_event *event, trd_bytes *text,
                             trd_error *error)
{
    TRD_TRY(trd_writer_check(writer, event, error));
    if (text && !trd_bytes_append(text, trd_span_of(event->text, event->text_length)))
        return TRD_NO_MEMORY(error);
    TRD_TRY(show(writer->output, event, error));
    return trd_output_flush(writer->output, error);
}

static trd_status run_steps(trd_writer *writer, const volatile sig_atomic_t *interrupted,
                            trd_bytes *text, trd_finish *finish, trd_error *error)
{
    bool decoding = false;
    for (double last = trd_now(); *finish == TRD_FINISH_NONE && !(interrupted && *interrupted);) {
        const trd_generator_event *event;
        TRD_TRY(trd_generator_step(writer->generator, &event, error));
        double now = trd_now();
        *(decoding ? &writer->decode_seconds : &writer->prompt_seconds) += now - last;
        last = now;
        if (!event)
            continue;
        writer->decoded_tokens += decoding;
        decoding = true;
        *finish = event->finish;
        TRD_TRY(take_event(writer, event, text, error));
    }
    return TRD_OK;
}

static void say_cut(const trd_writer *writer)
{
    const trd_generator_info *info = trd_generator_get_info(writer->generator);
    bool can_grow = info->context < info->positions;
    trd_say("the text was cut, as it filled the context of %" PRIu64 " tokens%s%s", info->context,
            can_grow ? "; raise " : "", can_grow ? limiting_option(writer) : "");
}

trd_status trd_writer_stream(trd_writer *writer, uint64_t request,
                             const volatile sig_atomic_t *interrupted, trd_bytes *text,
                             trd_error *error)
{
    trd_finish finish = TRD_FINISH_NONE;
    trd_status status = run_steps(writer, interrupted, text, &finish, error);
    trd_generator_cancel(writer->generator, request);
    if (trd_output_is_terminal(writer->output) &&
        trd_output_write(writer->output, "\n", 1, NULL) == TRD_OK)
        trd_output_flush(writer->output, NULL);
    if (finish == TRD_FINISH_CONTEXT)
        say_cut(writer);
    return status;
}

void trd_writer_say_speed(const trd_writer *writer)
{
    const trd_generator_report *report = trd_generator_get_report(writer->generator);
    if (report->generated_tokens == 0)
        return;
    char decoding[48] = "";
    if (writer->decoded_tokens > 0)
        snprintf(decoding, sizeof decoding, " at %.1f tokens/s",
                 (double)writer->decoded_tokens / writer->decode_seconds);
    trd_say("%" PRIu64 " prompt tokens (%" PRIu64 " reused) in %.2f s, %" PRIu64 " generated%s",
            report->prompt_tokens, report->reused_tokens, writer->prompt_seconds,
            report->generated_tokens, decoding);
}
