// The CUDA kernels on cards that are not here. The stand-in computes nothing, so this shows only
// that every quick case is served, that every variant serves one, that its launches are ones that
// CUDA allows, and that ptxas, if it is named as the argument, accepts its code.
#include <string.h>

#include "kernels/support.h"
#include "stand_in/stand_in.h"
#include "treadle/check.h"

typedef struct totals {
    unsigned launched, lacking, faults;
} totals;

static void add_up(const trd_check_report *report, void *context)
{
    totals *sum = context;
    bool unserved = strcmp(report->variant, "default") == 0 && report->declined;
    bool idle = report->failure_count && strstr(report->failures[0], "declined every case");
    // A tile may be too large for a smaller card.
    if (unserved || (idle && stand_in.capability == 90)) {
        print_error("%s %s declined %u cases\n", report->op, report->variant, report->declined);
        sum->faults++;
    }
    sum->lacking += report->skipped != NULL;
    sum->launched += !report->skipped && !idle;
}

static totals check_on(int capability, int shared_kib, const char *without)
{
    stand_in.capability = capability;
    stand_in.shared_bytes = shared_kib << 10;
    fixture own = {0}, *f = &own;
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = "cuda";
    desc.without = without;
    desc.cache_folder = "";
    assert_ok(f, trd_device_open(&desc, &f->device, &f->error));
    trd_check_desc check;
    trd_check_desc_init(&check, sizeof check);
    check.quick = true;
    check.variant = without ? "default" : NULL;
    totals sum = {0};
    assert_ok(f, trd_check(f->device, &check, add_up, &sum, &f->error));
    trd_device_close(f->device);
    assert_int_equal(sum.faults, 0);
    assert_true(sum.launched > 0);
    assert_int_equal(stand_in.objects, 0);
    return sum;
}

static void hopper_runs_every_variant(void **state)
{
    (void)state;
    assert_int_equal(check_on(90, 227, NULL).lacking, 0);
}

static void a_small_ampere_card_runs_the_general_tier(void **state)
{
    (void)state;
    assert_true(check_on(86, 99, NULL).lacking > 0);
}

static void the_plain_tier_serves_every_call(void **state)
{
    (void)state;
    check_on(86, 99, "coopmat");
}

int main(int argc, char **argv)
{
    stand_in.ptxas = argc > 1 ? argv[1] : NULL;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hopper_runs_every_variant),
        cmocka_unit_test(a_small_ampere_card_runs_the_general_tier),
        cmocka_unit_test(the_plain_tier_serves_every_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
