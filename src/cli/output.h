// Where results go. A file appears whole or not at all: it is written under another name and
// renamed, so a failure or a signal keeps the old one. Pipes and devices are written directly.
#ifndef TRD_CLI_OUTPUT_H
#define TRD_CLI_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

#include "treadle/status.h"

typedef struct trd_output trd_output;

// NULL and "-" are standard output. A file that is the one open as `input` (-1 for none) is
// refused. With `patchable`, trd_output_patch works even on a pipe, which then gets nothing before
// the commit. Only one output may be open at a time.
trd_status trd_output_open(const char *path, int input, bool patchable, trd_output **output,
                           trd_error *error);

// Discards a file that was not committed.
void trd_output_close(trd_output *output);

// Removes the file that is being written, if there is one. A signal's handler may call it.
void trd_output_abandon(void);

bool trd_output_is_terminal(const trd_output *output);

trd_status trd_output_write(trd_output *output, const void *data, size_t size, trd_error *error);

// Writes over the first bytes.
trd_status trd_output_patch(trd_output *output, const void *data, size_t size, trd_error *error);

// Hands what was written to whoever reads the pipe.
trd_status trd_output_flush(trd_output *output, trd_error *error);

// Puts the file in its place.
trd_status trd_output_commit(trd_output *output, trd_error *error);

// Whether the results are lost unless they are committed or salvaged.
bool trd_output_is_pending(const trd_output *output);

// After a failure, keeps what was flushed to a pending file under a new name beside its place.
// Returns that name, which is valid until the output is closed, or NULL if nothing was kept.
const char *trd_output_salvage(trd_output *output);

#endif
