// The guard around jansson's parser changes no result, and holds whichever allocation fails.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "common/json_text.h"
#include "common/numbers.h"
#include "common/random.h"

// jansson's allocator takes no context.
static struct {
    int calls, first, last; // to fail, counted from 1
    size_t least;           // smaller allocations never fail
} failing;

static void *allocate(size_t size)
{
    if (++failing.calls < failing.first || failing.calls > failing.last || size < failing.least)
        return malloc(size);
    errno = ENOMEM;
    return NULL;
}

static void assert_parses_alike(const char *text, size_t flags, bool may_starve)
{
    json_t *ours;
    json_error_t problem, expected;
    trd_status status = trd_json_parse(text, strlen(text), flags, &ours, &problem, NULL);
    failing.last = 0;
    json_t *theirs = json_loads(text, flags, &expected);
    if (status != TRD_OK)
        assert_true(may_starve && status == TRD_OUT_OF_MEMORY && !ours);
    else if (theirs)
        assert_true(json_equal(ours, theirs));
    else
        assert_true(!ours && strcmp(problem.text, expected.text) == 0 &&
                    problem.line == expected.line && problem.column == expected.column);
    json_decref(ours);
    json_decref(theirs);
}

static void random_texts_give_what_jansson_gives(void **state)
{
    (void)state;
    static const char *const pieces[] = {
        "[",
        "]",
        "{",
        "}",
        ",",
        ":",
        "\"",
        "\\",
        " ",
        "\n",
        "1",
        "null",
        "\"a\"",
        "\xC3\xA9",
        "\"fourteen bytes\"",
        "0.1234567890123456",
        "{\"fourteen bytes\":1}",
    };
    trd_random random = {1};
    for (int round = 0; round < 20000; round++) {
        char text[256] = "", *end = text;
        for (int64_t left = trd_random_between(&random, 0, 6); left > 0; left--)
            end = stpcpy(end, pieces[trd_random_bits(&random) % TRD_COUNT(pieces)]);
        assert_parses_alike(text, round % 2 ? JSON_DECODE_ANY : 0, false);
    }
}

static void each_allocation_fails_at_each_length_of_a_token(void **state)
{
    (void)state;
    enum { MOST_CALLS = 24 };
    for (int length = 1; length < 132; length++) {
        char texts[3][192];
        snprintf(texts[0], sizeof texts[0], "{\"%0*d\":[]}", length, 7);
        snprintf(texts[1], sizeof texts[1], "\"\\\"%0*d\"", length, 7);
        snprintf(texts[2], sizeof texts[2], "[0.%0*d]", length, 7);
        for (int trial = 0; trial < 3 * 3 * MOST_CALLS; trial++) {
            int way = trial / 3 % 3; // once, from then on, and from then on for the larger
            failing.calls = 0;
            failing.first = 1 + trial / 9;
            failing.last = way ? INT32_MAX : failing.first;
            failing.least = way == 2 ? (size_t)length + 4 : 0;
            assert_parses_alike(texts[trial % 3], JSON_DECODE_ANY, true);
        }
    }
}

int main(void)
{
    json_set_alloc_funcs(allocate, free);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_texts_give_what_jansson_gives),
        cmocka_unit_test(each_allocation_fails_at_each_length_of_a_token),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
