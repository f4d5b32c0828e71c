// UTF-8 validation, and stripping and lowercasing as Python does them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"
#include "text/support.h"
#include "text/unicode.h"
#include "text/utf8.h"

static void every_character_is_valid_and_reads_back(void **state)
{
    (void)state;
    for (uint32_t code = 0; code <= 0x10FFFF; code++) {
        char bytes[4];
        const char *end = trd_utf8_put(bytes, code), *at = bytes;
        bool surrogate = code >= 0xD800 && code <= 0xDFFF;
        assert_int_equal(trd_utf8_check(bytes, (size_t)(end - bytes), NULL),
                         surrogate ? TRD_INVALID : TRD_OK);
        assert_int_equal(trd_utf8_next(&at), code);
        assert_ptr_equal(at, end);
        assert_ptr_equal(trd_utf8_back(end), bytes);
    }
}

static void malformed_text_is_refused_with_its_offset(void **state)
{
    (void)state;
    static const char *const faults[] = {
        "\x80",     "\xFF",         "\xF4\x90\x80\x80", // no such character
        "\xC0\xAF", "\xE0\x9F\xBF", "\xF0\x8F\xBF\xBF", // longer than need be
        "\xC3",     "\xE2\x82",     "\xF0\x9F\xA7!",    // cut short
    };
    for (size_t i = 0; i < TRD_COUNT(faults); i++) {
        char text[16];
        snprintf(text, sizeof text, "aé%s", faults[i]);
        trd_error error;
        assert_int_equal(trd_utf8_check(text, strlen(text), &error), TRD_INVALID);
        assert_non_null(strstr(error.message, "byte offset 3 "));
    }
}

static void strip_removes_what_python_calls_space(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {" \t\r\n", ""},
        {"\x1C\u00a0 a é\u3000\xC2\x85\x1F", "a é"},
        {"\u200b a \u180e", "\u200b a \u180e"},
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        const char *text = cases[i][0];
        size_t length = strlen(text);
        trd_text_strip(&text, &length);
        assert_true(trd_span_is(trd_span_of(text, length), cases[i][1]));
    }
}

static void lower_knows_the_final_sigma_and_letters_that_grow(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"Dvořák ẞ ǅ Ⅻ", "dvořák ß ǆ ⅻ"},
        {"İİȺȺ", "i\u0307i\u0307ⱥⱥ"},
        {"ΣΟΦΟΣ Σ 1Σ", "σοφος σ 1σ"},
        {"Α\u0301Σ. ΑΣ'Α", "α\u0301ς. ασ'α"},
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        char *lower;
        size_t length;
        assert_int_equal(trd_text_lower(cases[i][0], strlen(cases[i][0]), &lower, &length, NULL),
                         TRD_OK);
        assert_string_equal(lower, cases[i][1]);
        assert_int_equal(length, strlen(cases[i][1]));
        free(lower);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_is_valid_and_reads_back),
        cmocka_unit_test(malformed_text_is_refused_with_its_offset),
        cmocka_unit_test(strip_removes_what_python_calls_space),
        cmocka_unit_test(lower_knows_the_final_sigma_and_letters_that_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
