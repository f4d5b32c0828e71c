#include "check/batch.h"

#include <math.h>
#include <stdio.h>

#include "check/judge.h"
#include "common/fail.h"

enum { BATCH_BYTES = 256 << 20 }; // a batch is run once its buffers hold this much

// With three pages this far apart, the last is past 2^31 elements of a 16-bit type.
#define PAGE_DISTANCE ((INT64_C(1) << 31) + (1 << 20))

// A case on the device.
typedef struct trd_trial {
    trd_case c;
    size_t number;
    trd_buffer *buffer;
    int64_t page_distance;
    trd_weights *weights[TRD_MAX_OPERANDS];
} trial;

// A case on one variant.
typedef struct trd_run {
    trial *trial;
    trd_tally *variant;
    int64_t offset; // of its image in the buffer
    trd_verdict verdict;
} run;

// Counts a failure, and returns the line for its description, or NULL if enough are kept.
static char *add_failure(trd_tally *v)
{
    v->report.failed++;
    return v->report.failure_count < TRD_FAILURES_KEPT ? v->failures[v->report.failure_count++]
                                                       : NULL;
}

static void fail_case(trd_tally *v, const trial *t, const char *fault)
{
    char *line = add_failure(v), description[1200];
    if (!line)
        return;
    trd_case_describe(&t->c, description, sizeof description);
    snprintf(line, sizeof v->failures[0], "case %zu (%s): %.500s", t->number, description, fault);
}

static trd_status create_memory(trd_case_batch *batch, trial *t, trd_error *error)
{
    trd_case *c = &t->c;
    for (size_t i = 0; i < c->operand_count; i++) {
        if (!c->operands[i].handle)
            continue;
        TRD_TRY(trd_weights_create(batch->device, &c->operands[i].weights, &t->weights[i], error));
        *c->operands[i].handle = t->weights[i];
    }
    int64_t size = batch->runnable * c->page_size;
    if (c->pages > 1) {
        // Where a buffer cannot reach that far, the pages lie as far apart as it can.
        uint64_t room = trd_device_get_info(batch->device)->max_buffer - (uint64_t)size;
        uint64_t widest = room / (uint64_t)(c->pages - 1) / TRD_PAGE * TRD_PAGE;
        t->page_distance = widest < PAGE_DISTANCE ? (int64_t)widest : PAGE_DISTANCE;
        size += (c->pages - 1) * t->page_distance;
    }
    batch->bytes += size;
    return trd_buffer_create(batch->device, (uint64_t)size, TRD_MEMORY_DEVICE, &t->buffer, error);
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

static trd_status record(trd_case_batch *batch, trial *t, trd_tally *v, int64_t offset,
                         trd_error *error)
{
    if (!TRD_RESERVE(batch->runs, 1))
        return TRD_NO_MEMORY(error);
    bind(t, offset);
    t->c.desc.op.variant = v->forced;
    trd_error refusal;
    trd_status status = trd_record(batch->commands, NULL, &t->c.desc.op, &refusal);
    if (status == TRD_OK) {
        batch->runs.items[batch->runs.count++] = (run){.trial = t, .variant = v, .offset = offset};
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

static trd_status execute(trd_case_batch *batch, trd_error *error)
{
    for (size_t i = 0; i < batch->runs.count; i++)
        TRD_TRY(upload(&batch->runs.items[i], error));
    TRD_TRY(trd_commands_submit(batch->commands, error));
    return trd_commands_wait(batch->commands, error);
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

static void clear_batch(trd_case_batch *batch)
{
    trd_commands_destroy(batch->commands);
    batch->commands = NULL;
    for (size_t i = 0; i < batch->trials.count; i++) {
        trial *t = batch->trials.items[i];
        for (size_t j = 0; j < TRD_MAX_OPERANDS; j++)
            trd_weights_destroy(t->weights[j]);
        trd_buffer_destroy(t->buffer);
        trd_case_release(&t->c);
        free(t);
    }
    batch->trials.count = batch->runs.count = 0;
    batch->bytes = 0;
}

trd_status trd_case_batch_run(trd_case_batch *batch, trd_error *error)
{
    if (batch->runs.count) {
        TRD_TRY(execute(batch, error));
        for (size_t i = 0; i < batch->runs.count; i++)
            TRD_TRY(
                download_and_judge(&batch->runs.items[i], &batch->runs.items[i].verdict, error));
        TRD_TRY(execute(batch, error));
        for (size_t i = 0; i < batch->runs.count; i++) {
            trd_verdict again;
            TRD_TRY(download_and_judge(&batch->runs.items[i], &again, error));
            tally(&batch->runs.items[i], &again);
        }
    }
    clear_batch(batch);
    return TRD_OK;
}

trd_status trd_case_batch_add(trd_case_batch *batch, const trd_suite *suite, const void *spec,
                              uint64_t seed, size_t number, trd_error *error)
{
    trial *t = calloc(1, sizeof *t);
    if (!t || !TRD_PUSH(batch->trials, t)) {
        free(t);
        return TRD_NO_MEMORY(error);
    }
    t->number = number;
    trd_random seeds = {seed};
    t->c.random.state = trd_random_bits(&seeds) ^ (uint64_t)suite->kind << 32 ^ number;
    trd_op_init(&t->c.desc.op, suite->kind, suite->desc_size);
    if (!(spec ? suite->build(&t->c, spec) : suite->build_random(&t->c)))
        return TRD_NO_MEMORY(error);

    TRD_TRY(create_memory(batch, t, error));
    if (!batch->commands)
        TRD_TRY(trd_commands_create(batch->device, &batch->commands, error));
    int64_t copies = 0;
    for (size_t i = 0; i < batch->variants.count; i++)
        if (!batch->variants.items[i].report.skipped)
            TRD_TRY(record(batch, t, &batch->variants.items[i], copies++ * t->c.page_size, error));
    return batch->bytes < BATCH_BYTES ? TRD_OK : trd_case_batch_run(batch, error);
}

void trd_case_batch_release(trd_case_batch *batch)
{
    clear_batch(batch);
    free(batch->variants.items);
    free(batch->trials.items);
    free(batch->runs.items);
}

void trd_tally_report(trd_tally *v, trd_check_visitor *visit, void *context)
{
    if (v->report.declined && !v->report.passed && !v->report.failed)
        snprintf(add_failure(v), sizeof v->failures[0], "declined every case, the last with: %s",
                 v->declined.message);
    const char *lines[TRD_FAILURES_KEPT];
    for (size_t i = 0; i < TRD_FAILURES_KEPT; i++)
        lines[i] = v->failures[i];
    trd_check_report report = v->report;
    report.failures = lines;
    visit(&report, context);
}
