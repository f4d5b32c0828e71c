// Operators' descriptors, and those of weights. An input is a recipe: a case to start from, a
// device, a way to run, and edits. Whatever the door lets in must stay within its tensors, whatever
// they hold, and must lower to launches that a GPU's driver takes.
#include <string.h>

#include "common/random.h"
#include "core/half.h"
#include "fuzz/descriptors/devices.h"
#include "fuzz/descriptors/scene.h"
#include "fuzz/json_mutator.h"
#include "fuzz/support.h"

enum { MOST_EDITS = 12 };

// Bits of `way`. Those above them say how many of the edits come only after planning.
enum { PLANNED = 1, RECORDED = 2, OWN_SCRATCH = 4, WAYS = 8 };

typedef struct recipe {
    uint8_t operator_index, case_number[2];
    uint8_t device, way;
    uint8_t variant;   // from 1 up, if it is forced
    uint8_t shortened; // the rows that a second launch of a plan has
    uint8_t filler;    // of all integer tensors, until an edit gives one its own
    edit edits[MOST_EDITS];
} recipe;

void fuzz_prepare(void)
{
    trd_random random = {0};
    for (size_t i = 0; i < count_operators(); i++) {
        for (size_t number = 0; number < count_cases(i) + 4; number++) {
            uint64_t any = trd_random_bits(&random);
            recipe seed = {
                (uint8_t)i,   {number & 255, number >> 8 & 255}, any & (number % 2 ? 255 : 254),
                any >> 8 & 7, .shortened = any >> 16 & 255,      any >> 24 & 255};
            fuzz_seed(&seed, offsetof(recipe, edits));
        }
    }
    fuzz_flag("-max_len=56");
    fuzz_flag("-len_control=0");
    _Static_assert(sizeof(recipe) == 56, "the longest input is a whole recipe");
}

// Keeps the edits whole. An overflow needs several extreme lengths, none of which reaches new code
// on its own, so those are often added together.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    const size_t head = offsetof(recipe, edits);
    trd_random random = {seed};
    if (size < head || most < sizeof(recipe) || seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, most);
    if (seed % 8 < 4) {
        data[trd_random_between(&random, 1, (int64_t)size - 1)] = (uint8_t)trd_random_bits(&random);
        return size;
    }
    size_t count = (size - head) / sizeof(edit);
    for (int added = seed % 8 < 6 ? 1 : 3; added > 0; added--) {
        uint64_t any = trd_random_bits(&random);
        edit e = {any & 255, any >> 8 & 255, any >> 16 & 255, any >> 24 & 255};
        if (seed % 8 == 7)
            e = extreme_edit(e);
        size_t place = count < MOST_EDITS ? count++ : (any >> 32) % count;
        memcpy(data + head + place * sizeof e, &e, sizeof e);
    }
    return head + count * sizeof(edit);
}

static trd_status record(trd_device *device, const trd_plan *plan, const trd_op *op,
                         trd_error *error)
{
    trd_commands *commands;
    TRD_TRY(trd_commands_create(device, &commands, error));
    trd_status status = trd_record(commands, plan, op, error);
    if (status == TRD_OK)
        status = trd_commands_submit(commands, error);
    trd_commands_destroy(commands);
    return status;
}

// The descriptor is handed over in as many bytes as its stamp says.
static trd_op *copy_descriptor(const draft *d)
{
    size_t size = (size_t)trd_max(d->op.size, sizeof d->op);
    trd_op *op = malloc(size);
    FUZZ_ASSERT(op);
    return memcpy(op, d->bytes, size);
}

static trd_status run(scene *s, const trd_plan *plan, unsigned way, trd_error *error)
{
    trd_op *op = copy_descriptor(&s->draft);
    trd_call call;
    trd_status status = trd_call_bind(s->device, plan, op, &call, error);
    if (is_served(status, error))
        check_passes(&call);
    if (status == TRD_OK && is_quick(&call)) {
        scene_fill(s);
        fuzz_must((way & RECORDED ? record : trd_launch)(s->device, plan, op, error), error);
        scene_check_writes(s);
    }
    free(op);
    return status;
}

// NULL if the draft is refused.
static trd_plan *make_plan(trd_device *device, const draft *d)
{
    scene s;
    scene_open(&s, device, d);
    trd_op *op = copy_descriptor(&s.draft);
    trd_plan *plan;
    trd_error error;
    is_served(trd_plan_create(device, op, &plan, &error), &error);
    free(op);
    scene_close(&s);
    return plan;
}

// launch.h promises that a plan serves a call with fewer rows, tokens or sequences.
static void run_shorter(scene *s, const trd_plan *plan, const recipe *r)
{
    trd_call call;
    trd_error error;
    if (draft_shorten(&s->draft, r->shortened) &&
        trd_call_bind(s->device, NULL, &s->draft.op, &call, NULL) == TRD_OK)
        fuzz_must(run(s, plan, r->way, &error), &error);
}

static void perform(trd_device *device, draft *d, const recipe *r, size_t edits)
{
    size_t late = (size_t)trd_min(r->way / WAYS % 4, (int64_t)edits);
    for (size_t i = 0; i < edits - late; i++)
        draft_edit(d, r->edits[i]);
    trd_plan *plan = r->way & PLANNED ? make_plan(device, d) : NULL;
    for (size_t i = edits - late; i < edits; i++)
        draft_edit(d, r->edits[i]);

    scene s;
    scene_open(&s, device, d);
    scene_add_buffers(&s);
    trd_error error;
    trd_buffer *scratch = NULL;
    if (r->way & OWN_SCRATCH)
        trd_buffer_create(device, trd_plan_scratch_size(plan) + d->op.scratch_offset % 1024,
                          TRD_MEMORY_DEVICE, &scratch, NULL);
    s.draft.op.scratch = scratch;
    if (run(&s, plan, r->way, &error) == TRD_OK && plan && late == 0)
        run_shorter(&s, plan, r);
    trd_buffer_destroy(scratch);
    scene_close(&s);
    trd_plan_destroy(plan);
}

static const char *variant_for(const trd_device *device, uint32_t kind, uint8_t choice)
{
    const char *missing;
    size_t count = 0;
    while (trd_variant_at(device, kind, count, &missing))
        count++;
    if (choice == UINT8_MAX || count == 0)
        return "unheard of";
    return choice ? trd_variant_at(device, kind, (choice - 1U) % count, &missing) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    recipe r;
    if (size < offsetof(recipe, edits) || size > sizeof r)
        return 0;
    memcpy(&r, data, size);
    draft d;
    draft_start(&d, r.operator_index % count_operators(), r.case_number[0] | r.case_number[1] << 8);
    trd_device *device = open_device(r.device);
    d.op.variant = variant_for(device, d.op.kind, r.variant);
    d.op.flags = r.way & PLANNED && r.way & OWN_SCRATCH ? TRD_OP_CALLER_SCRATCH : 0;
    for (size_t i = 0; i < d.field_count; i++)
        if (!trd_is_float(tensor_at(&d, i)->type))
            d.fields[i].filler = r.filler;
    perform(device, &d, &r, (size - offsetof(recipe, edits)) / sizeof(edit));
    trd_device_close(device);
    return 0;
}
