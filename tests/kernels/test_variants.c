// Every kernel variant that the device can run, against the reference. After the device's name, the
// arguments may name a part, which gets the quick cases:
//
//     quick      all variants
//     plain      the same, with no word of those for matrix units that are skipped
//     coopmat    only those for matrix units
//     default    only the library's own choice
#include <string.h>

#include "support.h"
#include "treadle/check.h"

static const char *part;

static bool is_part(const char *name)
{
    return part && strcmp(part, name) == 0;
}

typedef struct totals {
    unsigned passed, failed;
} totals;

static void add_up(const trd_check_report *report, void *context)
{
    if (report->skipped && is_part("plain") && strstr(report->variant, "coopmat"))
        return;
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
    desc.quick = part != NULL;
    desc.variant = is_part("coopmat") || is_part("default") ? part : NULL;
    totals sum = {0};
    assert_ok(f, trd_check(f->device, &desc, add_up, &sum, &f->error));
    assert_int_equal(sum.failed, 0);
    assert_true(sum.passed > 0 || is_part("coopmat")); // whose skips are counted
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_variant_agrees_with_the_reference)};
    part = argc > 2 ? argv[2] : NULL;
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
