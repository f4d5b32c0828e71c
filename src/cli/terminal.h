// What is shown to a person at a terminal: a progress bar, and foreign text made safe to print.
#ifndef TRD_CLI_TERMINAL_H
#define TRD_CLI_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

#include "treadle/status.h"

// A bar on the last line of standard error. A zeroed one never shows.
typedef struct trd_progress {
    bool enabled, visible;
    double started, next_draw;
} trd_progress;

// The bar shows only if standard error is a terminal, and only once the work has taken a moment.
trd_progress trd_progress_start(void);

// `fraction` is from 0 to 1, or negative if the size of the work is unknown. Cheap to call often.
void trd_progress_show(trd_progress *progress, double fraction, const char *format, ...)
    TRD_PRINTF(3, 4);

// Takes the bar off the screen, until it is next shown.
void trd_progress_clear(trd_progress *progress);

// Turns control characters, which could steer a terminal, into spaces, and bytes that are not UTF-8
// into question marks.
void trd_make_printable(char *text, size_t length);

// The number of bytes at the start of `text` that take at most `columns` columns.
size_t trd_fit_columns(const char *text, size_t length, int columns);

#endif
