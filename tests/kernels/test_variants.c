// Every kernel variant that the device can run, against the reference: the full check on the CPU,
// and the quick one where pipelines must be compiled. Lavapipe compiles on one thread, so after the
// device's name, "even" or "odd" takes only those of the operators.
#include <string.h>

#include "support.h"
#include "treadle/check.h"
#include "treadle/experimental.h"

static size_t first_operator, operator_step = 1;

typedef struct totals {
    unsigned passed, failed;
} totals;

static void add_up(const trd_check_report *report, void *context)
{
    totals *sum = context;
    sum->passed += report->passed;
    sum->failed += report->failed;
    if (report->skipped) // in cmocka's form, for scripts/run-ctest to count
        print_message("[  SKIPPED ] %s %s: %s\n", report->op, report->variant, report->skipped);
    else
        print_message("%s %s: %u passed, %u failed, %u declined, at most %.2f of the tolerance\n",
                      report->op, report->variant, report->passed, report->failed, report->declined,
                      report->worst);
    for (size_t i = 0; i < report->failure_count; i++)
        print_error("    %s\n", report->failures[i]);
}

static void every_variant_agrees_with_the_reference(void **state)
{
    fixture *f = *state;
    trd_check_desc desc;
    trd_check_desc_init(&desc, sizeof desc);
    desc.quick = strcmp(f->device_name, "cpu") != 0;
    totals sum = {0};
    uint32_t kind;
    for (size_t i = first_operator; (desc.op = trd_op_at(i, &kind)); i += operator_step)
        assert_ok(f, trd_check(f->device, &desc, add_up, &sum, &f->error));
    assert_int_equal(sum.failed, 0);
    assert_true(sum.passed > 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_variant_agrees_with_the_reference)};
    if (argc > 2) {
        first_operator = strcmp(argv[2], "odd") == 0;
        operator_step = 2;
    }
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
