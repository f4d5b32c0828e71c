// Runs a suite's cases on every variant, through the public API alone.
//
// A case is built once, and each variant gets a copy of its image in the case's buffer. Many cases
// are recorded into one command list, so that their pipelines compile in parallel. The list is
// submitted twice from the same memory, and the two rounds must give the same bits.
#include <math.h>
#include <stdio.h>

#include "check/judge.h"
#include "check/suite.h"
#include "common/array.h"
#include "common/fail.h"

enum {
    QUICK_RANDOM_CASES = 1,
    FULL_RANDOM_CASES = 12,
    EMULATED_RANDOM_CASES = 3, // each needs pipelines of its own, at seconds apiece on lavapipe
    FAILURES_KEPT = 8,
    BATCH_BYTES = 256 << 20, // a batch is run once its buffers hold this much
};

// With three pages this far apart, the last is past 2^31 elements of a 16-bit type.
#define PAGE_DISTANCE ((INT64_C(1) << 31) + (1 << 20))
#define LARGE_CASES_NEED (UINT64_C(8) << 30)

typedef struct variant {
    trd_check_report report;
    const char *forced; // NULL for the library's own choice
    char failures[FAILURES_KEPT][1800];
    trd_error declined; // the last reason given
} variant;

// A case on the device.
typedef struct trial {
    trd_case c;
    size_t number;
    trd_buffer *buffer;
    int64_t page_distance;
    trd_weights *weights[TRD_MAX_OPERANDS];
} trial;

// A case on one variant.
typedef struct run {
    trial *trial;
    variant *variant;
    int64_t offset; // of its image in the buffer
    trd_verdict verdict;
} run;

typedef struct harness {
    trd_device *device;
    const trd_suite *suite;
    const trd_check_desc *desc;
    TRD_ARRAY(variant) variants;
    int64_t runnable; // variants that are not skipped

    // The batch.
    trd_commands *commands;
    TRD_ARRAY(trial *) trials;
    TRD_ARRAY(run) runs;
    int64_t bytes;
} harness;

// Counts a failure, and returns the line for its description, or NULL if enough are kept.
static char *add_failure(variant *v)
{
    v->report.failed++;
    return v->report.failure_count < FAILURES_KEPT ? v->failures[v->report.failure_count++] : NULL;
}

static void fail_case(variant *v, const trial *t, const char *fault)
{
    char *line = add_failure(v), description[1200];
    if (!line)
        return;
    trd_case_describe(&t->c, description, sizeof description);
    snprintf(line, sizeof v->failures[0], "case %zu (%s): %.500s", t->number, description, fault);
}

static trd_status create_memory(harness *h, trial *t, trd_error *error)
{
    trd_case *c = &t->c;
    for (size_t i = 0; i < c->operand_count; i++) {
        if (!c->operands[i].handle)
            continue;
        TRD_TRY(trd_weights_create(h->device, &c->operands[i].weights, &t->weights[i], error));
        *c->operands[i].handle = t->weights[i];
    }
    int64_t size = h->runnable * c->page_size;
    if (c->pages > 1) {
        // Where a buffer cannot reach that far, the pages lie as far apart as it can.
        uint64_t room = trd_device_get_info(h->device)->max_buffer - (uint64_t)size;
        uint64_t widest = room / (uint64_t)(c->pages - 1) / TRD_PAGE * TRD_PAGE;
        t->page_distance = widest < PAGE_DISTANCE ? (int64_t)widest : PAGE_DISTANCE;
        size += (c->pages - 1) * t->page_distance;
    }
    h->bytes += size;
    return trd_buffer_create(h->device, (uint64_t)size, TRD_MEMORY_DEVICE, &t->buffer, error);
}

// Points the descriptor's tensors at the copy of the image that starts at `offset`.
static void bind(trial *t, int64_t offset)
{
    for (size_t i = 0; i < t->c.operand_count; i++) {
        const trd_operand *operand = &t->c.operands[i];
        if (!operand->field)
            continue;
        int64_t size = (int64_t)trd_type_size(operand->view.type);
        operand->field->buffer = t->buffer;
        operand->field->offset = operand->view.offset + (uint64_t)offset;
        for (int32_t axis = 0; t->c.pages > 1 && axis < operand->view.rank; axis++)
            if (operand->view.strides[axis] * size == TRD_PAGE)
                operand->field->strides[axis] = t->page_distance / size;
    }
}

static trd_status record(harness *h, trial *t, variant *v, int64_t offset, trd_error *error)
{
    if (!TRD_RESERVE(h->runs, 1))
        return TRD_NO_MEMORY(error);
    bind(t, offset);
    t->c.desc.op.variant = v->forced;
    trd_error refusal;
    trd_status status = trd_record(h->commands, NULL, &t->c.desc.op, &refusal);
    if (status == TRD_OK) {
        h->runs.items[h->runs.count++] = (run){.trial = t, .variant = v, .offset = offset};
    } else if (status == TRD_UNSUPPORTED && v->forced) {
        v->report.declined++;
        v->declined = refusal;
    } else if (status == TRD_UNSUPPORTED || status == TRD_INVALID) {
        v->report.declined++;
        fail_case(v, t, refusal.message);
    } else {
        return TRD_FAIL(error, status, "%s", refusal.message);
    }
    return TRD_OK;
}

static trd_status upload(const run *r, trd_error *error)
{
    const trial *t = r->trial;
    for (int64_t page = 0; page < t->c.pages; page++)
        TRD_TRY(trd_buffer_write(t->buffer, (uint64_t)(r->offset + page * t->page_distance),
                                 t->c.image + page * t->c.page_size, (uint64_t)t->c.page_size,
                                 error));
    return TRD_OK;
}

static trd_status download_and_judge(const run *r, trd_verdict *verdict, trd_error *error)
{
    const trial *t = r->trial;
    unsigned char *after = malloc((size_t)(t->c.pages * t->c.page_size));
    trd_status status = after ? TRD_OK : TRD_NO_MEMORY(error);
    for (int64_t page = 0; status == TRD_OK && page < t->c.pages; page++)
        status = trd_buffer_read(t->buffer, (uint64_t)(r->offset + page * t->page_distance),
                                 after + page * t->c.page_size, (uint64_t)t->c.page_size, error);
    if (status == TRD_OK)
        *verdict = trd_judge(&t->c, after);
    free(after);
    return status;
}

static trd_status execute(harness *h, trd_error *error)
{
    for (size_t i = 0; i < h->runs.count; i++)
        TRD_TRY(upload(&h->runs.items[i], error));
    TRD_TRY(trd_commands_submit(h->commands, error));
    return trd_commands_wait(h->commands, error);
}

static void tally(const run *r, const trd_verdict *again)
{
    trd_check_report *report = &r->variant->report;
    report->worst = fmax(report->worst, fmax(r->verdict.worst, again->worst));
    if (r->verdict.fault[0])
        fail_case(r->variant, r->trial, r->verdict.fault);
    else if (again->fault[0])
        fail_case(r->variant, r->trial, again->fault);
    else if (again->digest != r->verdict.digest)
        fail_case(r->variant, r->trial, "a second run gave other bits");
    else
        report->passed++;
}

static void clear_batch(harness *h)
{
    trd_commands_destroy(h->commands);
    h->commands = NULL;
    for (size_t i = 0; i < h->trials.count; i++) {
        trial *t = h->trials.items[i];
        for (size_t j = 0; j < TRD_MAX_OPERANDS; j++)
            trd_weights_destroy(t->weights[j]);
        trd_buffer_destroy(t->buffer);
        trd_case_release(&t->c);
        free(t);
    }
    h->trials.count = h->runs.count = 0;
    h->bytes = 0;
}

static trd_status run_batch(harness *h, trd_error *error)
{
    if (h->runs.count) {
        TRD_TRY(execute(h, error));
        for (size_t i = 0; i < h->runs.count; i++)
            TRD_TRY(download_and_judge(&h->runs.items[i], &h->runs.items[i].verdict, error));
        TRD_TRY(execute(h, error));
        for (size_t i = 0; i < h->runs.count; i++) {
            trd_verdict again;
            TRD_TRY(download_and_judge(&h->runs.items[i], &again, error));
            tally(&h->runs.items[i], &again);
        }
    }
    clear_batch(h);
    return TRD_OK;
}

// Builds a case, at random if `spec` is NULL, and records it for each variant.
static trd_status add_case(harness *h, size_t number, const void *spec, trd_error *error)
{
    if (h->desc->limit && number >= h->desc->limit)
        return TRD_OK;
    trial *t = calloc(1, sizeof *t);
    if (!t || !TRD_PUSH(h->trials, t)) {
        free(t);
        return TRD_NO_MEMORY(error);
    }
    t->number = number;
    trd_random seeds = {h->desc->seed};
    t->c.random.state = trd_random_bits(&seeds) ^ (uint64_t)h->suite->kind << 32 ^ number;
    trd_op_init(&t->c.desc.op, h->suite->kind, h->suite->desc_size);
    if (!(spec ? h->suite->build(&t->c, spec) : h->suite->build_random(&t->c)))
        return TRD_NO_MEMORY(error);

    TRD_TRY(create_memory(h, t, error));
    if (!h->commands)
        TRD_TRY(trd_commands_create(h->device, &h->commands, error));
    int64_t copies = 0;
    for (size_t i = 0; i < h->variants.count; i++)
        if (!h->variants.items[i].report.skipped)
            TRD_TRY(record(h, t, &h->variants.items[i], copies++ * t->c.page_size, error));
    return h->bytes < BATCH_BYTES ? TRD_OK : run_batch(h, error);
}

// Counts `number` on, also past the cases that are left out.
static trd_status add_specs(harness *h, const trd_suite *specs, size_t *number, trd_error *error)
{
    const trd_device_info *info = trd_device_get_info(h->device);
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
    const trd_device_info *info = trd_device_get_info(h->device);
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
    return run_batch(h, error);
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
    for (size_t i = 0; (name = trd_suite_variant(h->device, kind, h->desc, i, &missing)); i++) {
        if (!name[0])
            continue;
        trd_check_report report = {.op = op, .variant = name, .skipped = missing};
        if (!TRD_PUSH(h->variants, (variant){.report = report, .forced = i ? name : NULL}))
            return TRD_NO_MEMORY(error);
        h->runnable += !missing;
    }
    return TRD_OK;
}

static void report_variant(variant *v, trd_check_visitor *visit, void *context)
{
    if (v->report.declined && !v->report.passed && !v->report.failed)
        snprintf(add_failure(v), sizeof v->failures[0], "declined every case, the last with: %s",
                 v->declined.message);
    const char *lines[FAILURES_KEPT];
    for (size_t i = 0; i < FAILURES_KEPT; i++)
        lines[i] = v->failures[i];
    trd_check_report report = v->report;
    report.failures = lines;
    visit(&report, context);
}

trd_status trd_suite_run(trd_device *device, const trd_suite *suite, const char *op,
                         const trd_check_desc *desc, trd_check_visitor *visit, void *context,
                         trd_error *error)
{
    harness h = {.device = device, .suite = suite, .desc = desc};
    trd_status status = list_variants(&h, op, error);
    if (status == TRD_OK && h.runnable)
        status = run_cases(&h, error);
    for (size_t i = 0; status == TRD_OK && i < h.variants.count; i++)
        report_variant(&h.variants.items[i], visit, context);
    clear_batch(&h);
    free(h.variants.items);
    free(h.trials.items);
    free(h.runs.items);
    return trd_within(op, status, error);
}
