// The reference against values that can be worked out on paper or found in a table of functions.
#include "reference/reference.h"
#include "values.h"

static void elements_have_their_defined_values(void **state)
{
    (void)state;
    static const struct {
        trd_type type;
        uint64_t bits;
        double value;
    } known[] = {
        {TRD_F16, 0x3C00, 1},
        {TRD_F16, 0xC100, -2.5},
        {TRD_F16, 0x7BFF, 65504},
        {TRD_F16, 0x0001, 0x1p-24},
        {TRD_F16, 0x0400, 0x1p-14},
        {TRD_F16, 0xFC00, -INFINITY},
        {TRD_BF16, 0x3F80, 1},
        {TRD_BF16, 0x4049, 3.140625},
        {TRD_BF16, 0x0001, 0x1p-133},
        {TRD_BF16, 0x7F80, INFINITY},
        {TRD_F32, 0x3DCCCCCD, 0.1F},
        {TRD_F32, 1, 0x1p-149},
        {TRD_F16, 0x8000, -0.0},
        {TRD_I32, 0xFFFFFFF9, -7},
        {TRD_I64, 0xFFFFFFFF00000000, -0x1p32},
        {TRD_BOOL, 0x80, 128},
        {TRD_E4M3, 0x38, 1},
        {TRD_E4M3, 0x78, 256},
        {TRD_E4M3, 0xFE, -448},
        {TRD_E4M3, 0x01, 0x1p-9},
        {TRD_E5M2, 0xC1, -2.5},
        {TRD_E5M2, 0x7B, 57344},
        {TRD_E5M2, 0x01, 0x1p-16},
    };
    for (size_t i = 0; i < TRD_COUNT(known); i++) {
        assert_true(trd_reference_decode(known[i].type, known[i].bits) == known[i].value);
        assert_int_equal(trd_reference_encode(known[i].type, known[i].value), known[i].bits);
    }
    for (trd_type type = TRD_F32; type <= TRD_BF16; type++) {
        assert_true(isnan(trd_reference_round(type, NAN)));
        assert_true(isnan(trd_reference_round(type, -NAN)));
    }
}

static void ties_round_to_even(void **state)
{
    (void)state;
    assert_true(trd_reference_round(TRD_F16, 2049) == 2048);
    assert_true(trd_reference_round(TRD_F16, 2051) == 2052);
    assert_true(trd_reference_round(TRD_F16, 2049.001) == 2050);
    assert_true(trd_reference_round(TRD_F16, 65519.99) == 65504);
    assert_true(trd_reference_round(TRD_F16, 65520) == INFINITY);
    assert_true(trd_reference_round(TRD_F16, 0x1p-25) == 0);
    assert_true(trd_reference_round(TRD_F16, 0x3p-25) == 0x1p-23);
    assert_true(trd_reference_round(TRD_BF16, 257) == 256);
    assert_true(trd_reference_round(TRD_BF16, -259) == -260);
    assert_true(trd_reference_round(TRD_F32, 16777217) == 16777216);
}

static void fp8_saturates_and_keeps_nan(void **state)
{
    (void)state;
    assert_true(trd_reference_round(TRD_E4M3, 17) == 16);
    assert_true(trd_reference_round(TRD_E4M3, 19) == 20);
    assert_true(trd_reference_round(TRD_E4M3, 0x1p-10) == 0);
    assert_true(trd_reference_round(TRD_E4M3, 480) == 448);
    assert_true(trd_reference_round(TRD_E4M3, -INFINITY) == -448);
    assert_true(trd_reference_round(TRD_E5M2, 11) == 12);
    assert_true(trd_reference_round(TRD_E5M2, INFINITY) == 57344);
    assert_true(trd_reference_decode(TRD_E5M2, 0x7C) == INFINITY);
    for (trd_type type = TRD_E4M3; type <= TRD_E5M2; type++) {
        assert_true(isnan(trd_reference_decode(type, 0x7F)));
        assert_true(isnan(trd_reference_decode(type, 0xFF)));
        assert_true(isnan(trd_reference_round(type, NAN)));
    }
}

static void caches_have_two_layouts(void **state)
{
    (void)state;
    // 5 pages of 8 slots, 3 heads, keys of 12 and values of 7. Slot 21 is slot 5 of page 2.
    trd_tensor k = SHAPE(5, 8, 3, 12), v = SHAPE(5, 8, 3, 7);
    trd_reference_cache cache = trd_reference_cache_of(&k, &v);
    assert_int_equal(trd_reference_key_index(&cache, 21, 1, 9), 2 * 288 + 5 * 36 + 12 + 9);
    assert_int_equal(trd_reference_value_index(&cache, 21, 1, 6), 2 * 168 + 5 * 21 + 7 + 6);
    k = SHAPE(5, 3, 3, 8, 4);
    v = SHAPE(5, 3, 7, 8);
    cache = trd_reference_cache_of(&k, &v);
    assert_int_equal(trd_reference_key_index(&cache, 21, 1, 9), 2 * 288 + 96 + 2 * 32 + 5 * 4 + 1);
    assert_int_equal(trd_reference_value_index(&cache, 21, 1, 6), 2 * 168 + 56 + 6 * 8 + 5);
}

static void functions_of_elements(void **state)
{
    (void)state;
    trd_elementwise_desc desc = {.a = SHAPE(4), .b = SHAPE(1), .out = SHAPE(4), .scale = 0.5F};
    const double expected[][4] = {
        [TRD_FUNCTION_COPY] = {1, -2, 100, -100},
        [TRD_FUNCTION_ADD] = {4, 1, 103, -97},
        [TRD_FUNCTION_MUL] = {3, -6, 300, -300},
        [TRD_FUNCTION_SCALE] = {0.5, -1, 50, -50},
        [TRD_FUNCTION_SILU] = {0.7310585786, -0.2384058440, 100, 0},
        [TRD_FUNCTION_GELU] = {0.8413447461, -0.0455002639, 100, 0},
        [TRD_FUNCTION_GELU_TANH] = {0.8411919906, -0.0454023059, 100, 0},
        [TRD_FUNCTION_SILU_MUL] = {2.1931757359, -0.7152175321, 300, 0},
    };
    for (desc.function = 0; desc.function < TRD_COUNT(expected); desc.function++) {
        double out[4];
        trd_reference_elementwise(&desc, VALUES(1, -2, 100, -100), VALUES(3), out);
        assert_values_at(out, expected[desc.function], 4, __LINE__);
    }
}

static void inputs_broadcast(void **state)
{
    (void)state;
    trd_elementwise_desc desc = {
        .a = SHAPE(2, 1, 2), .b = SHAPE(3, 1), .out = SHAPE(2, 3, 2), .function = TRD_FUNCTION_ADD};
    double out[12];
    trd_reference_elementwise(&desc, VALUES(1, 2, 3, 4), VALUES(10, 20, 30), out);
    assert_values(out, 11, 12, 21, 22, 31, 32, 13, 14, 23, 24, 33, 34);
}

static void softmax(void **state)
{
    (void)state;
    trd_softmax_desc desc = {.x = SHAPE(2, 3), .scale = 2};
    const double x[] = {1000, 1000 + log(3), -INFINITY, -INFINITY, -INFINITY, -INFINITY};
    double out[6];
    trd_reference_softmax(&desc, x, out);
    assert_values(out, 0.1, 0.9, 0, 0, 0, 0);
    desc.scale = -1;
    trd_reference_softmax(&desc, x, out);
    assert_values(out, 0.75, 0.25, 0, 0, 0, 0);
}

static void norms(void **state)
{
    (void)state;
    trd_norm_desc desc = {.x = SHAPE(2, 2), .norm = TRD_NORM_RMS, .epsilon = 11};
    double out[4];
    trd_reference_norm(&desc, VALUES(1, 7, 5, -5), VALUES(6, 12), NULL, out); // both over 6
    assert_values(out, 1, 14, 5, -10);
    desc.norm = TRD_NORM_LAYER;
    trd_reference_norm(&desc, VALUES(995, 1005, 3, 3), NULL, VALUES(1, 2), out);
    assert_values(out, 1 - 5.0 / 6, 2 + 5.0 / 6, 1, 2);
}

static void rope_turns_pairs(void **state)
{
    (void)state;
    // At position 2, pair 0 makes a half turn and pair 1 a quarter.
    trd_rope_desc desc = {.x = SHAPE(1, 1, 5), .base = 4, .frequency_scale = M_PI_2, .rotated = 4};
    trd_reference_angles angles = {.positions = VALUES(2)};
    double out[5];
    trd_reference_rope(&desc, VALUES(1, 2, 3, 4, 5), angles, out);
    assert_values(out, -1, -4, -3, 2, 5);
    desc.pairs = TRD_ROPE_NEIGHBOURS;
    trd_reference_rope(&desc, VALUES(1, 2, 3, 4, 5), angles, out);
    assert_values(out, -1, -2, -4, 3, 5);
}

static void rope_reads_the_nearest_row_of_tables(void **state)
{
    (void)state;
    trd_rope_desc desc = {.x = SHAPE(3, 1, 2), .cos = SHAPE(2, 1)};
    trd_reference_angles angles = {.cos = VALUES(0, 0.6), .sin = VALUES(1, 0.8)};
    double out[6];
    trd_reference_rope(&desc, VALUES(5, 0, 5, 0, 0, 5), angles, out);
    assert_values(out, 0, 5, 3, 4, -4, 3);
    angles.positions = VALUES(9, -9, 0);
    trd_reference_rope(&desc, VALUES(5, 0, 5, 0, 0, 5), angles, out);
    assert_values(out, 3, 4, 0, 5, -5, 0);
}

static void the_norm_comes_before_rope(void **state)
{
    (void)state;
    trd_qk_norm_rope_desc desc = {
        .rope = {.x = SHAPE(1, 2, 2), .base = 4, .frequency_scale = M_PI_2},
        .k = SHAPE(1, 1, 2),
        .magnitude = 1};
    double q[4], k[2];
    trd_reference_qk_norm_rope(&desc, VALUES(1, 7, 3, 3), VALUES(-2, 2), VALUES(5, 10),
                               VALUES(3, 4), (trd_reference_angles){.positions = VALUES(1)}, q, k);
    assert_values(q, -14, 1, -10, 5);
    assert_values(k, -4, -3);
}

static void listed_frequencies_and_a_magnitude_with_no_norm(void **state)
{
    (void)state;
    trd_qk_norm_rope_desc desc = {.rope.x = SHAPE(1, 1, 4), .k = SHAPE(1, 1, 4), .magnitude = 2};
    // At position 3, these make three quarters of a turn, and a turn and a half.
    trd_reference_angles angles = {.positions = VALUES(3), .frequencies = VALUES(0x1p62, -0x1p63)};
    double q[4], k[4];
    trd_reference_qk_norm_rope(&desc, VALUES(1, 2, 3, 4), VALUES(5, 6, 7, 8), NULL, NULL, angles, q,
                               k);
    assert_values(q, 6, -4, -2, -8);
    assert_values(k, 14, -12, -10, -16);
}

static void gather(void **state)
{
    (void)state;
    trd_gather_desc desc = {.out = SHAPE(4, 2)};
    double out[8];
    trd_reference_gather(&desc, VALUES(1, 2, 3, 4), 2, VALUES(1, -1, 0, 2),
                         VALUES(10, 20, 30, 40, 50, 60, 70, 80), out);
    assert_values(out, 13, 24, 30, 40, 51, 62, 70, 80);
}

static void pooling(void **state)
{
    (void)state;
    // Sequences: (99 skipped) 2 8 5 1; nothing; -3.
    const double x[] = {77, 99, 2, 8, 5, 1, -3};
    const double expected[][3] = {
        [TRD_POOL_MEAN] = {4, 0, -3},      [TRD_POOL_FIRST] = {2, 0, -3},
        [TRD_POOL_LAST] = {1, 0, -3},      [TRD_POOL_MAX] = {8, 0, -3},
        [TRD_POOL_MEAN_SQRT] = {8, 0, -3}, [TRD_POOL_WEIGHTED_MEAN] = {53.0 / 14, 0, -3},
    };
    trd_pool_desc desc = {.out = SHAPE(3, 1)};
    for (desc.pooling = 0; desc.pooling < TRD_COUNT(expected); desc.pooling++) {
        double out[3];
        trd_reference_pool(&desc, x, VALUES(1, 6, 6, 7), VALUES(1, 0, 0), out);
        assert_values_at(out, expected[desc.pooling], 3, __LINE__);
    }
}

static void matrix_products(void **state)
{
    (void)state;
    trd_matmul_desc desc = {.x = SHAPE(2, 3), .out = SHAPE(2, 2)};
    const double x[] = {1, 2, 3, 4, 5, 6}, w[] = {1, 0, -1, 2, 1, 0}, up[] = {1, 0, 0, 0, 0, 1};
    double out[4];
    trd_reference_matmul(&desc, x, w, NULL, NULL, NULL, out);
    assert_values(out, -2, 4, -2, 13);
    desc.activation = TRD_ACTIVATION_RELU;
    trd_reference_matmul(&desc, x, w, NULL, VALUES(3, -5), VALUES(10, -20, 30, 40), out);
    assert_values(out, 11, -20, 31, 48);
    trd_reference_matmul(&desc, x, w, up, VALUES(3, -5), VALUES(10, -20, 30, 40), out);
    assert_values(out, 11, -20, 34, 88);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elements_have_their_defined_values),
        cmocka_unit_test(ties_round_to_even),
        cmocka_unit_test(fp8_saturates_and_keeps_nan),
        cmocka_unit_test(caches_have_two_layouts),
        cmocka_unit_test(functions_of_elements),
        cmocka_unit_test(inputs_broadcast),
        cmocka_unit_test(softmax),
        cmocka_unit_test(norms),
        cmocka_unit_test(rope_turns_pairs),
        cmocka_unit_test(rope_reads_the_nearest_row_of_tables),
        cmocka_unit_test(the_norm_comes_before_rope),
        cmocka_unit_test(listed_frequencies_and_a_magnitude_with_no_norm),
        cmocka_unit_test(gather),
        cmocka_unit_test(pooling),
        cmocka_unit_test(matrix_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
