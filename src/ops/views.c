#include "ops/views.h"

#include "common/numbers.h"

uint64_t trd_address(const trd_tensor *tensor)
{
    if (tensor->type == TRD_NONE)
        return 0;
    enum { STAND_IN = 1 << 16 }; // for the buffer that a plan lacks, since 0 means no tensor
    return (tensor->buffer ? tensor->buffer->address : STAND_IN) + tensor->offset;
}

int64_t trd_elements(const trd_tensor *tensor)
{
    uint64_t elements = 1; // unsigned, since the axes before an empty one may multiply to anything
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        elements *= (uint64_t)tensor->shape[axis];
    return (int64_t)elements;
}

int64_t trd_stride(const trd_tensor *tensor, int32_t axis)
{
    if (tensor->type == TRD_NONE)
        return 0;
    return tensor->shape[axis] > 1 ? tensor->strides[axis] : axis == tensor->rank - 1;
}

uint64_t trd_byte_stride(const trd_tensor *tensor, int32_t axis)
{
    return (uint64_t)trd_stride(tensor, axis) * trd_type_size(tensor->type);
}

bool trd_aligned_to(const trd_tensor *tensor, int64_t run)
{
    if (tensor->type == TRD_NONE)
        return true;
    int32_t last = tensor->rank - 1;
    bool aligned = trd_address(tensor) % ((uint64_t)run * trd_type_size(tensor->type)) == 0 &&
                   trd_stride(tensor, last) == 1 && tensor->shape[last] % run == 0;
    for (int32_t axis = 0; axis < last; axis++)
        aligned = aligned && trd_stride(tensor, axis) % run == 0;
    return aligned;
}

bool trd_aligned_to_16_bytes(const trd_tensor *tensor)
{
    return trd_aligned_to(tensor, 16 / trd_max((int64_t)trd_type_size(tensor->type), 1));
}

trd_heads trd_heads_of(const trd_tensor *tensor)
{
    return (trd_heads){trd_address(tensor), trd_byte_stride(tensor, 0), trd_byte_stride(tensor, 1)};
}

// Whether, in every tensor, `axis` carries on where the `length` entries inside it leave off.
static bool continues(size_t count, const trd_tensor *const *tensors, int32_t axis, int32_t inner,
                      int64_t length)
{
    for (size_t t = 0; t < count; t++)
        if (trd_byte_stride(tensors[t], axis) != trd_byte_stride(tensors[t], inner) * length)
            return false;
    return length * tensors[0]->shape[axis] <= INT32_MAX;
}

uint32_t trd_rows_of(size_t count, const trd_tensor *const *tensors, bool merge_width,
                     trd_row_space *space, trd_rows *const *rows)
{
    const trd_tensor *first = tensors[0];
    int32_t inner = first->rank - 1; // the fastest axis of the run being merged
    *space = (trd_row_space){.count = 1, .width = (uint32_t)first->shape[inner]};
    bool quads = true;
    for (size_t t = 0; t < count; t++) {
        *rows[t] = (trd_rows){trd_address(tensors[t]), trd_byte_stride(tensors[t], inner), {0}};
        quads = quads && trd_aligned_to(tensors[t], 4);
    }

    uint32_t *run = merge_width ? &space->width : NULL;
    for (int32_t axis = inner - 1; axis >= 0; axis--) {
        uint32_t length = (uint32_t)first->shape[axis];
        if (length == 1)
            continue;
        if (run && continues(count, tensors, axis, inner, *run)) {
            *run *= length;
        } else {
            for (size_t t = 0; t < count; t++)
                rows[t]->strides[space->axes] = trd_byte_stride(tensors[t], axis);
            run = &space->shape[space->axes++];
            *run = length;
            inner = axis;
        }
    }
    for (uint32_t axis = 0; axis < space->axes; axis++)
        space->count *= space->shape[axis];
    return quads ? TRD_QUADS : 0;
}
