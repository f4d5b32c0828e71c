// The quick `treadle check` of the NEON variants, in a program that needs only libc.
#include <stdio.h>

#include "treadle/check.h"

typedef struct totals {
    unsigned passed, failed;
} totals;

// The emulator has every feature, so a skip is a failure too.
static void add_up(const trd_check_report *report, void *context)
{
    totals *sum = context;
    sum->passed += report->passed;
    sum->failed += report->failed + (report->skipped != NULL);
    if (report->skipped)
        printf("%s %s: skipped: %s\n", report->op, report->variant, report->skipped);
    else
        printf("%s %s: %u passed, %u failed\n", report->op, report->variant, report->passed,
               report->failed);
    for (size_t i = 0; i < report->failure_count; i++)
        printf("    %s\n", report->failures[i]);
}

int main(void)
{
    trd_device_desc wanted;
    trd_device_desc_init(&wanted, sizeof wanted);
    wanted.name = "cpu";
    trd_check_desc desc;
    trd_check_desc_init(&desc, sizeof desc);
    desc.quick = true;
    desc.variant = "neon";

    totals sum = {0};
    trd_error error;
    trd_device *device;
    trd_status status = trd_device_open(&wanted, &device, &error);
    if (status == TRD_OK)
        status = trd_check(device, &desc, add_up, &sum, &error);
    trd_device_close(device);
    if (status != TRD_OK)
        fprintf(stderr, "%s\n", error.message);
    printf("%u cases passed, %u failed\n", sum.passed, sum.failed);
    return status != TRD_OK || sum.failed > 0 || sum.passed == 0;
}
