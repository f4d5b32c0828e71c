// The check must be able to fail. Each test plants a fault, by making a case ask the device for
// something other than what it expects, and looks for it in the report.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "check/suite.h"
#include "support.h"

typedef struct findings {
    unsigned reports, passed, failed, declined;
    double worst;
    char line[2000]; // the last failure
} findings;

static void collect(const trd_check_report *report, void *context)
{
    findings *found = context;
    found->reports++;
    found->passed += report->passed;
    found->failed += report->failed;
    found->declined += report->declined;
    found->worst = fmax(found->worst, report->worst);
    for (size_t i = 0; i < report->failure_count; i++)
        snprintf(found->line, sizeof found->line, "%s", report->failures[i]);
}

typedef enum fault {
    NONE,
    WRONG_VALUE,
    WRONG_LAST_BIT,
    READS_A_GAP,
    EXPECTS_NAN,
    SKIPS_A_COLUMN,
    WRITES_A_GAP,
    WRITES_PAST_THE_END,
    WRITES_A_SPARED_ROW,
    WRITES_AN_INPUT,
    IS_REFUSED,
} fault;

static void plant(trd_case *c, fault planted, double *expected)
{
    trd_elementwise_desc *desc = &c->desc.elementwise;
    switch (planted) {
    case NONE: break;
    case WRONG_VALUE: expected[2 * 8 + 5] += 1e-4; break;
    case WRONG_LAST_BIT:
        c->exact = true;
        expected[3] = nextafterf((float)expected[3], 100);
        break;
    case READS_A_GAP: desc->a.strides[0]++; break;
    case EXPECTS_NAN: expected[0] = NAN; break;
    case SKIPS_A_COLUMN: desc->a.shape[1] = desc->out.shape[1] = 7; break;
    case WRITES_A_GAP: desc->a.shape[1] = desc->out.shape[1] = 9; break;
    case WRITES_PAST_THE_END: desc->a.shape[0] = desc->out.shape[0] = 5; break;
    case WRITES_A_SPARED_ROW: trd_fill(expected + 8, 8, TRD_UNTOUCHED); break;
    case WRITES_AN_INPUT: // the harness takes `out` for one
        c->operands[1].is_output = false;
        break;
    case IS_REFUSED: // by a field of some later release
        ((unsigned char *)&c->desc)[desc->op.size] = 1;
        desc->op.size += 8;
        break;
    }
}

// Copies an f32 [4, 8] with gaps between its rows.
static bool build_copy(trd_case *c, const void *spec)
{
    trd_elementwise_desc *desc = &c->desc.elementwise;
    trd_operand *a = trd_case_input(c, "a", &desc->a, F32 | PADDED, trd_matrix(4, 8));
    trd_operand *out = trd_case_output(c, "out", &desc->out, F32 | PADDED, trd_matrix(4, 8), a);
    if (!trd_case_allocate(c))
        return false;
    trd_case_store(c);
    trd_reference_elementwise(desc, a->values, NULL, out->values);
    plant(c, *(const fault *)spec, out->values);
    return true;
}

static findings run_suite(fixture *f, const trd_suite *suite, const char *variant)
{
    trd_check_desc desc = {.quick = true, .variant = variant};
    findings found = {0};
    assert_ok(f, trd_suite_run(f->device, suite, "planted", &desc, collect, &found, &f->error));
    return found;
}

static findings run_copy(fixture *f, fault planted, const char *variant)
{
    trd_suite suite = {.kind = TRD_OP_ELEMENTWISE,
                       .desc_size = sizeof(trd_elementwise_desc),
                       .quick = {&planted, 1, sizeof planted},
                       .build = build_copy};
    return run_suite(f, &suite, variant);
}

static void assert_found(const findings *found, const char *text)
{
    assert_int_equal(found->passed, 0);
    assert_true(found->failed > 0);
    if (!strstr(found->line, text))
        fail_msg("\"%s\" lacks \"%s\"", found->line, text);
}

static void a_sound_case_passes(void **state)
{
    findings found = run_copy(*state, NONE, NULL);
    assert_true(found.passed >= 2); // the default and a variant
    assert_int_equal(found.failed, 0);
    assert_true(found.worst == 0);
}

static void planted_faults_are_named(void **state)
{
    static const char *const reports[] = {
        [WRONG_VALUE] = "out f32[4,8] strides [16,1]): 1 of 4 rows of out are wrong; row 2 is off",
        [WRONG_LAST_BIT] = "not exactly",
        [READS_A_GAP] = "nan, not",
        [EXPECTS_NAN] = "not nan",
        [SKIPS_A_COLUMN] = "entry 7 was not written",
        [WRITES_A_GAP] = "a guard of out was overwritten at its byte 32",
        [WRITES_PAST_THE_END] = "a guard of out was overwritten at its byte 256",
        [WRITES_A_SPARED_ROW] = "should be left alone",
        [WRITES_AN_INPUT] = "the input out was overwritten at its byte 0",
        [IS_REFUSED] = "newer library",
    };
    for (fault planted = WRONG_VALUE; planted < TRD_COUNT(reports); planted++) {
        findings found = run_copy(*state, planted, "default");
        assert_found(&found, reports[planted]);
        assert_int_equal(found.declined, planted == IS_REFUSED);
    }
}

static void the_worst_error_is_relative_to_the_tolerance(void **state)
{
    // 1e-4 in a row whose norm is near the root of 8, where 1e-5 is allowed.
    double worst = run_copy(*state, WRONG_VALUE, "default").worst;
    assert_true(worst > 1.5 && worst < 10);
    assert_true(isinf(run_copy(*state, READS_A_GAP, "default").worst));
}

static void a_variant_that_declines_everything_fails(void **state)
{
    findings found = run_copy(*state, IS_REFUSED, NULL);
    assert_true(found.declined > 0);
    assert_found(&found, "declined every case");
}

typedef struct lie {
    double lse;    // of the one part, and so of the result
    double stated; // what the case expects instead
} lie;

static bool build_merge(trd_case *c, const void *spec)
{
    const lie *told = spec;
    trd_merge_desc *desc = &c->desc.merge;
    trd_case_input(c, "parts", &desc->parts, BF16, trd_heads(1, 1, 8));
    trd_operand *part_lse = trd_case_input(c, "part_lse", &desc->part_lse, F32, trd_matrix(1, 1));
    trd_operand *out = trd_case_output(c, "out", &desc->out, BF16, trd_matrix(1, 8), NULL);
    trd_operand *lse = trd_case_statistic(c, "lse", &desc->lse, F32, trd_vector(1));
    if (!trd_case_allocate(c))
        return false;
    part_lse->values[0] = told->lse;
    trd_case_store(c);
    trd_fill(out->values, out->count, TRD_ANYTHING);
    lse->values[0] = told->stated;
    return true;
}

static findings run_merge(fixture *f, double lse, double stated)
{
    trd_suite suite = {.kind = TRD_OP_MERGE,
                       .desc_size = sizeof(trd_merge_desc),
                       .quick = {&(lie){lse, stated}, 1, sizeof(lie)},
                       .build = build_merge};
    return run_suite(f, &suite, "default");
}

static void statistics_are_held_to_f32_whatever_the_inputs(void **state)
{
    assert_int_equal(run_merge(*state, 0, 5e-6).passed, 1);
    assert_int_equal(run_merge(*state, 0, 2e-5).failed, 1);
    assert_int_equal(run_merge(*state, 100, 100.0005).passed, 1);
    assert_int_equal(run_merge(*state, 100, 100.002).failed, 1);
    assert_int_equal(run_merge(*state, -INFINITY, -INFINITY).passed, 1);
    assert_int_equal(run_merge(*state, -FLT_MAX, -INFINITY).failed, 1);
    assert_int_equal(run_merge(*state, -INFINITY, -FLT_MAX).failed, 1);
}

// Normalises, in place, a tensor that the harness does not know of and so cannot restore.
static bool build_drifting(trd_case *c, const void *spec)
{
    trd_norm_desc *desc = &c->desc.norm;
    desc->x = desc->out = *(const trd_tensor *)spec;
    desc->epsilon = 0.005F;
    c->precision = TRD_BF16;
    trd_operand *copy = trd_case_output(c, "out_copy", &desc->out_copy, F32, trd_vector(8), NULL);
    if (!trd_case_allocate(c))
        return false;
    trd_case_store(c);
    trd_fill(copy->values, copy->count, 1);
    return true;
}

static void results_must_repeat_to_the_bit(void **state)
{
    fixture *f = *state;
    trd_tensor x = TENSOR_OF(f, TRD_F32, 8);
    fill_tensor(f, x, 1);
    trd_suite suite = {.kind = TRD_OP_NORM,
                       .desc_size = sizeof(trd_norm_desc),
                       .quick = {&x, 1, sizeof x},
                       .build = build_drifting};
    findings found = run_suite(f, &suite, "default");
    assert_found(&found, "a second run gave other bits");
}

static void filters_and_seeds_choose_what_runs(void **state)
{
    fixture *f = *state;
    trd_check_desc desc;
    trd_check_desc_init(&desc, sizeof desc);
    desc.quick = true;
    desc.op = "softmax";
    desc.variant = "efaul";
    findings found[3] = {0};
    for (size_t i = 0; i < TRD_COUNT(found); i++) {
        desc.seed = i / 2;
        assert_ok(f, trd_check(f->device, &desc, collect, &found[i], &f->error));
        assert_int_equal(found[i].reports, 1);
    }
    assert_true(found[0].worst == found[1].worst);
    assert_true(found[0].worst != found[2].worst);

    desc.variant = "abacus";
    assert_fails(f, trd_check(f->device, &desc, collect, found, &f->error), TRD_INVALID,
                 "softmax abacus");
    desc.op = "convolution";
    assert_fails(f, trd_check(f->device, &desc, collect, found, &f->error), TRD_INVALID,
                 "convolution matmul attention");
    assert_fails(f, trd_check(f->device, NULL, NULL, NULL, &f->error), TRD_INVALID, "visitor");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_case_passes),
        cmocka_unit_test(planted_faults_are_named),
        cmocka_unit_test(the_worst_error_is_relative_to_the_tolerance),
        cmocka_unit_test(a_variant_that_declines_everything_fails),
        cmocka_unit_test(statistics_are_held_to_f32_whatever_the_inputs),
        cmocka_unit_test(results_must_repeat_to_the_bit),
        cmocka_unit_test(filters_and_seeds_choose_what_runs),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
