// What all commands do alike: messages, exit statuses, opening the device and printing JSON.
#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"
#include "common/fail.h"
#include "common/json_text.h"

TRD_PRINTF(1, 0) static void say(const char *format, va_list arguments)
{
    char line[2 * sizeof(trd_error)];
    vsnprintf(line, sizeof line, format, arguments);
    trd_make_printable(line, strlen(line));
    fprintf(stderr, "treadle: %s\n", line);
}

void trd_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void trd_usage_error(const trd_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'treadle %s%s--help'.\n", call->command ? call->command->name : "",
            call->command ? " " : "");
    exit(TRD_EXIT_USAGE);
}

trd_status trd_flush_printed(trd_error *error)
{
    errno = EIO; // stands if the write that failed was an earlier one
    if (fflush(stdout) != 0 || ferror(stdout))
        return TRD_FAIL(error, TRD_IO, "cannot write to standard output: %s", strerror(errno));
    return TRD_OK;
}

int trd_exit_status(trd_status status, const trd_error *error)
{
    trd_error unwritten;
    bool written = trd_flush_printed(&unwritten) == TRD_OK;
    if (status != TRD_OK || !written)
        trd_say("%s", status != TRD_OK ? error->message : unwritten.message);
    return status == TRD_OK && written ? 0 : TRD_EXIT_FAILURE;
}

trd_status trd_open_device(const trd_call *call, trd_device **device, trd_error *error)
{
    TRD_TRY(trd_device_open(&call->device, device, error));
    const trd_device_info *info = trd_device_get_info(*device);
    if (info->passed_over)
        trd_say("%s", info->passed_over);
    trd_say("using %s (%s)", info->name, info->description);
    return TRD_OK;
}

void trd_json_append(json_t **list, json_t *item)
{
    if (json_array_append_new(*list, item) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

trd_status trd_print_json(json_t *value, trd_error *error)
{
    char *text = trd_json_print(value, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_decref(value);
    if (!text)
        return TRD_NO_MEMORY(error);
    puts(text);
    free(text);
    return TRD_OK;
}
