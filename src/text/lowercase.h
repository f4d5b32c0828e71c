// Lowercasing one character, with no regard to its neighbours.
#ifndef TRD_TEXT_LOWERCASE_H
#define TRD_TEXT_LOWERCASE_H

#include <stdint.h>

// Writes the lowercase form as UTF-8, at most half as long again, and returns its end.
char *trd_put_lowercase(char *out, uint32_t code);

#endif
