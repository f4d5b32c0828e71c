// Numbers written as text read back as the same numbers.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "cli/decimal.h"
#include "common/random.h"

static const char *as_text(float value, char text[TRD_DECIMAL_ROOM + 1])
{
    *trd_put_float(text, value) = 0;
    return text;
}

// Most JSON readers go through a double, so both ways must give the same bits.
static void assert_round_trip(float value)
{
    char text[TRD_DECIMAL_ROOM + 1], *end;
    float direct = strtof(as_text(value, text), &end);
    float through_double = (float)strtod(text, NULL);
    assert_int_equal(*end, 0);
    assert_memory_equal(&direct, &value, sizeof value);
    assert_memory_equal(&through_double, &value, sizeof value);
}

static void random_floats_round_trip(void **state)
{
    (void)state;
    trd_random random = {1};
    for (int i = 0; i < 500000; i++) {
        uint32_t bits = (uint32_t)trd_random_bits(&random);
        float value;
        memcpy(&value, &bits, sizeof value);
        if (isfinite(value))
            assert_round_trip(value);
    }
}

static void floats_beside_powers_of_two_and_ten_round_trip(void **state)
{
    (void)state;
    for (int exponent = -37; exponent <= 38; exponent++) {
        const float powers[] = {powf(10, (float)exponent), ldexpf(1, exponent)};
        for (int i = 0; i < 2; i++) {
            assert_round_trip(nextafterf(powers[i], 0));
            assert_round_trip(powers[i]);
            assert_round_trip(nextafterf(powers[i], INFINITY));
        }
    }
}

static void numbers_are_json(void **state)
{
    (void)state;
    char text[TRD_DECIMAL_ROOM + 1];
    assert_string_equal(as_text(0.0F, text), "0.0");
    assert_string_equal(as_text(-0.0F, text), "-0.0");
    assert_string_equal(as_text(100, text), "100.0");
    assert_string_equal(as_text(-0.03125F, text), "-0.03125");
    assert_string_equal(as_text(0.1F, text), "0.100000001");
    assert_string_equal(as_text(1e10F, text), "1.00000000e+10");
    *trd_put_integer(text, 0) = 0;
    assert_string_equal(text, "0");
    *trd_put_integer(text, UINT64_MAX) = 0;
    assert_string_equal(text, "18446744073709551615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_floats_round_trip),
        cmocka_unit_test(floats_beside_powers_of_two_and_ten_round_trip),
        cmocka_unit_test(numbers_are_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
