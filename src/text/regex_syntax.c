#include "text/regex_syntax.h"

#include <stdio.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "text/tables.h"

// PCRE2's own \s also matches U+180E, which stopped being white space in Unicode 6.3.
#define WHITE_SPACE                                                                                \
    "\\t-\\r \\x{85}\\x{A0}\\x{1680}\\x{2000}-\\x{200A}\\x{2028}\\x{2029}"                         \
    "\\x{202F}\\x{205F}\\x{3000}"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define ASCII_SYMBOLS " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

typedef struct translation {
    trd_span rest;
    trd_bytes *out;
    bool recent, in_class, out_of_memory;
} translation;

static void put_span(translation *t, trd_span text)
{
    t->out_of_memory |= !trd_bytes_append(t->out, text);
}

static void put(translation *t, const char *text)
{
    put_span(t, trd_span_of_string(text));
}

// Steps past `text` if it comes next.
static bool take(translation *t, const char *text)
{
    size_t length = strlen(text);
    if (trd_span_length(t->rest) < length || memcmp(t->rest.start, text, length) != 0)
        return false;
    t->rest.start += length;
    return true;
}

// Steps past at most `most` characters of `set`, and returns how many there were.
static size_t take_any(translation *t, const char *set, size_t most)
{
    size_t count = 0;
    for (; count < most && t->rest.start < t->rest.end; count++, t->rest.start++)
        if (!*t->rest.start || !strchr(set, *t->rest.start))
            break;
    return count;
}

// Sets are spelled as members of a class. A class cannot hold the opposite of several members.
static bool open_set(translation *t, bool negated)
{
    if (!t->in_class)
        put(t, negated ? "[^" : "[");
    return !t->in_class || !negated;
}

static void close_set(translation *t)
{
    if (!t->in_class)
        put(t, "]");
}

static bool put_white_space(translation *t, bool negated)
{
    if (!open_set(t, negated))
        return false;
    put(t, WHITE_SPACE);
    close_set(t);
    return true;
}

static bool put_category(translation *t, const char *name, bool negated)
{
    if (!open_set(t, negated))
        return false;
    char member[32];
    snprintf(member, sizeof member, "\\p{%s}", name);
    put(t, member);
    for (size_t i = 0; t->recent && i < trd_recent_range_count; i++) {
        const trd_category_range *range = &trd_recent_ranges[i];
        if (strncmp(range->category, name, strlen(name)) != 0)
            continue;
        snprintf(member, sizeof member, "\\x{%X}-\\x{%X}", range->first, range->last);
        put(t, member);
    }
    close_set(t);
    return true;
}

// Only general categories: the engines disagree on what a script's name covers.
static bool translate_property(translation *t, bool negated)
{
    char name[3] = "";
    const char *start = t->rest.start;
    if (!take_any(t, "LMNPSZ", 1))
        return false;
    memcpy(name, start, 1 + take_any(t, "cdefiklmnopstu", 1));
    return take(t, "}") && put_category(t, name, negated);
}

// After a backslash at `start`.
static bool translate_escape(translation *t, const char *start)
{
    if (take(t, "s") || take(t, "S"))
        return put_white_space(t, start[1] == 'S');
    if (take(t, "d") || take(t, "D"))
        return put_category(t, "Nd", start[1] == 'D');
    if (take(t, "p{") || take(t, "P{"))
        return translate_property(t, start[1] == 'P');
    if (take(t, "u")) {
        put(t, "\\x{");
        put_span(t, trd_span_of(start + 2, take_any(t, HEX_DIGITS, 4)));
        put(t, "}");
        return t->rest.start == start + 6;
    }
    bool alike = take(t, "x{") ? take_any(t, HEX_DIGITS, 6) && take(t, "}")
                               : take_any(t, "fnrt" ASCII_SYMBOLS, 1);
    put_span(t, (trd_span){start, t->rest.start});
    return alike;
}

// After "(?i:". To Oniguruma alone, a ligature or ß matches the letters that it stands for.
static bool take_caseless_group(translation *t)
{
    static const char *const ligatures[] = {"ff", "fi", "fl", "ss", "st"};
    const char *start = t->rest.start;
    size_t length = take_any(t, "abcdefghijklmnopqrstuvwxyz'|[]", SIZE_MAX);
    for (size_t i = 0; i < TRD_COUNT(ligatures); i++)
        if (memmem(start, length, ligatures[i], 2))
            return false;
    return take(t, ")");
}

// After an opening parenthesis.
static bool take_group_kind(translation *t)
{
    static const char *const kinds[] = {"?:", "?=", "?!", "?<=", "?<!", "?>"};
    for (size_t i = 0; i < TRD_COUNT(kinds); i++)
        if (take(t, kinds[i]))
            return true;
    return !take_any(t, "?*", 1);
}

// After an opening brace. The engines differ on {,n}, and on a ? or + that follows.
static bool take_repeat_count(translation *t)
{
    return take_any(t, DIGITS, 5) && (take_any(t, "," DIGITS, 6), take(t, "}")) &&
           !take_any(t, "?+", 1);
}

// Steps past one item that needs no translation. False if it might need one.
static bool take_plain(translation *t)
{
    if (t->in_class) {
        if (take(t, "[") || take(t, "&&")) // Oniguruma nests and intersects classes
            return false;
        if (take(t, "]")) {
            t->in_class = false;
            return true;
        }
    } else if (take(t, "[^") || take(t, "[")) {
        t->in_class = true;
        return !take(t, "]");
    } else if (take(t, "(?i:")) {
        return take_caseless_group(t);
    } else if (take(t, "(")) {
        return take_group_kind(t);
    } else if (take(t, "{")) {
        return take_repeat_count(t);
    }
    trd_utf8_next(&t->rest.start);
    return true;
}

trd_status trd_regex_translate(trd_span pattern, bool recent, trd_bytes *out, trd_error *error)
{
    translation t = {.rest = pattern, .out = out, .recent = recent};
    put(&t, "");
    while (t.rest.start < t.rest.end) {
        const char *start = t.rest.start;
        bool escape = take(&t, "\\");
        if (!(escape ? translate_escape(&t, start) : take_plain(&t)))
            return TRD_FAIL(error, TRD_UNSUPPORTED,
                            "the pattern's syntax at offset %td is not supported: %.*s",
                            start - pattern.start, (int)(pattern.end - start), start);
        if (!escape)
            put_span(&t, (trd_span){start, t.rest.start});
    }
    return t.out_of_memory ? TRD_NO_MEMORY(error) : TRD_OK;
}
