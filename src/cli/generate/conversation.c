// A conversation on the terminal. Each turn submits all of it, and the generator finds the earlier
// turns in its cache.
#include <errno.h>
#include <stdio.h>

#include "cli/generate/writer.h"
#include "common/fail.h"
#include "common/utf8_check.h"

typedef TRD_ARRAY(trd_message) history; // it owns the contents

static volatile sig_atomic_t interrupted; // global because a handler takes no context

static void note_interrupt(int number)
{
    (void)number;
    interrupted = true;
}

static void catch_interrupt(int flags)
{
    interrupted = false;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = flags}, NULL);
}

static void forget_after(history *messages, size_t kept)
{
    while (messages->count > kept)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses count of the array as that grows
        free((char *)messages->items[--messages->count].content);
}

static trd_status remember(history *messages, const char *role, const char *text, size_t length,
                           trd_error *error)
{
    char *content = strndup(length ? text : "", length);
    if (content && TRD_PUSH(*messages, (trd_message){role, content}))
        return TRD_OK;
    free(content);
    return TRD_NO_MEMORY(error);
}

// Reads a line, and the next too while one ends with a backslash. Ctrl-C leaves `text` empty.
static trd_status read_message(trd_bytes *text, bool *end, trd_error *error)
{
    catch_interrupt(0);
    text->count = 0;
    fputs("> ", stderr);
    for (int byte; (byte = getchar()) != EOF;) {
        bool goes_on = byte == '\n' && text->count > 0 && text->items[text->count - 1] == '\\';
        if (byte == '\n' && !goes_on)
            return TRD_OK;
        text->count -= goes_on;
        if (byte != 0 && !TRD_PUSH(*text, (char)byte))
            return TRD_NO_MEMORY(error);
    }
    if (ferror(stdin) && errno != EINTR)
        return TRD_FAIL(error, TRD_IO, "cannot read the terminal: %s", strerror(errno));
    *end = feof(stdin) && text->count == 0;
    text->count = interrupted ? 0 : text->count;
    clearerr(stdin);
    fputs(interrupted ? "\n(Ctrl-D leaves)\n" : "\n", stderr);
    return TRD_OK;
}

// `text` holds the user's message, and then the reply. A message that is refused is dropped, and
// the conversation goes on.
static trd_status take_turn(trd_writer *writer, history *messages, trd_bytes *text,
                            trd_error *error)
{
    catch_interrupt(SA_RESTART | (int)SA_RESETHAND); // a second Ctrl-C ends even a step that hangs
    TRD_TRY(remember(messages, "user", text->items, text->count, error));
    uint64_t request;
    trd_status status = trd_utf8_check(text->items, text->count, error);
    if (status == TRD_OK)
        status = trd_writer_submit_chat(writer, messages->items, messages->count, &request, error);
    if (status == TRD_INVALID) {
        trd_say("%s; the message was dropped, and /clear starts afresh", error->message);
        forget_after(messages, messages->count - 1);
        return TRD_OK;
    }
    TRD_TRY(status);
    text->count = 0;
    TRD_TRY(trd_writer_stream(writer, request, &interrupted, text, error));
    return remember(messages, "assistant", text->items, text->count, error);
}

static trd_status converse(trd_writer *writer, history *messages, trd_bytes *text, trd_error *error)
{
    if (writer->system)
        TRD_TRY(remember(messages, "system", writer->system, strlen(writer->system), error));
    size_t fixed = messages->count;
    trd_say("Ctrl-C stops a reply, /clear starts afresh, and Ctrl-D leaves");
    for (bool end = false; !end;) {
        TRD_TRY(read_message(text, &end, error));
        if (text->count == 0)
            continue;
        if (trd_span_is(trd_span_of(text->items, text->count), "/clear"))
            forget_after(messages, fixed);
        else
            TRD_TRY(take_turn(writer, messages, text, error));
    }
    trd_writer_say_speed(writer);
    return TRD_OK;
}

trd_status trd_converse(trd_writer *writer, trd_error *error)
{
    history messages = {0};
    trd_bytes text = {0};
    trd_status status = converse(writer, &messages, &text, error);
    forget_after(&messages, 0);
    free(messages.items);
    free(text.items);
    return status;
}
