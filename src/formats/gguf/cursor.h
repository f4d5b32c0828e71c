// Taking little-endian values from the front of a run of bytes, and never from past its end.
#ifndef TRD_FORMATS_GGUF_CURSOR_H
#define TRD_FORMATS_GGUF_CURSOR_H

#include "formats/files.h"

// A take that does not fit yields zero or nothing and sets `overrun`, as do all later ones. So a
// run of takes needs one check at its end.
typedef struct trd_cursor {
    const unsigned char *at;
    size_t left;
    bool overrun;
} trd_cursor;

// Whether `count` items of `size` bytes remain.
static inline bool trd_cursor_holds(const trd_cursor *cursor, uint64_t count, size_t size)
{
    return !cursor->overrun && count <= cursor->left / size;
}

static inline void trd_cursor_skip(trd_cursor *cursor, uint64_t count, size_t size)
{
    cursor->overrun = !trd_cursor_holds(cursor, count, size);
    if (!cursor->overrun) {
        cursor->at += count * size;
        cursor->left -= count * size;
    }
}

// An unsigned number of 1 to 8 bytes.
static inline uint64_t trd_cursor_number(trd_cursor *cursor, size_t size)
{
    const unsigned char *bytes = cursor->at;
    trd_cursor_skip(cursor, 1, size);
    uint64_t number = 0;
    for (size_t i = 0; !cursor->overrun && i < size; i++)
        number |= (uint64_t)bytes[i] << 8 * i;
    return number;
}

// A u64 length and that many bytes, with no NUL after them.
static inline const char *trd_cursor_string(trd_cursor *cursor, size_t *length)
{
    uint64_t claimed = trd_cursor_number(cursor, 8);
    const char *text = (const char *)cursor->at;
    trd_cursor_skip(cursor, claimed, 1);
    *length = cursor->overrun ? 0 : (size_t)claimed;
    return text;
}

// The check that ends a run of takes. `what` is what they were reading.
static inline trd_status trd_cursor_check(const trd_cursor *cursor, const char *what,
                                          trd_error *error)
{
    if (cursor->overrun)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s runs past the end of the file" TRD_DAMAGED, what);
    return TRD_OK;
}

#endif
