// Splits a file into lines, and turns UTF-16 into UTF-8 on the way.
#include "cli/lines.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#include <utf8proc.h>

#include "common/array.h"
#include "common/fail.h"
#include "common/numbers.h"

enum { LONGEST_LINE_MIB = 64 };

typedef enum encoding { UNKNOWN, UTF8, UTF16_LITTLE, UTF16_BIG } encoding;

struct trd_lines {
    int descriptor;
    encoding encoding;
    bool at_end;  // read() has returned 0
    bool ended;   // the latest line had an LF
    size_t total; // bytes read from the file
    TRD_ARRAY(char) line;
    size_t next, end; // of the bytes in `block` that are not yet used
    unsigned char block[1 << 16];
};

trd_status trd_lines_create(int descriptor, trd_lines **lines, trd_error *error)
{
    *lines = calloc(1, sizeof **lines);
    if (!*lines)
        return TRD_NO_MEMORY(error);
    (*lines)->descriptor = descriptor;
    return TRD_OK;
}

void trd_lines_destroy(trd_lines *lines)
{
    if (lines)
        free(lines->line.items);
    free(lines);
}

static size_t unused(const trd_lines *lines)
{
    return lines->end - lines->next;
}

// Reads until `wanted` bytes are unused, or the file ends.
static trd_status fill(trd_lines *lines, size_t wanted, trd_error *error)
{
    while (unused(lines) < wanted && !lines->at_end) {
        memmove(lines->block, lines->block + lines->next, unused(lines));
        lines->end = unused(lines);
        lines->next = 0;
        ssize_t size =
            read(lines->descriptor, lines->block + lines->end, sizeof lines->block - lines->end);
        if (size < 0 && (errno == EINTR || errno == EAGAIN)) {
            poll(&(struct pollfd){.fd = lines->descriptor, .events = POLLIN}, 1, -1);
            continue;
        }
        if (size < 0)
            return TRD_FAIL(error, TRD_IO, "%s", strerror(errno));
        lines->at_end = size == 0;
        lines->end += (size_t)size;
        lines->total += (size_t)size;
    }
    return TRD_OK;
}

static trd_status detect_encoding(trd_lines *lines, trd_error *error)
{
    static const struct {
        const char *bytes;
        size_t length;
        encoding encoding;
        const char *refused; // what the file is, if we cannot read it
    } marks[] = {
        {"\xFF\xFE\0\0", 4, UNKNOWN, "UTF-32"},
        {"\0\0\xFE\xFF", 4, UNKNOWN, "UTF-32"},
        {"\x1F\x8B", 2, UNKNOWN, "compressed with gzip"},
        {"PK\3\4", 4, UNKNOWN, "a ZIP archive or an office document"},
        {"\xEF\xBB\xBF", 3, UTF8, NULL},
        {"\xFF\xFE", 2, UTF16_LITTLE, NULL},
        {"\xFE\xFF", 2, UTF16_BIG, NULL},
    };
    // A short first line from a pipe must not wait for the next one.
    while (unused(lines) < 4 && !lines->at_end && !memchr(lines->block, '\n', lines->end))
        TRD_TRY(fill(lines, unused(lines) + 1, error));
    lines->encoding = UTF8;
    for (size_t i = 0; i < TRD_COUNT(marks); i++) {
        if (unused(lines) < marks[i].length ||
            memcmp(lines->block, marks[i].bytes, marks[i].length) != 0)
            continue;
        if (marks[i].refused)
            return TRD_FAIL(error, TRD_BAD_FILE, "the file is %s; give it as plain UTF-8 text",
                            marks[i].refused);
        lines->encoding = marks[i].encoding;
        lines->next = marks[i].length;
        break;
    }
    return TRD_OK;
}

static trd_status append(trd_lines *lines, const unsigned char *bytes, size_t size,
                         trd_error *error)
{
    if (lines->line.count + size > (size_t)LONGEST_LINE_MIB << 20)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "the line is longer than %d MiB; put each text on a line of its own",
                        LONGEST_LINE_MIB);
    if (!TRD_RESERVE(lines->line, size))
        return TRD_NO_MEMORY(error);
    memcpy(lines->line.items + lines->line.count, bytes, size);
    lines->line.count += size;
    return TRD_OK;
}

// Moves the block's bytes to the line, up to and including the first LF.
static trd_status take_utf8(trd_lines *lines, trd_error *error)
{
    const unsigned char *start = lines->block + lines->next;
    const unsigned char *end = memchr(start, '\n', unused(lines));
    size_t size = end ? (size_t)(end - start) + 1 : unused(lines);
    lines->next += size;
    return append(lines, start, size, error);
}

// A unit that the end of the file cuts short is -1.
static trd_status take_unit(trd_lines *lines, int32_t *unit, trd_error *error)
{
    TRD_TRY(fill(lines, 2, error));
    *unit = -1;
    if (unused(lines) >= 2) {
        const unsigned char *bytes = lines->block + lines->next;
        bool big = lines->encoding == UTF16_BIG;
        *unit = bytes[big] | bytes[!big] << 8;
        lines->next += 2;
    }
    return TRD_OK;
}

// Moves one character to the line.
static trd_status take_utf16(trd_lines *lines, trd_error *error)
{
    int32_t character, low;
    TRD_TRY(take_unit(lines, &character, error));
    if (character >= 0xD800 && character < 0xDC00) {
        TRD_TRY(take_unit(lines, &low, error));
        if (low >= 0xDC00 && low < 0xE000)
            character = 0x10000 + ((character - 0xD800) << 10) + (low - 0xDC00);
    }
    if (!utf8proc_codepoint_valid(character))
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "invalid UTF-16 (half a character); save the file again as UTF-8");
    unsigned char bytes[4];
    return append(lines, bytes, (size_t)utf8proc_encode_char(character, bytes), error);
}

static bool drop_last(trd_lines *lines, char byte)
{
    bool found = lines->line.count > 0 && lines->line.items[lines->line.count - 1] == byte;
    lines->line.count -= found;
    return found;
}

// A file that was joined from several has their byte-order marks within it.
static size_t mark_length(const trd_lines *lines)
{
    return lines->line.count >= 3 && memcmp(lines->line.items, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

trd_status trd_lines_next(trd_lines *lines, const char **line, size_t *length, trd_error *error)
{
    *line = NULL;
    *length = lines->line.count = 0;
    if (lines->encoding == UNKNOWN)
        TRD_TRY(detect_encoding(lines, error));
    for (lines->ended = false; !lines->ended;) {
        TRD_TRY(fill(lines, 1, error));
        if (unused(lines) == 0)
            break;
        TRD_TRY(lines->encoding == UTF8 ? take_utf8(lines, error) : take_utf16(lines, error));
        lines->ended = drop_last(lines, '\n');
    }
    if (!lines->ended && lines->line.count == mark_length(lines))
        return TRD_OK;
    while (drop_last(lines, '\r')) // CRLF that is written in Windows's text mode gains a second
        continue;
    if (memchr(lines->line.items, 0, lines->line.count))
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "a NUL byte, so this is not text, or is UTF-16 with no byte-order mark; "
                        "save the file as UTF-8");
    *line = lines->line.items + mark_length(lines);
    *length = lines->line.count - mark_length(lines);
    return TRD_OK;
}

bool trd_lines_had_end(const trd_lines *lines)
{
    return lines->ended;
}

bool trd_lines_ready(const trd_lines *lines)
{
    return lines->at_end || memchr(lines->block + lines->next, '\n', unused(lines)) ||
           poll(&(struct pollfd){.fd = lines->descriptor, .events = POLLIN}, 1, 0) != 0;
}

size_t trd_lines_offset(const trd_lines *lines)
{
    return lines->total - unused(lines);
}
