// UTF-8, and the two string methods of Python that sentence-transformers applies to its input.
// Text is a pointer and a length throughout: a NUL byte is a character like any other.
#ifndef TRD_TEXT_UNICODE_H
#define TRD_TEXT_UNICODE_H

#include <stddef.h>

#include "treadle/status.h"

// TRD_INVALID, naming the offset of the first bad byte, unless the text is well-formed UTF-8.
// The functions below expect text that has passed.
trd_status trd_utf8_check(const char *text, size_t length, trd_error *error);

// Narrows the text as Python's str.strip() does.
void trd_text_strip(const char **text, size_t *length);

// Python's str.lower(). `*lower` has a NUL after its `*lower_length` bytes; release it with free.
trd_status trd_text_lower(const char *text, size_t length, char **lower, size_t *lower_length,
                          trd_error *error);

#endif
