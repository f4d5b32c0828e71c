// What the modes of `treadle generate` share: the model, and making requests of it.
#ifndef TRD_CLI_GENERATE_WRITER_H
#define TRD_CLI_GENERATE_WRITER_H

#include <signal.h>

#include "cli/output.h"
#include "cli/texts.h"
#include "text/utf8.h"
#include "treadle/chat.h"
#include "treadle/generator.h"

typedef struct trd_writer {
    // From the options.
    trd_generator_desc model;
    trd_generate_desc request;
    bool raw;
    const char *system, *variables, *template_text;

    trd_device *device;
    trd_generator *generator;
    trd_chat *chat; // NULL if `raw`
    trd_output *output;

    // The time spent on prompts and on decoding, where they can be told apart.
    double prompt_seconds, decode_seconds;
    uint64_t decoded_tokens;
} trd_writer;

// A trd_model_opener, whose context is a writer whose device is open.
trd_status trd_writer_open(const char *path, void *context, trd_error *error);

// Submits the next turn of a conversation, whose messages include any system message.
trd_status trd_writer_submit_chat(trd_writer *writer, const trd_message *messages, size_t count,
                                  uint64_t *request, trd_error *error);

// Submits a prompt as a user's message, or if `raw` as it is.
trd_status trd_writer_submit(trd_writer *writer, const char *prompt, size_t length,
                             uint64_t *request, trd_error *error);

// Returns the failure that an event tells of, if any, with the option that may help.
trd_status trd_writer_check(const trd_writer *writer, const trd_generator_event *event,
                            trd_error *error);

// Streams the text of the only request to the output, and appends it to `text` unless that is NULL.
// Stops early once `*interrupted`, which may be NULL too, is set.
trd_status trd_writer_stream(trd_writer *writer, uint64_t request,
                             const volatile sig_atomic_t *interrupted, trd_bytes *text,
                             trd_error *error);

// Tells the speed of the streamed requests.
void trd_writer_say_speed(const trd_writer *writer);

// Holds a conversation on the terminal.
trd_status trd_converse(trd_writer *writer, trd_error *error);

// Writes a line of JSON for each text, in order.
trd_status trd_generate_batch(trd_writer *writer, trd_texts *texts, trd_error *error);

#endif
