// Ending a streamed text at the first stop string that it completes. Text that may be the start of
// one is held back, so no part of the one that matches is given out. Each costs time in proportion
// to the text.
#ifndef TRD_TEXT_STOPS_H
#define TRD_TEXT_STOPS_H

#include "text/utf8.h"
#include "treadle/status.h"

// A zeroed one has no stop strings, and passes all text on.
typedef struct trd_stops {
    TRD_ARRAY(struct trd_stop) strings;
    bool matched; // the text has ended, and what is fed from now on is dropped
} trd_stops;

// Adds a copy of `string`, before any text is fed. One that is empty or not UTF-8 is TRD_INVALID.
trd_status trd_stops_add(trd_stops *stops, trd_span string, trd_error *error);

// Takes whole characters, and appends to `out` those that can be no part of a stop string. `text`
// must not lie in `out`. False if memory ran out.
bool trd_stops_feed(trd_stops *stops, trd_span text, trd_bytes *out);

// At the end of the text, appends what was held back. False if memory ran out.
bool trd_stops_finish(trd_stops *stops, trd_bytes *out);

void trd_stops_free(trd_stops *stops);

#endif
