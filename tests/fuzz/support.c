// The device, and what must hold for every call.
#include "fuzz/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/utf8_check.h"

void fuzz_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

static bool is_printable(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            return false;
    return *text && trd_utf8_valid_length(text, strlen(text)) == strlen(text);
}

bool fuzz_ok(trd_status status, const trd_error *error)
{
    if (status == TRD_OK)
        return true;
    FUZZ_ASSERT(error->status == status);
    if (status == TRD_OUT_OF_MEMORY || status == TRD_DEVICE_LOST || !is_printable(error->message))
        fuzz_fail("a poor failure (%s): %s", trd_status_name(status), error->message);
    if (getenv("FUZZ_MESSAGES"))
        fprintf(stderr, "%s: %s\n", trd_status_name(status), error->message);
    return false;
}

void fuzz_must(trd_status status, const trd_error *error)
{
    if (status != TRD_OK)
        fuzz_fail("a call failed (%s): %s", trd_status_name(status), error->message);
}

trd_device *fuzz_device(void)
{
    static trd_device *device;
    if (!device) {
        trd_device_desc desc;
        trd_device_desc_init(&desc, sizeof desc);
        desc.name = "cpu";
        desc.threads = 1;
        desc.cache_folder = "";
        trd_error error;
        fuzz_must(trd_device_open(&desc, &device, &error), &error);
    }
    return device;
}
