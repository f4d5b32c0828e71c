// trd_convert against the reference, on every 16-bit value and on both sides of every tie.
#include <math.h>

#include "check/case.h"
#include "support.h"

enum { PATTERNS = 1 << 16 };

// Converts from and to addresses that are not aligned.
static void assert_converts(trd_type to, trd_type from, const uint32_t *patterns, size_t count)
{
    size_t from_size = trd_type_size(from), to_size = trd_type_size(to);
    unsigned char *source = test_malloc(1 + count * from_size);
    unsigned char *result = test_malloc(1 + count * to_size);
    for (size_t i = 0; i < count; i++)
        trd_element_store(source + 1 + i * from_size, from, patterns[i]);
    assert_int_equal(trd_convert(result + 1, to, source + 1, from, count, NULL), TRD_OK);
    for (size_t i = 0; i < count; i++) {
        double value = trd_reference_decode(from, patterns[i]);
        uint64_t got = trd_element_load(result + 1 + i * to_size, to);
        if (isnan(value) ? !isnan(trd_reference_decode(to, got))
                         : got != trd_reference_encode(to, value))
            fail_msg("%s %#x became %s %#x", trd_type_name(from), patterns[i], trd_type_name(to),
                     (unsigned)got);
    }
    test_free(source);
    test_free(result);
}

static void every_narrow_value_converts(void **state)
{
    (void)state;
    static uint32_t patterns[PATTERNS];
    for (uint32_t bits = 0; bits < PATTERNS; bits++)
        patterns[bits] = bits;
    for (trd_type from = TRD_F16; from <= TRD_BF16; from++)
        for (trd_type to = TRD_F32; to <= TRD_BF16; to++)
            assert_converts(to, from, patterns, PATTERNS);
}

static void f32_rounds_to_nearest_even(void **state)
{
    (void)state;
    // Every tie of both types, and with them the edges of overflow, has these low 12 bits zero.
    enum { TIES = 1 << 20 };
    uint32_t *patterns = test_calloc(TIES, sizeof *patterns);
    for (int nudge = -1; nudge <= 1; nudge++) {
        for (uint32_t i = 0; i < TIES; i++)
            patterns[i] = (i << 12) + (uint32_t)nudge;
        assert_converts(TRD_F16, TRD_F32, patterns, TIES);
        assert_converts(TRD_BF16, TRD_F32, patterns, TIES);
    }
    test_free(patterns);
}

static void only_floats_convert(void **state)
{
    (void)state;
    fixture f = {0};
    float from = 1, to = 2;
    assert_fails(&f, trd_convert(&to, TRD_I32, &from, TRD_F32, 1, &f.error), TRD_INVALID, "i32");
    assert_fails(&f, trd_convert(&to, TRD_F32, &from, TRD_NONE, 1, &f.error), TRD_INVALID, "");
    assert_true(to == 2);
}

static void types_have_names_and_sizes(void **state)
{
    (void)state;
    assert_string_equal(trd_type_name(TRD_BF16), "bf16");
    assert_int_equal(trd_type_size(TRD_F16), 2);
    assert_int_equal(trd_type_size(TRD_I32), 4);
    assert_int_equal(trd_type_size(TRD_NONE), 0);
    assert_int_equal(trd_type_size((trd_type)99), 0);
    assert_non_null(trd_type_name((trd_type)99));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_narrow_value_converts),
        cmocka_unit_test(f32_rounds_to_nearest_even),
        cmocka_unit_test(only_floats_convert),
        cmocka_unit_test(types_have_names_and_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
