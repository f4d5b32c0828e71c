// Reading a text file line by line, however it was saved: UTF-8, or UTF-16 with a byte-order mark;
// LF or CRLF; with or without a last line end. Memory grows with the longest line only.
#ifndef TRD_CLI_LINES_H
#define TRD_CLI_LINES_H

#include <stdbool.h>
#include <stddef.h>

#include "treadle/status.h"

typedef struct trd_lines trd_lines;

// `descriptor` stays the caller's. Nothing is read yet.
trd_status trd_lines_create(int descriptor, trd_lines **lines, trd_error *error);

void trd_lines_destroy(trd_lines *lines);

// Gives the next line without its end, valid until the next call, or NULL after the last. UTF-16
// comes out as UTF-8; other bytes are not checked. Messages leave the place to the caller.
trd_status trd_lines_next(trd_lines *lines, const char **line, size_t *length, trd_error *error);

// Whether the line just given had an end, which only the last may lack.
bool trd_lines_had_end(const trd_lines *lines);

// Whether the next line, or the end, has begun to arrive.
bool trd_lines_ready(const trd_lines *lines);

// Bytes of the file that the lines so far came from.
size_t trd_lines_offset(const trd_lines *lines);

#endif
