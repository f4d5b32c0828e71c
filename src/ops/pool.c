// Pooling packed sequences.
#include "common/sized.h"
#include "kernels/pool/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_pool_desc *desc = descriptor;
    TRD_TRY(trd_door_choice(door, "pooling", (int)desc->pooling, TRD_POOL_WEIGHTED_MEAN));
    TRD_TRY(trd_door_tensor(door, "x", &desc->x, 2, TRD_READS));
    TRD_TRY(trd_door_starts(door, "starts", &desc->starts, TRD_READS));
    int64_t shape[] = {desc->starts.shape[0] - 1, desc->x.shape[1]};
    TRD_TRY(trd_door_vector(door, "skip", &desc->skip, shape[0], TRD_INTEGERS | TRD_OPTIONAL));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, 2, shape, TRD_WRITES));

    trd_pool_constants constants = {desc->pooling, desc->x.type, desc->out.type};
    trd_pool_params params = {
        .x = trd_address(&desc->x),
        .x_stride = trd_byte_stride(&desc->x, 0),
        .x_step = trd_byte_stride(&desc->x, 1),
        .result = trd_address(&desc->out),
        .result_stride = trd_byte_stride(&desc->out, 0),
        .result_step = trd_byte_stride(&desc->out, 1),
        .starts = trd_address(&desc->starts),
        .skip = trd_address(&desc->skip),
        .tokens = (uint32_t)desc->x.shape[0],
        .width = (uint32_t)shape[1],
    };
    if (trd_aligned_to(&desc->x, 4) && trd_aligned_to(&desc->out, 4))
        job->properties = TRD_QUADS;
    job->m = shape[0];
    job->n = shape[1];
    job->k = trd_ceil_div(desc->x.shape[0], trd_max(shape[0], 1));
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_pool_operator = {
    .kind = TRD_OP_POOL,
    .name = "pool",
    .defaults = &(const trd_pool_desc){.pooling = TRD_POOL_MEAN},
    .size = sizeof(trd_pool_desc),
    .first_size = TRD_SIZE_THROUGH(trd_pool_desc, pooling),
    .tables = trd_pool_tables,
    .describe = describe,
};
