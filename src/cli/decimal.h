// Numbers as JSON text, several times faster than printf: a GPU makes millions of them a second.
#ifndef TRD_CLI_DECIMAL_H
#define TRD_CLI_DECIMAL_H

#include <stdint.h>

enum { TRD_DECIMAL_ROOM = 24 };

// Each needs TRD_DECIMAL_ROOM bytes at `to` and returns the end of the number, with no NUL there.

char *trd_put_integer(char *to, uint64_t value);

// `value` is finite. It gets up to nine significant digits, which read back as the same bits, and
// always a point or an exponent.
char *trd_put_float(char *to, float value);

#endif
