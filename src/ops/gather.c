// Gathering rows of a table.
#include "common/sized.h"
#include "kernels/gather/params.h"
#include "kernels/tables.h"
#include "ops/matrix.h"
#include "ops/operator.h"
#include "ops/views.h"

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_gather_desc *desc = descriptor;
    trd_weights table;
    TRD_TRY(trd_door_matrix(door, desc->weights, "table", &desc->table, &table));
    TRD_TRY(trd_door_tensor(door, "ids", &desc->ids, 1, TRD_INDICES));
    int64_t shape[] = {desc->ids.shape[0], table.inputs};
    TRD_TRY(
        trd_door_shaped(door, "residual", &desc->residual, 2, shape, TRD_OPTIONAL | TRD_IN_PLACE));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, 2, shape, TRD_WRITES));

    trd_gather_constants constants = {table.type, desc->residual.type, desc->out.type, 0};
    trd_gather_params params = {
        .table = table.matrix,
        .ids = trd_address(&desc->ids),
        .residual = trd_address(&desc->residual),
        .residual_stride = trd_byte_stride(&desc->residual, 0),
        .residual_step = trd_byte_stride(&desc->residual, 1),
        .result = trd_address(&desc->out),
        .result_stride = trd_byte_stride(&desc->out, 0),
        .result_step = trd_byte_stride(&desc->out, 1),
        .table_rows = (uint32_t)table.outputs,
        .count = (uint32_t)shape[0],
        .width = (uint32_t)shape[1],
    };
    if (trd_matrix_aligned_to(&table, 4) && trd_aligned_to(&desc->residual, 4) &&
        trd_aligned_to(&desc->out, 4))
        job->properties = TRD_QUADS;
    job->m = shape[0];
    job->n = shape[1] > 0;
    job->k = shape[1];
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_gather_operator = {
    .kind = TRD_OP_GATHER,
    .name = "gather",
    .defaults = &(const trd_gather_desc){.weights = NULL},
    .size = sizeof(trd_gather_desc),
    .first_size = TRD_SIZE_THROUGH(trd_gather_desc, out),
    .tables = trd_gather_tables,
    .describe = describe,
};
