// `treadle check`: every kernel variant of a device against the reference.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "cli/command.h"
#include "common/fail.h"
#include "common/names.h"
#include "treadle/check.h"
#include "treadle/experimental.h"

// The totals count variants, which is all that a skip can be counted in.
typedef struct results {
    int passed, failed, skipped;
    bool json;
    json_t *variants; // with `json`: the reports so far, or NULL if memory ran out
} results;

static void print_report(const trd_check_report *report)
{
    const char *verdict = report->skipped ? "skip" : report->failed ? "FAIL" : "ok";
    printf("%-5s %-13s %-28s ", verdict, report->op, report->variant);
    if (report->skipped)
        puts(report->skipped);
    else if (report->failed)
        printf("%u of %u cases failed\n", report->failed, report->passed + report->failed);
    else
        printf("%4u cases, worst error %.0f%% of the tolerance\n", report->passed,
               100 * report->worst);
    for (size_t i = 0; i < report->failure_count; i++)
        printf("        %s\n", report->failures[i]);
    fflush(stdout);
}

static json_t *report_as_json(const trd_check_report *report)
{
    json_t *failures = json_array();
    for (size_t i = 0; i < report->failure_count; i++)
        trd_json_append(&failures, json_string(report->failures[i]));
    return json_pack(
        "{ss ss ss? sI sI sI so so}", "operator", report->op, "variant", report->variant, "skipped",
        report->skipped, "passed", (json_int_t)report->passed, "failed", (json_int_t)report->failed,
        "declined", (json_int_t)report->declined, "worst",
        isfinite(report->worst) ? json_real(report->worst) : json_null(), "failures", failures);
}

static void take_report(const trd_check_report *report, void *context)
{
    results *all = context;
    if (report->skipped)
        all->skipped++;
    else if (report->failed)
        all->failed++;
    else
        all->passed++;

    if (all->json)
        trd_json_append(&all->variants, report_as_json(report));
    else
        print_report(report);
}

// All that a report of a bug needs, to run the same cases on the same kind of machine.
static json_t *whole_report(const results *all, const trd_check_desc *desc,
                            const trd_device_info *info)
{
    struct utsname system = {0};
    uname(&system);
    return json_pack("{ss ss++++ ss ss ss ss sb sI si si si sO}", "treadle", TRD_VERSION, "system",
                     system.sysname, " ", system.release, " ", system.machine, "device", info->name,
                     "description", info->description, "driver", info->driver, "features",
                     info->features, "quick", desc->quick, "seed", (json_int_t)desc->seed, "passed",
                     all->passed, "failed", all->failed, "skipped", all->skipped, "variants",
                     all->variants);
}

static trd_status print_totals(const results *all, const trd_check_desc *desc,
                               const trd_device *device, trd_error *error)
{
    if (all->json)
        return trd_print_json(whole_report(all, desc, trd_device_get_info(device)), error);
    printf("%d passed, %d failed, %d skipped\n", all->passed, all->failed, all->skipped);
    return TRD_OK;
}

// Stops at a misspelt name now, and not when the operators before it have run.
static void require_operator(const trd_call *call, const char *wanted)
{
    trd_names known = {0};
    const char *name;
    uint32_t kind;
    for (size_t i = 0; (name = trd_op_at(i, &kind)); i++) {
        if (strcmp(name, wanted) == 0)
            return;
        trd_names_add(&known, name);
    }
    trd_usage_error(call, "unknown operator '%s'; the operators are %s", wanted, known.text);
}

static trd_status check(const trd_call *call, trd_check_desc desc, results *all, trd_error *error)
{
    trd_device *device;
    TRD_TRY(trd_open_device(call, &device, error));
    trd_status status = TRD_OK;
    if (call->word_count == 0)
        status = trd_check(device, &desc, take_report, all, error);
    for (int i = 0; i < call->word_count && status == TRD_OK; i++) {
        desc.op = call->words[i];
        status = trd_check(device, &desc, take_report, all, error);
    }
    if (status == TRD_OK)
        status = print_totals(all, &desc, device, error);
    trd_device_close(device);
    return status;
}

static int run(trd_call *call)
{
    trd_check_desc desc;
    trd_check_desc_init(&desc, sizeof desc);
    results all = {0};
    int64_t seed = 0;
    const trd_option options[] = {
        {"quick", .flag = &desc.quick, .help = "fewer and smaller cases"},
        {"variant", .value = "TEXT", .text = &desc.variant,
         .help = "only the variants whose name contains TEXT"},
        {"seed", .value = "N", .number = &seed, .help = "other random cases (default: 0)"},
        {"json", .flag = &all.json, .help = "print one JSON object, to attach to a bug report"},
        {0},
    };
    trd_parse(call, options);
    desc.seed = (uint64_t)seed;
    for (int i = 0; i < call->word_count; i++)
        require_operator(call, call->words[i]);

    trd_error error;
    all.variants = json_array();
    int exit_status = trd_exit_status(check(call, desc, &all, &error), &error);
    json_decref(all.variants);
    return all.failed ? TRD_EXIT_FAILURE : exit_status;
}

const trd_command trd_check_command = {
    .name = "check",
    .usage = "[OPERATOR...] [OPTION...]",
    .summary = "Test every kernel variant of a device against the reference",
    .details = "A variant that the device cannot run is skipped, with the reason. The exit\n"
               "status is 1 if any variant fails.",
    .run = run,
};
