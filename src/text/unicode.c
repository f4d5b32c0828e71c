#include "text/unicode.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "text/lowercase.h"
#include "text/utf8.h"

enum { CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };

trd_status trd_utf8_check(const char *text, size_t length, trd_error *error)
{
    const uint8_t *bytes = (const uint8_t *)text;
    for (size_t at = 0; at < length;) {
        int32_t code;
        utf8proc_ssize_t size =
            bytes[at] < 0x80 ? 1
                             : utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(length - at), &code);
        if (size < 0)
            return TRD_FAIL(error, TRD_INVALID,
                            "invalid UTF-8 at byte offset %zu (0x%02X): convert the text to UTF-8",
                            at, bytes[at]);
        at += (size_t)size;
    }
    return TRD_OK;
}

// Python also counts the four ASCII separators.
static bool is_python_space(uint32_t code)
{
    return trd_char_is_space(code) || (code >= 0x1C && code <= 0x1F);
}

void trd_text_strip(const char **text, size_t *length)
{
    if (*length == 0)
        return;
    trd_span rest = trd_span_of(*text, *length);
    while (rest.start < rest.end && is_python_space(trd_utf8_peek(rest.start)))
        trd_utf8_next(&rest.start);
    while (rest.start < rest.end && is_python_space(trd_utf8_peek(trd_utf8_back(rest.end))))
        rest.end = trd_utf8_back(rest.end);
    *text = rest.start;
    *length = trd_span_length(rest);
}

// Unicode's Case_Ignorable: marks, modifiers, and the punctuation that may stand inside a word.
static bool is_case_ignorable(uint32_t code)
{
    static const uint32_t punctuation[] = {'\'',   '.',    ':',    0xB7,   0x387,  0x55F,
                                           0x5F4,  0x2018, 0x2019, 0x2024, 0x2027, 0xFE13,
                                           0xFE52, 0xFE55, 0xFF07, 0xFF0E, 0xFF1A};
    for (size_t i = 0; i < TRD_COUNT(punctuation); i++)
        if (code == punctuation[i])
            return true;
    utf8proc_category_t category = utf8proc_category((int32_t)code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK;
}

// Unicode's Cased, for a character that is not ignorable.
static bool is_cased(uint32_t code)
{
    // Ordinal indicators, Roman numerals, and letters in circles and squares.
    static const uint32_t others[][2] = {{0xAA, 0xAA},      {0xBA, 0xBA},       {0x2160, 0x217F},
                                         {0x24B6, 0x24E9},  {0x1F130, 0x1F149}, {0x1F150, 0x1F169},
                                         {0x1F170, 0x1F189}};
    for (size_t i = 0; i < TRD_COUNT(others); i++)
        if (code >= others[i][0] && code <= others[i][1])
            return true;
    utf8proc_category_t category = utf8proc_category((int32_t)code);
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
           category == UTF8PROC_CATEGORY_LT;
}

static bool ends_with_cased(trd_span text)
{
    while (text.start < text.end) {
        text.end = trd_utf8_back(text.end);
        if (!is_case_ignorable(trd_utf8_peek(text.end)))
            return is_cased(trd_utf8_peek(text.end));
    }
    return false;
}

static bool starts_with_cased(trd_span text)
{
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        if (!is_case_ignorable(code))
            return is_cased(code);
    }
    return false;
}

trd_status trd_text_lower(const char *text, size_t length, char **lower, size_t *lower_length,
                          trd_error *error)
{
    *lower_length = 0;
    char *out = *lower = malloc(length + length / 2 + 1);
    if (!out)
        return TRD_NO_MEMORY(error);
    for (const char *at = text; (size_t)(at - text) < length;) {
        trd_span before = {text, at};
        uint32_t code = trd_utf8_next(&at);
        if (code == CAPITAL_SIGMA && ends_with_cased(before) &&
            !starts_with_cased((trd_span){at, text + length}))
            code = FINAL_SIGMA;
        out = trd_put_lowercase(out, code);
    }
    *out = '\0';
    *lower_length = (size_t)(out - *lower);
    return TRD_OK;
}
