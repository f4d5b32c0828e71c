#include "cli/bench/rig.h"

#include <math.h>

#include "common/clock.h"
#include "common/fail.h"
#include "common/numbers.h"
#include "treadle/experimental.h"

// A sample is one submission of about this long, so that starting it does not count.
static const double sample_seconds = 0.005;
enum { MAX_RUNS = 256 };

// Each variant brings its own code and data into the caches.
enum { UNCOUNTED_SAMPLES = 5 };

enum { PAST_CACHE = 256 << 20, MAX_TURNS = 128 };

// Random numbers repeat after this many, which is no multiple of any likely row.
enum { PERIOD = 1000003 };

trd_type trd_rig_type(const trd_bench *bench)
{
    return bench->precision ? bench->precision : TRD_F16;
}

size_t trd_rig_turns(double bytes)
{
    return (size_t)fmin(ceil(PAST_CACHE / bytes), MAX_TURNS);
}

static void random_number(trd_rig *rig, trd_type type, float deviation, char *to)
{
    float number = deviation * trd_random_normal(&rig->random);
    if (type == TRD_E4M3) // any below 2 in size
        *to = (char)(trd_random_bits(&rig->random) & 0xBF);
    else
        trd_convert(to, type, &number, TRD_F32, 1, NULL);
}

static void *random_numbers(trd_rig *rig, trd_type type, int64_t count, float deviation)
{
    size_t size = trd_type_size(type);
    char *numbers = malloc((size_t)count * size);
    if (!numbers)
        rig->status = TRD_NO_MEMORY(rig->error);
    for (int64_t i = 0; numbers && i < trd_min(count, PERIOD); i++)
        random_number(rig, type, deviation, numbers + i * size);
    for (int64_t done = PERIOD; numbers && done < count; done += PERIOD)
        memcpy(numbers + done * size, numbers, (size_t)trd_min(count - done, PERIOD) * size);
    return numbers;
}

static trd_status fill(trd_rig *rig, trd_tensor *tensor, const void *data)
{
    if (tensor->rank < 0)
        return TRD_FAIL(rig->error, TRD_INVALID, "the sizes are too large");
    int64_t count = tensor->shape[0] * tensor->strides[0];
    uint64_t size = (uint64_t)count * trd_type_size(tensor->type);
    if (!TRD_RESERVE(rig->buffers, 1))
        return TRD_NO_MEMORY(rig->error);
    TRD_TRY(trd_buffer_create(rig->bench->device, size, TRD_MEMORY_DEVICE, &tensor->buffer,
                              rig->error));
    rig->buffers.items[rig->buffers.count++] = tensor->buffer;

    void *made = data ? NULL : random_numbers(rig, tensor->type, count, 1);
    TRD_TRY(rig->status);
    trd_status status = trd_buffer_write(tensor->buffer, 0, data ? data : made, size, rig->error);
    free(made);
    return status;
}

trd_tensor trd_rig_tensor(trd_rig *rig, trd_type type, int32_t rank, const int64_t *shape,
                          const void *data)
{
    trd_tensor tensor = trd_tensor_of(NULL, 0, type, rank, shape);
    if (rig->status == TRD_OK)
        rig->status = fill(rig, &tensor, data);
    return tensor;
}

static trd_status create_copies(trd_rig *rig, const trd_weights_desc *desc, size_t copies)
{
    if (!TRD_RESERVE(rig->weights, copies))
        return TRD_NO_MEMORY(rig->error);
    for (size_t i = 0; i < copies; i++)
        TRD_TRY(trd_weights_create(rig->bench->device, desc,
                                   &rig->weights.items[rig->weights.count++], rig->error));
    return TRD_OK;
}

void trd_rig_weights(trd_rig *rig, int64_t outputs, int64_t inputs, size_t copies)
{
    if (rig->status != TRD_OK)
        return;
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.type = trd_rig_type(rig->bench);
    desc.format = rig->bench->format;
    desc.outputs = outputs;
    desc.inputs = inputs;
    float deviation = 1 / sqrtf((float)inputs);
    void *numbers = NULL;
    if (desc.format)
        rig->status = trd_random_weights(&desc, false, deviation, 1, rig->error);
    else
        desc.data = numbers = random_numbers(rig, desc.type, outputs * inputs, deviation);
    if (rig->status == TRD_OK)
        rig->status = create_copies(rig, &desc, copies);
    if (desc.format)
        trd_random_weights_release(&desc);
    free(numbers);
}

typedef struct subject {
    const trd_rig *rig;
    trd_op *op;
    trd_rig_turn *turn;
    size_t turns;
    double warm; // see trd_bench_warm_at
} subject;

static trd_status record_runs(const subject *timed, trd_commands *commands, size_t first,
                              size_t end)
{
    for (size_t run = first; run < end; run++) {
        if (timed->turn)
            timed->turn(timed->rig, timed->op, run % timed->turns);
        TRD_TRY(trd_record(commands, NULL, timed->op, timed->rig->error));
    }
    return TRD_OK;
}

static trd_status sample(trd_commands *commands, double *seconds, trd_error *error)
{
    TRD_TRY(trd_commands_submit(commands, error));
    return trd_commands_seconds(commands, seconds, error);
}

static trd_status measure(const subject *timed, trd_commands *commands, double *median)
{
    trd_error *error = timed->rig->error;
    double seconds[TRD_BENCH_SAMPLES];
    TRD_TRY(record_runs(timed, commands, 0, timed->turns));
    TRD_TRY(sample(commands, seconds, error));
    size_t runs = timed->turns;
    while (runs < MAX_RUNS && seconds[0] / (double)timed->turns * (double)runs < sample_seconds)
        runs += timed->turns;
    TRD_TRY(record_runs(timed, commands, timed->turns, runs));
    while (trd_now() < timed->warm)
        TRD_TRY(sample(commands, seconds, error));
    for (size_t i = 0; i < UNCOUNTED_SAMPLES + TRD_BENCH_SAMPLES; i++)
        TRD_TRY(sample(commands, &seconds[i % TRD_BENCH_SAMPLES], error));
    *median = trd_bench_median(seconds) / (double)runs;
    return TRD_OK;
}

static trd_status time_variant(const subject *timed, trd_bench_result result)
{
    const trd_bench *bench = timed->rig->bench;
    trd_error *error = timed->rig->error;
    trd_plan *plan;
    TRD_TRY(trd_plan_create(bench->device, timed->op, &plan, error));
    trd_commands *commands;
    trd_status status = trd_commands_create(bench->device, &commands, error);
    if (status == TRD_OK)
        status = measure(timed, commands, &result.seconds);
    result.type = trd_rig_type(bench);
    result.variant = trd_plan_variant(plan);
    if (status == TRD_OK)
        status = bench->report(bench, &result, error);
    trd_commands_destroy(commands);
    trd_plan_destroy(plan);
    return status;
}

// Forces the next variant from `*index` on that was asked for; false if there is none.
static bool next_variant(const subject *timed, size_t *index)
{
    const trd_bench *bench = timed->rig->bench;
    const char *missing;
    while (
        (timed->op->variant = trd_variant_at(bench->device, timed->op->kind, (*index)++, &missing)))
        if (strstr(timed->op->variant, bench->variants))
            return true;
    return false;
}

// Variants that decline the case are passed over. The others first run in one list, which compiles
// them in parallel.
static trd_status time_variants(const subject *timed, trd_commands *all, trd_bench_result result)
{
    trd_error *error = timed->rig->error;
    bool any = false;
    for (size_t index = 0; next_variant(timed, &index);)
        any = trd_record(all, NULL, timed->op, NULL) == TRD_OK || any;
    if (!any)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "no variant with \"%s\" in its name can run it here",
                        timed->rig->bench->variants);
    TRD_TRY(trd_commands_submit(all, error));
    TRD_TRY(trd_commands_wait(all, error));
    for (size_t index = 0; next_variant(timed, &index);) {
        trd_status status = time_variant(timed, result);
        if (status != TRD_UNSUPPORTED)
            TRD_TRY(status);
    }
    return TRD_OK;
}

trd_status trd_rig_finish(trd_rig *rig, trd_op *op, trd_rig_turn *turn, size_t turns,
                          trd_bench_result result)
{
    subject timed = {rig, op, turn, turns, trd_bench_warm_at(rig->bench)};
    trd_commands *all = NULL;
    trd_status status = rig->status;
    if (status == TRD_OK)
        status = trd_commands_create(rig->bench->device, &all, rig->error);
    if (status == TRD_OK && turn)
        turn(rig, op, 0);
    if (status == TRD_OK)
        status = rig->bench->variants ? time_variants(&timed, all, result)
                                      : time_variant(&timed, result);
    trd_commands_destroy(all);
    for (size_t i = 0; i < rig->buffers.count; i++)
        trd_buffer_destroy(rig->buffers.items[i]);
    for (size_t i = 0; i < rig->weights.count; i++)
        trd_weights_destroy(rig->weights.items[i]);
    free(rig->buffers.items);
    free(rig->weights.items);
    return status;
}
