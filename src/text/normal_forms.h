// Unicode's canonical normal forms, in time n log n however many marks follow one letter.
#ifndef TRD_TEXT_NORMAL_FORMS_H
#define TRD_TEXT_NORMAL_FORMS_H

#include "text/utf8.h"

// Each writes the text to `out`, at most three times as long, and returns its end, or NULL if
// memory ran out.
char *trd_put_nfc(char *out, trd_span text);
char *trd_put_nfd(char *out, trd_span text);

#endif
