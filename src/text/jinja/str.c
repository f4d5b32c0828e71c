#include "text/jinja/str.h"

#include <stdarg.h>
#include <stdio.h>

static void check_length(trd_jinja *run, size_t length, size_t more)
{
    if (more > TRD_JINJA_MOST_CHARACTERS - length)
        trd_jinja_fail(run, TRD_UNSUPPORTED, "a text is longer than the limit of %d characters",
                       TRD_JINJA_MOST_CHARACTERS);
}

trd_str trd_str_join(trd_jinja *run, trd_str a, trd_str b)
{
    check_length(run, a.length, b.length);
    return (trd_str){trd_jinja_join(run, a.chars, a.length * sizeof(trd_char), b.chars,
                                    b.length * sizeof(trd_char)),
                     a.length + b.length};
}

static void reserve(trd_builder *out, size_t more)
{
    check_length(out->run, out->length, more);
    out->chars =
        trd_jinja_grow(out->run, out->chars, out->length, more, &out->capacity, sizeof(trd_char));
}

void trd_build_str(trd_builder *out, trd_str str)
{
    if (str.length == 0)
        return;
    reserve(out, str.length);
    memcpy(out->chars + out->length, str.chars, str.length * sizeof(trd_char));
    out->length += str.length;
}

void trd_build_char(trd_builder *out, trd_char character)
{
    reserve(out, 1);
    out->chars[out->length++] = character;
}

void trd_build_ascii(trd_builder *out, const char *ascii)
{
    for (; *ascii; ascii++)
        trd_build_char(out, (trd_char)*ascii);
}

void trd_build_format(trd_builder *out, trd_char source, const char *format, ...)
{
    char text[32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *at = text; *at; at++)
        trd_build_char(out, (trd_char)*at | (source & TRD_QUOTED));
}

trd_str trd_str_decode(trd_jinja *run, trd_span text, trd_char flag)
{
    size_t length = 0;
    for (const char *at = text.start; at < text.end; at++)
        length += !trd_utf8_continues(*at);
    trd_builder out = {.run = run};
    reserve(&out, length);
    while (text.start < text.end)
        out.chars[out.length++] = trd_utf8_next(&text.start) | flag;
    return trd_built(&out);
}

trd_str trd_str_of(trd_jinja *run, const char *text)
{
    return trd_str_decode(run, trd_span_of_string(text), 0);
}

const char *trd_str_show(trd_jinja *run, trd_str str)
{
    enum { MOST_BYTES = 300 }; // so that no message is cut within a character
    char *text = trd_jinja_allocate(run, MOST_BYTES + TRD_LONGEST_CHARACTER, 1), *out = text;
    for (size_t i = 0; i < str.length && out < text + MOST_BYTES; i++)
        out = trd_utf8_put(out, trd_str_code(str, i));
    return text;
}

bool trd_str_has_at(trd_str str, size_t index, const char *ascii)
{
    for (; *ascii; ascii++)
        if (trd_str_code(str, index++) != (uint32_t)*ascii)
            return false;
    return true;
}

bool trd_str_is(trd_str str, const char *ascii)
{
    return trd_str_has_at(str, 0, ascii) && str.length == strlen(ascii);
}

int trd_str_compare(trd_jinja *run, trd_str a, trd_str b)
{
    size_t same = 0, shorter = a.length < b.length ? a.length : b.length;
    while (same < shorter && trd_str_code(a, same) == trd_str_code(b, same))
        same++;
    trd_jinja_spend(run, same + 1);
    if (same == shorter)
        return (a.length > b.length) - (a.length < b.length);
    return trd_str_code(a, same) < trd_str_code(b, same) ? -1 : 1;
}

bool trd_str_matches_at(trd_jinja *run, trd_str str, size_t index, trd_str part)
{
    return index <= str.length && part.length <= str.length - index &&
           trd_str_compare(run, trd_str_part(str, index, index + part.length), part) == 0;
}

size_t trd_str_find(trd_jinja *run, trd_str str, trd_str part, size_t start)
{
    for (size_t at = start; at + part.length <= str.length; at++)
        if (trd_str_matches_at(run, str, at, part))
            return at;
    return TRD_NOWHERE;
}

static bool is_stripped(trd_jinja *run, trd_str str, size_t index, const trd_str *set)
{
    trd_jinja_spend(run, 1);
    return set ? trd_str_find(run, *set, trd_str_part(str, index, index + 1), 0) != TRD_NOWHERE
               : trd_python_is_space(trd_str_code(str, index));
}

trd_str trd_str_strip(trd_jinja *run, trd_str str, const trd_str *set, int ends)
{
    size_t start = 0, end = str.length;
    while ((ends & TRD_LEFT_END) && start < end && is_stripped(run, str, start, set))
        start++;
    while ((ends & TRD_RIGHT_END) && start < end && is_stripped(run, str, end - 1, set))
        end--;
    return trd_str_part(str, start, end);
}
