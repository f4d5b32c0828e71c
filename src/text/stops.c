// Each stop string has a Knuth-Morris-Pratt matcher. What is held back is always the start of one
// of them, so it needs no buffer of its own.
#include "text/stops.h"

#include "common/utf8_check.h"

typedef struct trd_stop {
    char *text;
    size_t length;
    size_t *borders; // for a start of n bytes, the longest shorter start that also ends it
    size_t matched;  // the longest start that ends the text so far
} stop;

static size_t advance(const stop *string, size_t matched, char byte)
{
    while (matched > 0 && string->text[matched] != byte)
        matched = string->borders[matched];
    return matched + (string->text[matched] == byte);
}

trd_status trd_stops_add(trd_stops *stops, trd_span string, trd_error *error)
{
    size_t length = trd_span_length(string);
    if (length == 0)
        return TRD_FAIL(error, TRD_INVALID, "a stop string is empty");
    TRD_TRY(trd_within("a stop string", trd_utf8_check(string.start, length, error), error));
    stop added = {malloc(length), length, calloc(length + 1, sizeof(size_t)), 0};
    if (!added.text || !added.borders || !TRD_PUSH(stops->strings, added)) {
        free(added.text);
        free(added.borders);
        return TRD_NO_MEMORY(error);
    }
    trd_span_copy(added.text, string);
    for (size_t n = 1; n < length; n++)
        added.borders[n + 1] = advance(&added, added.borders[n], added.text[n]);
    return TRD_OK;
}

static trd_span held_text(const trd_stops *stops)
{
    trd_span held = trd_span_of_string("");
    for (size_t i = 0; i < stops->strings.count; i++) {
        const stop *string = &stops->strings.items[i];
        if (string->matched > trd_span_length(held))
            held = trd_span_of(string->text, string->matched);
    }
    return held;
}

// Returns the length of the longest stop string that the byte completes, or 0.
static size_t take_byte(trd_stops *stops, char byte)
{
    size_t longest = 0;
    for (size_t i = 0; i < stops->strings.count; i++) {
        stop *string = &stops->strings.items[i];
        string->matched = advance(string, string->matched, byte);
        if (string->matched == string->length && string->length > longest)
            longest = string->length;
    }
    return longest;
}

bool trd_stops_feed(trd_stops *stops, trd_span text, trd_bytes *out)
{
    if (stops->matched || text.start == text.end)
        return true;
    trd_span held = held_text(stops);
    size_t match = 0;
    const char *at = text.start;
    while (at < text.end && !match)
        match = take_byte(stops, *at++);
    stops->matched = match > 0;

    // Of the held text and the new, all goes out but the match, or else what is held now.
    size_t kept = match ? match : trd_span_length(held_text(stops));
    size_t fresh = (size_t)(at - text.start);
    if (kept > fresh)
        held.end -= kept - fresh;
    text.end = kept > fresh ? text.start : at - kept;
    return trd_bytes_append(out, held) && trd_bytes_append(out, text);
}

bool trd_stops_finish(trd_stops *stops, trd_bytes *out)
{
    trd_span held = held_text(stops);
    for (size_t i = 0; i < stops->strings.count; i++)
        stops->strings.items[i].matched = 0;
    return stops->matched || trd_bytes_append(out, held);
}

void trd_stops_free(trd_stops *stops)
{
    for (size_t i = 0; i < stops->strings.count; i++) {
        free(stops->strings.items[i].text);
        free(stops->strings.items[i].borders);
    }
    free(stops->strings.items);
    *stops = (trd_stops){0};
}
