#include "treadle/status.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

const char *trd_version(void)
{
    return TRD_VERSION;
}

const char *trd_status_name(trd_status status)
{
    switch (status) {
    case TRD_OK: return "ok";
    case TRD_INVALID: return "invalid";
    case TRD_UNSUPPORTED: return "unsupported";
    case TRD_OUT_OF_MEMORY: return "out of memory";
    case TRD_DEVICE_LOST: return "device lost";
    case TRD_BAD_FILE: return "bad file";
    case TRD_IO: return "input or output failed";
    }
    return "unknown status";
}

// Of the character at `text`, or 0 if that is not UTF-8.
static size_t character_size(const unsigned char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*text < 0xC0 || *text >= 0xF8)
        return *text < 0x80;
    size_t size = 2 + (*text >= 0xE0) + (*text >= 0xF0);
    uint32_t code = *text & 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code < 0xE000;
    return code < least[size] || code > 0x10FFFF || is_surrogate ? 0 : size;
}

// A message may quote a file or a user. Their control characters could forge a line of a log or
// steer a terminal, and JSON and most languages' strings refuse bytes that are not UTF-8.
static void make_printable(unsigned char *text)
{
    for (size_t size; *text; text += size ? size : 1) {
        size = character_size(text);
        if (size == 0)
            *text = '?';
        else if (*text < ' ' || *text == 0x7F || (text[0] == 0xC2 && text[1] < 0xA0))
            memset(text, ' ', size);
    }
}

void trd_error_set(trd_error *error, trd_status status, const char *format, ...)
{
    if (!error)
        return;
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (length >= (int)sizeof message) { // too long: end it between two UTF-8 characters
        size_t end = sizeof message - sizeof "...";
        while (end > 0 && (message[end] & 0xC0) == 0x80)
            end--;
        memcpy(message + end, "...", sizeof "...");
    }
    make_printable((unsigned char *)message);
    error->status = status;
    memcpy(error->message, message, strlen(message) + 1);
}
