// Element-wise functions of one or two tensors.
#include <math.h>

#include "common/sized.h"
#include "kernels/elementwise/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

// Views `input` in the shape of `out`, repeating it along the axes that it lacks.
static trd_status broadcast(const trd_door *door, const char *name, const trd_tensor *input,
                            const trd_tensor *out, trd_tensor *view)
{
    *view = *input;
    if (input->type == TRD_NONE)
        return TRD_OK;
    bool fits = input->rank <= out->rank;
    view->rank = out->rank;
    for (int32_t axis = 0; fits && axis < out->rank; axis++) {
        int32_t own = axis - (out->rank - input->rank);
        bool repeats = own < 0 || input->shape[own] == 1;
        fits = repeats || input->shape[own] == out->shape[axis];
        view->shape[axis] = out->shape[axis];
        view->strides[axis] = repeats ? 0 : input->strides[own];
    }
    return fits ? TRD_OK
                : TRD_REFUSE(door, "%s is %s, which does not broadcast to out's %s", name,
                             TRD_SHAPE(input), TRD_SHAPE(out));
}

// The types that `a` and `out` may have.
static unsigned types_for(const trd_elementwise_desc *desc)
{
    switch (desc->function) {
    case TRD_FUNCTION_COPY: return desc->a.type == TRD_I32 ? TRD_INTEGERS : TRD_OR_FP8;
    case TRD_FUNCTION_SCALE:
    case TRD_FUNCTION_UNSCALE: return TRD_OR_FP8;
    default: return 0;
    }
}

static trd_status check(const trd_elementwise_desc *desc, trd_door *door)
{
    TRD_TRY(trd_door_choice(door, "function", (int)desc->function, TRD_FUNCTION_UNSCALE));
    if (desc->function == TRD_FUNCTION_UNSCALE && (!isfinite(desc->scale) || desc->scale == 0))
        return TRD_REFUSE(door, "scale is %g, and a divisor must be finite and not 0", desc->scale);
    unsigned kind = types_for(desc);
    TRD_TRY(trd_door_tensor(door, "a", &desc->a, TRD_ANY_RANK, kind | TRD_IN_PLACE));
    if (desc->function == TRD_FUNCTION_ADD || desc->function == TRD_FUNCTION_MUL ||
        desc->function == TRD_FUNCTION_SILU_MUL)
        TRD_TRY(trd_door_tensor(door, "b", &desc->b, TRD_ANY_RANK, TRD_IN_PLACE));
    else if (desc->b.type != TRD_NONE)
        return TRD_REFUSE(door, "b is given, but function %d takes only a", (int)desc->function);
    return trd_door_tensor(door, "out", &desc->out, TRD_ANY_RANK, kind | TRD_WRITES);
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_elementwise_desc *desc = descriptor;
    TRD_TRY(check(desc, door));
    trd_tensor a, b;
    TRD_TRY(broadcast(door, "a", &desc->a, &desc->out, &a));
    TRD_TRY(broadcast(door, "b", &desc->b, &desc->out, &b));

    trd_elementwise_constants constants = {desc->function, a.type, b.type, desc->out.type};
    trd_elementwise_params params = {.scale = desc->scale};
    job->properties =
        trd_rows_of(3, (const trd_tensor *[]){&desc->out, &a, &b}, true, &params.space,
                    (trd_rows *[]){&params.result, &params.a, &params.b});
    job->m = params.space.count;
    job->n = params.space.width;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_elementwise_operator = {
    .kind = TRD_OP_ELEMENTWISE,
    .name = "elementwise",
    .defaults = &(const trd_elementwise_desc){.function = TRD_FUNCTION_COPY, .scale = 1},
    .size = sizeof(trd_elementwise_desc),
    .first_size = TRD_SIZE_THROUGH(trd_elementwise_desc, scale),
    .tables = trd_elementwise_tables,
    .describe = describe,
};
