// Streamed text against simple models, on random input: the detokenizer and the stop strings.
#include <stdio.h>

#include "common/numbers.h"
#include "common/random.h"
#include "common/utf8_check.h"
#include "text/byte_spelling.h"
#include "text/detokenizer.h"
#include "text/stops.h"
#include "text/support.h"

enum { CONTROL = 256, LONGEST = 40 };

// Each id is that byte.
static trd_tokenizer *open_bytes(void)
{
    char json[8192] =
        "{" BYTE_LEVEL ", `decoder`: {`type`: `ByteLevel`}, `added_tokens`: [{`content`: "
        "`<s>`, `normalized`: false, `special`: true}], `model`: {`merges`: [], `vocab`: {";
    for (int byte = 0; byte < 256; byte++) {
        size_t used = strlen(json);
        snprintf(json + used, sizeof json - used, "`\\u%04x`: %d%s",
                 trd_character_of_byte((unsigned char)byte), byte, byte < 255 ? "," : "}}}");
    }
    return must_open(json);
}

static void assert_valid(const trd_bytes *text)
{
    assert_int_equal(trd_utf8_valid_length(text->items, text->count), text->count);
}

static void assert_text(const trd_bytes *text, const char *wanted, size_t length)
{
    assert_int_equal(text->count, length);
    if (length > 0)
        assert_memory_equal(text->items, wanted, length);
}

static void a_character_comes_out_with_its_last_byte(void **state)
{
    trd_random random = {1};
    trd_detokenizer stream;
    assert_int_equal(trd_detokenizer_begin(&stream, *state, NULL, 0, NULL), TRD_OK);
    trd_bytes text = {0};
    for (int round = 0; round < 20000; round++, text.count = 0) {
        uint32_t code = (uint32_t)trd_random_between(&random, 0, 0x10FFFF >> round % 16);
        char bytes[TRD_LONGEST_CHARACTER];
        const char *end = trd_utf8_put(bytes, code >= 0xD800 && code <= 0xDFFF ? 0xD7FF : code);
        for (const char *at = bytes; at < end; at++) {
            const int32_t silent[] = {CONTROL, CONTROL + 1, -1, INT32_MAX, INT32_MIN};
            assert_true(trd_detokenizer_feed(&stream, silent[round % 5], &text));
            assert_int_equal(text.count, 0);
            assert_true(trd_detokenizer_feed(&stream, (unsigned char)*at, &text));
        }
        assert_text(&text, bytes, (size_t)(end - bytes));
    }
    free(text.items);
}

static void any_bytes_give_valid_text(void **state)
{
    static const int32_t edges[] = {0x00, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0,
                                    0xC1, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5};
    trd_random random = {2};
    trd_bytes text = {0};
    for (int round = 0; round < 20000; round++, text.count = 0) {
        trd_detokenizer stream;
        assert_int_equal(trd_detokenizer_begin(&stream, *state, NULL, 0, NULL), TRD_OK);
        size_t count = 1 + (size_t)round % 6;
        for (size_t i = 0; i < count; i++) {
            int32_t id = edges[trd_random_bits(&random) % TRD_COUNT(edges)];
            assert_true(trd_detokenizer_feed(&stream, id, &text));
            assert_valid(&text);
        }
        assert_true(trd_detokenizer_finish(&stream, &text));
        assert_valid(&text);
        assert_in_range(text.count, count, 3 * count); // no byte vanishes
    }
    free(text.items);
}

static void detokenizing_checks_its_arguments(void **state)
{
    trd_text text;
    assert_int_equal(trd_detokenize(*state, NULL, 1, NULL, &text, NULL), TRD_INVALID);
    assert_null(text.bytes);
    assert_int_equal(trd_detokenize(NULL, NULL, 0, NULL, &text, NULL), TRD_INVALID);
    assert_int_equal(trd_detokenize(*state, NULL, 0, &(trd_detokenize_desc){0}, &text, NULL),
                     TRD_INVALID);
    assert_int_equal(trd_detokenize(*state, NULL, 0, NULL, &text, NULL), TRD_OK);
    assert_string_equal(text.bytes, "");
    trd_text_free(&text);
    trd_text_free(&text);
}

// Few letters, two of which share their first byte, so that near misses are common.
static void append_letters(trd_random *random, char *text, int64_t count)
{
    static const char *const letters[] = {"a", "a", "b", "é", "è"};
    for (char *end = text + strlen(text); count > 0; count--) {
        end = trd_span_copy(
            end, trd_span_of_string(letters[trd_random_bits(random) % TRD_COUNT(letters)]));
        *end = '\0';
    }
}

typedef struct stop_case {
    char strings[3][16];
    size_t count;
    char text[4 * LONGEST];
} stop_case;

// The length of the longest end of the first `length` bytes that is, or else starts, a stop string.
static size_t longest_end(const stop_case *test, size_t length, bool whole)
{
    for (size_t size = length; size > 0; size--)
        for (size_t i = 0; i < test->count; i++)
            if (strncmp(test->strings[i], test->text + length - size, size) == 0 &&
                (!whole || strlen(test->strings[i]) == size))
                return size;
    return 0;
}

// How much of the text may be out by now.
static size_t released(const stop_case *test, bool *matched)
{
    size_t length = strlen(test->text);
    for (size_t end = 1; end <= length; end++) {
        *matched = longest_end(test, end, true) > 0;
        if (*matched)
            return end - longest_end(test, end, true);
    }
    return length - longest_end(test, length, false);
}

static void stop_strings_hold_back_no_more_than_they_must(void **state)
{
    (void)state;
    trd_random random = {3};
    for (int round = 0; round < 3000; round++) {
        stop_case test = {.count = (size_t)round % 4};
        trd_stops stops = {0};
        for (size_t i = 0; i < test.count; i++) {
            append_letters(&random, test.strings[i], trd_random_between(&random, 1, 6));
            assert_int_equal(trd_stops_add(&stops, trd_span_of_string(test.strings[i]), NULL),
                             TRD_OK);
        }
        trd_bytes out = {0};
        bool matched = false;
        for (size_t fed = 0; fed < LONGEST; fed = strlen(test.text)) {
            append_letters(&random, test.text, trd_random_between(&random, 0, 4));
            assert_true(trd_stops_feed(&stops, trd_span_of_string(test.text + fed), &out));
            assert_text(&out, test.text, released(&test, &matched));
            assert_int_equal(stops.matched, matched);
            assert_valid(&out);
        }
        assert_true(trd_stops_finish(&stops, &out));
        assert_text(&out, test.text, matched ? released(&test, &matched) : strlen(test.text));
        free(out.items);
        trd_stops_free(&stops);
    }
}

static void a_stop_string_must_be_text(void **state)
{
    (void)state;
    trd_stops stops = {0};
    assert_int_equal(trd_stops_add(&stops, trd_span_of_string(""), NULL), TRD_INVALID);
    assert_int_equal(trd_stops_add(&stops, trd_span_of_string("\xA9"), NULL), TRD_INVALID);
}

static int set_up(void **state)
{
    *state = open_bytes();
    return 0;
}

static int tear_down(void **state)
{
    trd_tokenizer_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_character_comes_out_with_its_last_byte),
        cmocka_unit_test(any_bytes_give_valid_text),
        cmocka_unit_test(detokenizing_checks_its_arguments),
        cmocka_unit_test(stop_strings_hold_back_no_more_than_they_must),
        cmocka_unit_test(a_stop_string_must_be_text),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
