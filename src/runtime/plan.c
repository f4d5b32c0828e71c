#include "runtime/plan.h"

#include "ops/choose.h"
#include "runtime/pipelines.h"
#include "treadle/experimental.h"

enum {
    SCRATCH_ALIGNMENT = 256,
    LEAST_SCRATCH = 1 << 20,
    MATRIX_UNIT_GAIN = 4, // they do at least this much more work in a given time
};

static const trd_caps *caps_of(const trd_device *device)
{
    return &device->backend.facts.caps;
}

static trd_kernel kernel_of(const trd_pass *pass)
{
    const trd_variant *variant = pass->variant;
    trd_kernel kernel = {variant->code, variant->host, pass->tile, variant->expects,
                         .shared_bytes = pass->shared_bytes};
    memcpy(kernel.constants, pass->arguments.constants, sizeof kernel.constants);
    return kernel;
}

// At least doubles, so that the outgrown buffers together are smaller than the last.
static trd_status reserve_scratch(trd_device *device, uint64_t size, trd_error *error)
{
    size_t count = device->scratch.count;
    uint64_t held = count ? device->scratch.items[count - 1]->size : 0;
    if (size <= held)
        return TRD_OK;
    if (!TRD_RESERVE(device->scratch, 1))
        return TRD_NO_MEMORY(error);
    int64_t grown = trd_clamp(2 * (int64_t)held, LEAST_SCRATCH, (int64_t)device->info.max_buffer);
    TRD_TRY(trd_buffer_create(device, (uint64_t)trd_max((int64_t)size, grown), TRD_MEMORY_DEVICE,
                              &device->scratch.items[count], error));
    device->scratch.count++;
    return TRD_OK;
}

// Fills in the rest of `call->plan`, whose device and operator are set.
static trd_status make_plan(trd_call *call, const trd_op *op, trd_error *error)
{
    trd_plan *plan = &call->plan;
    const trd_caps *caps = caps_of(plan->device);
    TRD_TRY(trd_choose(plan->operation, &call->job, caps, op->variant, &plan->variant, error));
    trd_lower(plan->operation, plan->variant, &call->job, caps, 0, &call->passes);
    for (size_t i = 0; i < call->passes.count; i++) {
        const trd_pass *pass = &call->passes.items[i];
        trd_kernel kernel = kernel_of(pass);
        TRD_TRY(trd_pipeline_find(plan->device, &kernel, pass->variant->name, &plan->pipelines[i],
                                  error));
    }
    plan->scratch_size = call->passes.scratch_size;
    plan->caller_scratch = op->scratch || op->flags & TRD_OP_CALLER_SCRATCH;
    return plan->caller_scratch ? TRD_OK : reserve_scratch(plan->device, plan->scratch_size, error);
}

static trd_status describe(trd_device *device, const trd_op *op, bool planning, trd_call *call,
                           trd_error *error)
{
    call->plan = (trd_plan){.device = device};
    call->door.backend = &device->backend;
    call->door.error = error;
    call->door.planning = planning;
    call->door.count = 0;
    return trd_describe(op, &call->door, &call->plan.operation, &call->job);
}

trd_status trd_plan_create(trd_device *device, const trd_op *op, trd_plan **plan, trd_error *error)
{
    TRD_REQUIRE(plan, error);
    *plan = NULL;
    TRD_REQUIRE(device, error);
    trd_call call;
    TRD_TRY(describe(device, op, true, &call, error));
    TRD_TRY(trd_within(call.plan.operation->name, make_plan(&call, op, error), error));
    trd_plan reordered = call.plan;
    TRD_TRY(trd_pipelines_load(device, reordered.pipelines, call.passes.count, error));
    if (!(*plan = malloc(sizeof **plan)))
        return TRD_NO_MEMORY(error);
    **plan = call.plan;
    return TRD_OK;
}

void trd_plan_destroy(trd_plan *plan)
{
    free(plan);
}

uint64_t trd_plan_scratch_size(const trd_plan *plan)
{
    return plan ? plan->scratch_size : 0;
}

const char *trd_plan_variant(const trd_plan *plan)
{
    return plan ? plan->variant->name : NULL;
}

const char *trd_variant_at(const trd_device *device, uint32_t kind, size_t index,
                           const char **missing)
{
    const trd_operator *operation = trd_operator_of(kind);
    const trd_variant *variant =
        operation ? trd_variant_for(operation, caps_of(device), index) : NULL;
    *missing = variant ? trd_variant_missing(variant, caps_of(device)) : NULL;
    return variant ? variant->name : NULL;
}

static trd_status take_plan(trd_call *call, const trd_plan *plan, const trd_op *op,
                            trd_error *error)
{
    if (plan->device != call->plan.device)
        return TRD_FAIL(error, TRD_INVALID, "the plan is for another device");
    if (plan->operation != call->plan.operation)
        return TRD_FAIL(error, TRD_INVALID, "the plan is for %s", plan->operation->name);
    if (op->variant && strcmp(op->variant, plan->variant->name) != 0)
        return TRD_FAIL(error, TRD_INVALID, "the plan is for variant %s, not %s",
                        plan->variant->name, op->variant);
    const char *reason =
        trd_variant_declines(plan->operation, plan->variant, &call->job, caps_of(plan->device));
    if (reason)
        return TRD_FAIL(error, TRD_INVALID, "the plan's variant, %s, cannot serve this call: %s",
                        plan->variant->name, reason);
    call->plan = *plan;
    return TRD_OK;
}

static trd_status find_scratch(const trd_plan *plan, const trd_op *op, uint64_t *address,
                               trd_error *error)
{
    *address = 0;
    if (plan->scratch_size == 0)
        return TRD_OK;
    const trd_buffer *buffer = op->scratch;
    if (!buffer && plan->caller_scratch)
        return TRD_FAIL(error, TRD_INVALID,
                        "the caller was to give %" PRIu64 " bytes of scratch, and gave none",
                        plan->scratch_size);
    if (!buffer) {
        *address = plan->device->scratch.items[plan->device->scratch.count - 1]->address;
        return TRD_OK;
    }
    *address = buffer->address + op->scratch_offset;
    if (buffer->backend != &plan->device->backend)
        return TRD_FAIL(error, TRD_INVALID, "the scratch is in a buffer of another device");
    if (op->scratch_offset % SCRATCH_ALIGNMENT || *address % 16 ||
        op->scratch_offset > buffer->size || plan->scratch_size > buffer->size - op->scratch_offset)
        return TRD_FAIL(error, TRD_INVALID,
                        "the scratch must be %" PRIu64
                        " bytes at a multiple of %d, and is at offset"
                        " %" PRIu64 " of a buffer of %" PRIu64,
                        plan->scratch_size, SCRATCH_ALIGNMENT, op->scratch_offset, buffer->size);
    return TRD_OK;
}

static trd_status bind(trd_call *call, const trd_plan *given, const trd_op *op, trd_error *error)
{
    TRD_TRY(given ? take_plan(call, given, op, error) : make_plan(call, op, error));
    const trd_plan *plan = &call->plan;
    uint64_t scratch;
    TRD_TRY(find_scratch(plan, op, &scratch, error));
    trd_lower(plan->operation, plan->variant, &call->job, caps_of(plan->device), scratch,
              &call->passes);
    if (call->passes.scratch_size > plan->scratch_size)
        return TRD_FAIL(error, TRD_INVALID,
                        "this call needs %" PRIu64 " bytes of scratch and the plan has %" PRIu64
                        ": plan for the largest shapes and the least aligned views",
                        call->passes.scratch_size, plan->scratch_size);

    for (size_t i = 0; i < call->passes.count; i++) {
        const trd_pass *pass = &call->passes.items[i];
        trd_kernel kernel = kernel_of(pass);
        if (memcmp(&kernel, &plan->pipelines[i]->kernel, sizeof kernel) != 0)
            return TRD_FAIL(error, TRD_INVALID,
                            "the plan was made for other types, options or head widths");
        if (pass->groups > INT32_MAX)
            return TRD_FAIL(error, TRD_UNSUPPORTED,
                            "the call has %" PRId64 " tiles, and the limit is 2^31 - 1",
                            pass->groups);
    }
    if (!call->passes.uses_scratch)
        return TRD_OK;
    return trd_door_scratch(&call->door, scratch, call->passes.scratch_size);
}

trd_status trd_call_bind(trd_device *device, const trd_plan *plan, const trd_op *op, trd_call *call,
                         trd_error *error)
{
    TRD_TRY(describe(device, op, false, call, error));
    return trd_within(call->plan.operation->name, bind(call, plan, op, error), error);
}

double trd_call_dispatch(const trd_call *call, size_t pass, int64_t first_group,
                         trd_dispatch *dispatch)
{
    const trd_pass *from = &call->passes.items[pass];
    double share = from->work / (double)from->groups / caps_of(call->plan.device)->submission_work;
    if (from->variant->needs & TRD_HAS_COOPMAT)
        share /= MATRIX_UNIT_GAIN;
    int64_t groups = from->groups - first_group;
    if ((double)groups * share > 1)
        groups = trd_max((int64_t)(1 / share), 1);

    dispatch->pipeline = call->plan.pipelines[pass];
    dispatch->first_group = (uint32_t)first_group;
    dispatch->groups = (uint32_t)groups;
    dispatch->barrier = dispatch->cut = false;
    dispatch->params_size = from->arguments.params_size;
    memcpy(dispatch->params, from->arguments.params, sizeof dispatch->params);
    dispatch->extras = from->extras;
    return (double)groups * share;
}
