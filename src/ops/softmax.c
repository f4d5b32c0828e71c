// Softmax over rows.
#include <math.h>

#include "common/sized.h"
#include "kernels/softmax/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_softmax_desc *desc = descriptor;
    TRD_TRY(trd_door_tensor(door, "x", &desc->x, TRD_ANY_RANK, TRD_IN_PLACE));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, desc->x.rank, desc->x.shape, TRD_WRITES));
    if (!isfinite(desc->scale))
        return TRD_REFUSE(door, "scale is %g, and must be finite", desc->scale);

    trd_softmax_constants constants = {desc->x.type, desc->out.type};
    trd_softmax_params params = {.scale = desc->scale};
    job->properties = trd_rows_of(2, (const trd_tensor *[]){&desc->x, &desc->out}, false,
                                  &params.space, (trd_rows *[]){&params.x, &params.result});
    job->m = params.space.count;
    job->n = params.space.width > 0;
    job->k = params.space.width;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_softmax_operator = {
    .kind = TRD_OP_SOFTMAX,
    .name = "softmax",
    .defaults = &(const trd_softmax_desc){.scale = 1},
    .size = sizeof(trd_softmax_desc),
    .first_size = TRD_SIZE_THROUGH(trd_softmax_desc, scale),
    .tables = trd_softmax_tables,
    .describe = describe,
};
