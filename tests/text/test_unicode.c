// Checking, reading and writing UTF-8.
#include <stdio.h>
#include <string.h>

#include "common/numbers.h"
#include "common/utf8_check.h"
#include "text/support.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_is_valid_and_reads_back),
        cmocka_unit_test(malformed_text_is_refused_with_its_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
