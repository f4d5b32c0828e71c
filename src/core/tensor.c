// Making views.
#include "treadle/tensor.h"

// Operators refuse it for its rank. Its type keeps it from passing for a tensor left out.
static const trd_tensor wrong_view = {.type = TRD_F32, .rank = -1};

static bool has_axis(const trd_tensor *tensor, int32_t axis)
{
    return axis >= 0 && axis < tensor->rank && tensor->rank <= TRD_MAX_RANK;
}

trd_tensor trd_tensor_of(trd_buffer *buffer, uint64_t offset, trd_type type, int32_t rank,
                         const int64_t *shape)
{
    if (rank < 1 || rank > TRD_MAX_RANK || !shape)
        return wrong_view;
    trd_tensor tensor = {.buffer = buffer, .offset = offset, .type = type, .rank = rank};
    int64_t stride = 1;
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = stride;
        if (shape[axis] > 1 && __builtin_mul_overflow(stride, shape[axis], &stride))
            return wrong_view;
    }
    return tensor;
}

trd_tensor trd_tensor_slice(trd_tensor tensor, int32_t axis, int64_t first, int64_t count)
{
    if (!has_axis(&tensor, axis) || first < 0 || count < 0 || count > tensor.shape[axis] ||
        first > tensor.shape[axis] - count)
        return wrong_view;
    uint64_t skipped;
    if (__builtin_mul_overflow(first, tensor.strides[axis], &skipped) ||
        __builtin_mul_overflow(skipped, trd_type_size(tensor.type), &skipped) ||
        __builtin_add_overflow(tensor.offset, skipped, &tensor.offset))
        return wrong_view;
    tensor.shape[axis] = count;
    return tensor;
}

trd_tensor trd_tensor_transpose(trd_tensor tensor, int32_t axis_a, int32_t axis_b)
{
    if (!has_axis(&tensor, axis_a) || !has_axis(&tensor, axis_b))
        return wrong_view;
    trd_tensor result = tensor;
    result.shape[axis_a] = tensor.shape[axis_b];
    result.shape[axis_b] = tensor.shape[axis_a];
    result.strides[axis_a] = tensor.strides[axis_b];
    result.strides[axis_b] = tensor.strides[axis_a];
    return result;
}
