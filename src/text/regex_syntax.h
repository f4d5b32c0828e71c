// Patterns in a tokenizer.json are written for Oniguruma, and run here on PCRE2.
#ifndef TRD_TEXT_REGEX_SYNTAX_H
#define TRD_TEXT_REGEX_SYNTAX_H

#include "text/utf8.h"
#include "treadle/status.h"

// Appends to `out` a PCRE2 pattern with the same meaning. Syntax that the two engines are not known
// to read alike is TRD_UNSUPPORTED. With `recent`, classes such as \p{L} also list the characters
// that are newer than Unicode 14. Two differences remain: U+1171E is \p{Mn} before Unicode 16 and
// \p{Mc} since, and a PCRE2 newer than Unicode 16 knows characters that Oniguruma does not.
trd_status trd_regex_translate(trd_span pattern, bool recent, trd_bytes *out, trd_error *error);

#endif
