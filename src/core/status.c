#include "treadle/status.h"

#include <stdarg.h>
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

// A message may quote a file or a user, whose control characters could forge a line of a log or
// steer a terminal.
static void blank_controls(unsigned char *text)
{
    for (; *text; text++) {
        if (text[0] == 0xC2 && text[1] >= 0x80 && text[1] < 0xA0)
            text[0] = text[1] = ' ';
        else if (*text < ' ' || *text == 0x7F)
            *text = ' ';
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
    blank_controls((unsigned char *)message);
    error->status = status;
    memcpy(error->message, message, strlen(message) + 1);
}
