// Runs a suite on every variant: which cases a device gets, and each variant's report.
#include <string.h>

#include "check/batch.h"
#include "common/fail.h"

enum {
    QUICK_RANDOM_CASES = 1,
    FULL_RANDOM_CASES = 12,
    EMULATED_RANDOM_CASES = 3, // each needs pipelines of its own, at seconds apiece on lavapipe
};

#define LARGE_CASES_NEED (UINT64_C(8) << 30)

typedef struct harness {
    const trd_suite *suite;
    const trd_check_desc *desc;
    trd_case_batch batch;
} harness;

static trd_status add_case(harness *h, size_t number, const void *spec, trd_error *error)
{
    if (h->desc->limit && number >= h->desc->limit)
        return TRD_OK;
    return trd_case_batch_add(&h->batch, h->suite, spec, h->desc->seed, number, error);
}

// Counts `number` on, also past the cases that are left out.
static trd_status add_specs(harness *h, const trd_suite *specs, size_t *number, trd_error *error)
{
    const trd_device_info *info = trd_device_get_info(h->batch.device);
    const trd_specs *tables[] = {&specs->quick, &specs->full, &specs->large};
    bool full = !h->desc->quick;
    bool wanted[] = {true, full, full && info->is_gpu && info->memory >= LARGE_CASES_NEED};
    for (size_t i = 0; i < TRD_COUNT(tables); i++) {
        const char *rows = tables[i]->rows;
        for (size_t row = 0; wanted[i] && row < tables[i]->count; row++)
            TRD_TRY(add_case(h, *number + row, rows + row * tables[i]->row_size, error));
        *number += tables[i]->count;
    }
    return TRD_OK;
}

static size_t count_random_cases(const harness *h)
{
    const trd_device_info *info = trd_device_get_info(h->batch.device);
    if (h->desc->quick)
        return QUICK_RANDOM_CASES;
    bool emulated = !info->is_gpu && strcmp(info->name, "cpu") != 0;
    return emulated ? EMULATED_RANDOM_CASES : FULL_RANDOM_CASES;
}

// A case keeps its number, and with it its values, whichever others run.
static trd_status run_cases(harness *h, trd_error *error)
{
    size_t number = 0;
    for (const trd_suite *specs = h->suite; specs; specs = specs->more)
        TRD_TRY(add_specs(h, specs, &number, error));
    for (size_t i = 0; h->suite->build_random && i < count_random_cases(h); i++)
        TRD_TRY(add_case(h, number + i, NULL, error));
    return trd_case_batch_run(&h->batch, error);
}

const char *trd_suite_variant(const trd_device *device, uint32_t kind, const trd_check_desc *desc,
                              size_t index, const char **missing)
{
    *missing = NULL;
    const char *name = index ? trd_variant_at(device, kind, index - 1, missing) : "default";
    return name && desc->variant && !strstr(name, desc->variant) ? "" : name;
}

static trd_status list_variants(harness *h, const char *op, trd_error *error)
{
    const char *name, *missing;
    uint32_t kind = h->suite->kind;
    for (size_t i = 0; (name = trd_suite_variant(h->batch.device, kind, h->desc, i, &missing));
         i++) {
        if (!name[0])
            continue;
        trd_check_report report = {.op = op, .variant = name, .skipped = missing};
        if (!TRD_PUSH(h->batch.variants, (trd_tally){.report = report, .forced = i ? name : NULL}))
            return TRD_NO_MEMORY(error);
        h->batch.runnable += !missing;
    }
    return TRD_OK;
}

trd_status trd_suite_run(trd_device *device, const trd_suite *suite, const char *op,
                         const trd_check_desc *desc, trd_check_visitor *visit, void *context,
                         trd_error *error)
{
    harness h = {suite, desc, {.device = device}};
    trd_status status = list_variants(&h, op, error);
    if (status == TRD_OK && h.batch.runnable)
        status = run_cases(&h, error);
    for (size_t i = 0; status == TRD_OK && i < h.batch.variants.count; i++)
        trd_tally_report(&h.batch.variants.items[i], visit, context);
    trd_case_batch_release(&h.batch);
    return trd_within(op, status, error);
}
