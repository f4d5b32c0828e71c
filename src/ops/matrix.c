#include "ops/matrix.h"

#include "ops/views.h"

trd_status trd_door_strides(const trd_door *door, const char *name, const trd_tensor *tensor,
                            uint32_t *stride, uint32_t *step)
{
    *stride = *step = 0;
    if (tensor->type == TRD_NONE)
        return TRD_OK;
    int64_t between_rows = tensor->rank == 2 ? trd_stride(tensor, 0) : 0;
    int64_t within_row = trd_stride(tensor, tensor->rank - 1);
    if (between_rows > UINT32_MAX || within_row > UINT32_MAX)
        return TRD_FAIL(door->error, TRD_UNSUPPORTED,
                        "%s has strides %s, and the limit is 2^32 - 1", name,
                        trd_shape_string(tensor->rank, tensor->strides).text);
    *stride = (uint32_t)between_rows;
    *step = (uint32_t)within_row;
    return TRD_OK;
}

trd_status trd_door_matrix(trd_door *door, const trd_weights *weights, const char *name,
                           const trd_tensor *tensor, trd_weights *result)
{
    if ((weights != NULL) == (tensor->type != TRD_NONE))
        return TRD_REFUSE(door, "give one of weights and %s, not %s", name,
                          weights ? "both" : "neither");
    if (weights && weights->backend != door->backend)
        return TRD_REFUSE(door, "the weights belong to another device");
    if (weights) {
        *result = *weights;
        return TRD_OK;
    }
    TRD_TRY(trd_door_tensor(door, name, tensor, 2, TRD_READS));
    *result = (trd_weights){
        .backend = door->backend,
        .type = tensor->type,
        .outputs = tensor->shape[0],
        .inputs = tensor->shape[1],
        .matrix = {.address = trd_address(tensor), .panel = 1},
    };
    if (tensor->type == TRD_F16)
        result->matrix.f16_scale = 1;
    return trd_door_strides(door, name, tensor, &result->matrix.stride, &result->matrix.step);
}

const char *trd_weights_kind(const trd_weights *weights)
{
    return weights->coding ? trd_format_name(weights->format) : trd_type_name(weights->type);
}

bool trd_matrix_aligned_to(const trd_weights *weights, int64_t run)
{
    const trd_matrix *matrix = &weights->matrix;
    return matrix->panel == 1 && matrix->step == 1 && matrix->stride % run == 0 &&
           matrix->address % ((uint64_t)run * trd_type_size(weights->type)) == 0;
}
