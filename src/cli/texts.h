// The texts that a command works on: its operands, the lines of a file, or JSON Lines.
#ifndef TRD_CLI_TEXTS_H
#define TRD_CLI_TEXTS_H

#include "cli/command.h"

typedef struct trd_text_options {
    const char *path, *format;
} trd_text_options;

// The rows of an option table that fill a trd_text_options.
// clang-format off
#define TRD_TEXT_OPTIONS(options)                                                                  \
    {"input", 'i', .value = "FILE", .text = &(options).path, .once = true,                         \
     .help = "read a text from each line; - is standard input"},                                   \
    {"input-format", .value = "lines|jsonl", .text = &(options).format,                            \
     .help = "with jsonl, a line is a JSON string or {\"text\": ...}\n"                            \
             "(default: jsonl for a name in .jsonl or .ndjson)"}
// clang-format on

typedef struct trd_texts trd_texts;

// Exits on wrong usage: the texts come from the operands or from a file, and not from both.
void trd_texts_require(const trd_call *call, const trd_text_options *options);

trd_status trd_texts_open(const trd_call *call, const trd_text_options *options, trd_texts **texts,
                          trd_error *error);

void trd_texts_close(trd_texts *texts);

// Gives the next text, which is UTF-8 and valid until the next call, or NULL after the last.
trd_status trd_texts_next(trd_texts *texts, const char **text, size_t *length, trd_error *error);

// Whether the texts come from a regular file, which can be read again.
bool trd_texts_can_rewind(const trd_texts *texts);

// Goes back to the first text.
trd_status trd_texts_rewind(trd_texts *texts, trd_error *error);

// Whether the next text, or the end, has begun to arrive.
bool trd_texts_ready(const trd_texts *texts);

// Puts the file and line of a recent text before the message, and returns the error's status.
trd_status trd_texts_blame(const trd_texts *texts, uint64_t index, trd_error *error);

// About what share of the input the first `count` texts are; negative if its size is unknown. One
// thread may ask this while another reads.
double trd_texts_share(const trd_texts *texts, uint64_t count);

// The file that is being read, or -1.
int trd_texts_descriptor(const trd_texts *texts);

// Tells what became of blank lines, if any bear on how results are matched to the input.
void trd_texts_warn(const trd_texts *texts);

// Whether `path` ends with `extension`, in either case.
bool trd_has_extension(const char *path, const char *extension);

// Whether the name promises a format such as CSV, which Treadle neither reads nor writes.
bool trd_names_a_table(const char *path);

#endif
