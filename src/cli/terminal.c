// Draws the progress bar, and measures and cleans text for a terminal.
#include "cli/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include "common/clock.h"

enum { BAR_WIDTH = 20 };
static const double FIRST_DRAW = 0.3, BETWEEN_DRAWS = 0.1; // seconds

trd_progress trd_progress_start(void)
{
    const char *terminal = getenv("TERM");
    double now = trd_now();
    return (trd_progress){
        .enabled = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
        .started = now,
        .next_draw = now + FIRST_DRAW,
    };
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void trd_progress_show(trd_progress *progress, double fraction, const char *format, ...)
{
    if (!progress->enabled)
        return;
    double now = trd_now();
    if (now < progress->next_draw)
        return;
    progress->next_draw = now + BETWEEN_DRAWS;
    progress->visible = true;

    char line[256];
    int length = 0;
    if (fraction >= 0) {
        fraction = fraction < 1 ? fraction : 1;
        char bar[BAR_WIDTH];
        memset(bar, '-', sizeof bar);
        memset(bar, '#', (size_t)(fraction * BAR_WIDTH));
        length =
            snprintf(line, sizeof line, "[%.*s] %3d%%  ", BAR_WIDTH, bar, (int)(fraction * 100));
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
    va_end(arguments);

    // A line that wrapped could not be drawn over.
    trd_make_printable(line, strlen(line));
    size_t shown = trd_fit_columns(line, strlen(line), terminal_columns() - 1);
    fprintf(stderr, "\r%.*s\033[K", (int)shown, line);
}

void trd_progress_clear(trd_progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    progress->visible = false;
}

// Returns the length of the character at `text`. A byte that is not UTF-8 is the character -1.
static size_t next_character(const char *text, size_t length, utf8proc_int32_t *character)
{
    utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, character);
    return size > 0 ? (size_t)size : 1;
}

void trd_make_printable(char *text, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        utf8proc_int32_t character;
        size = next_character(text + at, length - at, &character);
        if (character < 0)
            text[at] = '?';
        else if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC)
            memset(text + at, ' ', size);
    }
}

size_t trd_fit_columns(const char *text, size_t length, int columns)
{
    size_t at = 0;
    while (at < length) {
        utf8proc_int32_t character;
        size_t size = next_character(text + at, length - at, &character);
        columns -= character < ' ' ? 1 : utf8proc_charwidth(character);
        if (columns < 0)
            break;
        at += size;
    }
    return at;
}
