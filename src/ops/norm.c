// RMSNorm and LayerNorm.
#include "common/sized.h"
#include "kernels/norm/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

static trd_status check(const trd_norm_desc *desc, trd_door *door)
{
    const trd_tensor *x = &desc->x;
    TRD_TRY(trd_door_choice(door, "norm", (int)desc->norm, TRD_NORM_LAYER));
    TRD_TRY(trd_door_tensor(door, "x", x, TRD_ANY_RANK, TRD_IN_PLACE));
    TRD_TRY(trd_door_vector(door, "weight", &desc->weight, x->shape[x->rank - 1], TRD_OPTIONAL));
    TRD_TRY(trd_door_vector(door, "bias", &desc->bias, x->shape[x->rank - 1], TRD_OPTIONAL));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, x->rank, x->shape, TRD_WRITES));
    TRD_TRY(trd_door_shaped(door, "out_copy", &desc->out_copy, x->rank, x->shape,
                            TRD_WRITES | TRD_OPTIONAL));
    return trd_door_epsilon(door, desc->epsilon);
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_norm_desc *desc = descriptor;
    TRD_TRY(check(desc, door));
    trd_norm_constants constants = {
        .centred = desc->norm == TRD_NORM_LAYER,
        .x_type = desc->x.type,
        .weight_type = desc->weight.type,
        .bias_type = desc->bias.type,
        .out_type = desc->out.type,
        .copy_type = desc->out_copy.type,
    };
    trd_norm_params params = {
        .weight = trd_address(&desc->weight),
        .bias = trd_address(&desc->bias),
        .epsilon = desc->epsilon,
    };
    uint32_t quads =
        trd_rows_of(3, (const trd_tensor *[]){&desc->x, &desc->out, &desc->out_copy}, false,
                    &params.space, (trd_rows *[]){&params.x, &params.result, &params.copy});
    if (trd_aligned_to(&desc->weight, 4) && trd_aligned_to(&desc->bias, 4))
        job->properties = quads;
    job->m = params.space.count;
    job->n = params.space.width > 0;
    job->k = params.space.width;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_norm_operator = {
    .kind = TRD_OP_NORM,
    .name = "norm",
    .defaults = &(const trd_norm_desc){.norm = TRD_NORM_RMS, .epsilon = 1e-6F},
    .size = sizeof(trd_norm_desc),
    .first_size = TRD_SIZE_THROUGH(trd_norm_desc, epsilon),
    .tables = trd_norm_tables,
    .describe = describe,
};
