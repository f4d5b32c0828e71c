// Stepping through text that is known to be well-formed UTF-8, and writing more of it.
#ifndef TRD_TEXT_UTF8_H
#define TRD_TEXT_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/array.h"

enum { TRD_LONGEST_CHARACTER = 4 }; // in bytes

// A view of text that someone else owns.
typedef struct trd_span {
    const char *start, *end;
} trd_span;

typedef TRD_ARRAY(char) trd_bytes;

static inline trd_span trd_span_of(const char *text, size_t length)
{
    return (trd_span){text, text + length};
}

static inline trd_span trd_span_of_string(const char *string)
{
    return trd_span_of(string, strlen(string));
}

static inline size_t trd_span_length(trd_span span)
{
    return (size_t)(span.end - span.start);
}

static inline bool trd_span_is(trd_span span, const char *string)
{
    size_t length = strlen(string);
    return trd_span_length(span) == length && memcmp(span.start, string, length) == 0;
}

// Steps past `prefix`, if the text starts with it.
static inline bool trd_span_take(trd_span *span, trd_span prefix)
{
    size_t length = trd_span_length(prefix);
    bool found = trd_span_length(*span) >= length && memcmp(span->start, prefix.start, length) == 0;
    span->start += found ? length : 0;
    return found;
}

// Copies the text to `out`, and returns the end of the copy.
static inline char *trd_span_copy(char *out, trd_span span)
{
    memcpy(out, span.start, trd_span_length(span));
    return out + trd_span_length(span);
}

// False if memory ran out.
static inline bool trd_bytes_append(trd_bytes *bytes, trd_span span)
{
    // The spare byte makes `items` a real address even when the text is empty.
    if (!TRD_RESERVE(*bytes, trd_span_length(span) + 1) || !bytes->items)
        return false;
    trd_span_copy(bytes->items + bytes->count, span);
    bytes->count += trd_span_length(span);
    return true;
}

// Whether the byte is one of a character's later bytes.
static inline bool trd_utf8_continues(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

// Returns the character that starts at `*at`, and steps past it.
static inline uint32_t trd_utf8_next(const char **at)
{
    uint32_t code = (unsigned char)*(*at)++;
    if (code < 0x80)
        return code;
    int more = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
    for (code &= 0x3FU >> more; more > 0; more--)
        code = code << 6 | ((unsigned char)*(*at)++ & 0x3F);
    return code;
}

static inline uint32_t trd_utf8_peek(const char *at)
{
    return trd_utf8_next(&at);
}

// The start of the character that ends at `at`.
static inline const char *trd_utf8_back(const char *at)
{
    do
        at--;
    while (trd_utf8_continues(*at));
    return at;
}

// Writes one to four bytes, and returns their end.
static inline char *trd_utf8_put(char *out, uint32_t code)
{
    if (code < 0x80) {
        *out++ = (char)code;
        return out;
    }
    int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(0xFF80U >> more | code >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

// Unicode's White_Space property.
static inline bool trd_char_is_space(uint32_t code)
{
    if (code < 0x80)
        return code == ' ' || (code >= '\t' && code <= '\r');
    return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
           code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

#endif
