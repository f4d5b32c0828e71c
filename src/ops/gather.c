// Gathering rows of a table. Dequantizing is gathering them all.
#include "common/sized.h"
#include "kernels/gather/params.h"
#include "kernels/tables.h"
#include "ops/matrix.h"
#include "ops/operator.h"
#include "ops/views.h"

static const char *const properties[] = {
    "it needs a table that is not quantized",
    "it needs a quantized table",
};

static void fill_job(const trd_gather_desc *desc, const trd_weights *table, trd_job *job)
{
    job->m = desc->out.shape[0];
    job->n = table->inputs;
    trd_gather_constants constants = {table->type, desc->residual.type, desc->out.type,
                                      table->coding};
    trd_gather_params params = {
        .table = table->matrix,
        .ids = trd_address(&desc->ids),
        .residual = trd_address(&desc->residual),
        .residual_stride = trd_byte_stride(&desc->residual, 0),
        .residual_step = trd_byte_stride(&desc->residual, 1),
        .result = trd_address(&desc->out),
        .result_stride = trd_byte_stride(&desc->out, 0),
        .result_step = trd_byte_stride(&desc->out, 1),
        .table_rows = (uint32_t)table->outputs,
        .count = (uint32_t)job->m,
        .width = (uint32_t)job->n,
    };
    job->properties = table->coding ? TRD_TABLE_PACKED : TRD_TABLE_PLAIN;
    if ((table->coding || trd_matrix_aligned_to(table, 4)) && trd_aligned_to(&desc->residual, 4) &&
        trd_aligned_to(&desc->out, 4))
        job->properties |= TRD_QUADS;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
}

static trd_status describe_gather(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_gather_desc *desc = descriptor;
    trd_weights table;
    TRD_TRY(trd_door_matrix(door, desc->weights, "table", &desc->table, &table));
    TRD_TRY(trd_door_tensor(door, "ids", &desc->ids, 1, TRD_INDICES));
    int64_t shape[] = {desc->ids.shape[0], table.inputs};
    TRD_TRY(
        trd_door_shaped(door, "residual", &desc->residual, 2, shape, TRD_OPTIONAL | TRD_IN_PLACE));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, 2, shape, TRD_WRITES));
    fill_job(desc, &table, job);
    return TRD_OK;
}

static trd_status describe_dequantize(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_dequantize_desc *desc = descriptor;
    if (!desc->weights)
        return TRD_REFUSE(door, "weights is NULL");
    trd_gather_desc gather = {.out = desc->out};
    trd_weights table;
    TRD_TRY(trd_door_matrix(door, desc->weights, "table", &gather.table, &table));
    int64_t shape[] = {table.outputs, table.inputs};
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, 2, shape, TRD_WRITES));
    fill_job(&gather, &table, job);
    return TRD_OK;
}

const trd_operator trd_gather_operator = {
    .kind = TRD_OP_GATHER,
    .name = "gather",
    .defaults = &(const trd_gather_desc){.weights = NULL},
    .size = sizeof(trd_gather_desc),
    .first_size = TRD_SIZE_THROUGH(trd_gather_desc, out),
    .tables = trd_gather_tables,
    .properties = properties,
    .describe = describe_gather,
};

const trd_operator trd_dequantize_operator = {
    .kind = TRD_OP_DEQUANTIZE,
    .name = "dequantize",
    .defaults = &(const trd_dequantize_desc){.weights = NULL},
    .size = sizeof(trd_dequantize_desc),
    .first_size = TRD_SIZE_THROUGH(trd_dequantize_desc, out),
    .tables = trd_gather_tables,
    .properties = properties,
    .describe = describe_dequantize,
};
