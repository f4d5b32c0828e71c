// Merging the results of attention over parts of the keys.
#include "common/sized.h"
#include "kernels/merge/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

static trd_tensor first_part(trd_tensor tensor)
{
    tensor.rank--;
    memmove(tensor.shape, tensor.shape + 1, (size_t)tensor.rank * sizeof *tensor.shape);
    memmove(tensor.strides, tensor.strides + 1, (size_t)tensor.rank * sizeof *tensor.strides);
    return tensor;
}

// The view with a last axis of `width` repeats of each entry, so that it has the rows of `out`.
static trd_tensor repeated(trd_tensor lse, int64_t width)
{
    if (lse.type != TRD_NONE) {
        lse.shape[lse.rank] = width;
        lse.strides[lse.rank++] = 0;
    }
    return lse;
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_merge_desc *desc = descriptor;
    const trd_tensor *parts = &desc->parts;
    TRD_TRY(trd_door_tensor(door, "parts", parts, TRD_ANY_RANK, TRD_DENSE_ROWS));
    int32_t rank = parts->rank;
    int64_t width = parts->shape[rank - 1];
    if (rank < 2 || width == 0)
        return TRD_REFUSE(door, "parts is %s, and must have rank 2 or more and a width above 0",
                          TRD_SHAPE(parts));
    TRD_TRY(
        trd_door_shaped(door, "part_lse", &desc->part_lse, rank - 1, parts->shape, TRD_ONLY_F32));
    TRD_TRY(trd_door_shaped(door, "out", &desc->out, rank - 1, parts->shape + 1,
                            TRD_WRITES | TRD_DENSE_ROWS));
    TRD_TRY(trd_door_shaped(door, "lse", &desc->lse, rank - 2, parts->shape + 1,
                            TRD_WRITES | TRD_OPTIONAL | TRD_ONLY_F32));

    trd_merge_constants constants = {parts->type, desc->out.type, desc->lse.type != TRD_NONE};
    trd_merge_params params = {
        .part_stride = trd_byte_stride(parts, 0),
        .part_lse_stride = trd_byte_stride(&desc->part_lse, 0),
        .count = (uint32_t)parts->shape[0],
    };
    trd_tensor part = first_part(*parts), part_lse = repeated(first_part(desc->part_lse), width);
    trd_tensor lse = repeated(desc->lse, width);
    trd_rows_of(4, (const trd_tensor *[]){&desc->out, &part, &part_lse, &lse}, false, &params.space,
                (trd_rows *[]){&params.result, &params.parts, &params.part_lse, &params.lse});
    job->properties = trd_aligned_to(parts, 4) && trd_aligned_to(&desc->out, 4) ? TRD_QUADS : 0;
    job->m = params.space.count;
    job->n = width;
    job->k = params.count;
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

const trd_operator trd_merge_operator = {
    .kind = TRD_OP_MERGE,
    .name = "merge",
    .defaults = &(const trd_merge_desc){.op.size = 0},
    .size = sizeof(trd_merge_desc),
    .first_size = TRD_SIZE_THROUGH(trd_merge_desc, lse),
    .tables = trd_merge_tables,
    .describe = describe,
};
