// Telling whether bytes are well-formed UTF-8. Only for layers that link utf8proc.
#ifndef TRD_COMMON_UTF8_CHECK_H
#define TRD_COMMON_UTF8_CHECK_H

#include <utf8proc.h>

#include "common/fail.h"

// The offset of the first bad byte, or `length` if there is none. NUL is a character like any
// other.
static inline size_t trd_utf8_valid_length(const char *text, size_t length)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t at = 0;
    while (at < length) {
        int32_t code;
        utf8proc_ssize_t size =
            bytes[at] < 0x80 ? 1
                             : utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(length - at), &code);
        if (size < 0)
            break;
        at += (size_t)size;
    }
    return at;
}

static inline trd_status trd_utf8_check(const char *text, size_t length, trd_error *error)
{
    size_t valid = trd_utf8_valid_length(text, length);
    if (valid < length)
        return TRD_FAIL(error, TRD_INVALID,
                        "invalid UTF-8 at byte offset %zu (0x%02X): convert the text to UTF-8",
                        valid, (unsigned char)text[valid]);
    return TRD_OK;
}

#endif
