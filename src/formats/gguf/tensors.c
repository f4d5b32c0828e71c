// Checking a GGUF file's list of tensors against the file.
#include <stdlib.h>

#include "formats/gguf/header.h"

enum {
    MOST_TENSORS = 1 << 20,               // far more than the most layers can use
    LEAST_ENTRY_SIZE = 8 + 1 + 4 + 4 + 8, // a name of one byte, and no dimensions
};

static trd_status count_bytes(trd_gguf_tensor *tensor, trd_error *error)
{
    const trd_ggml_type *type = tensor->type;
    if (tensor->dimensions[0] % type->block_elements != 0)
        return TRD_FAIL(
            error, TRD_BAD_FILE, "its rows of %llu are not whole %s blocks of %u" TRD_DAMAGED,
            (unsigned long long)tensor->dimensions[0], type->name, type->block_elements);
    tensor->size = type->block_bytes;
    for (int axis = 0; axis < TRD_GGUF_MOST_AXES; axis++) {
        uint64_t count = tensor->dimensions[axis] / (axis == 0 ? type->block_elements : 1);
        if (count == 0 || tensor->size > INT64_MAX / count)
            return TRD_FAIL(error, TRD_BAD_FILE, "dimension %d is an impossible %llu" TRD_DAMAGED,
                            axis, (unsigned long long)tensor->dimensions[axis]);
        tensor->size *= count;
    }
    return TRD_OK;
}

// Reads what follows the name.
static trd_status read_entry(trd_cursor *cursor, trd_gguf_tensor *tensor, trd_error *error)
{
    tensor->rank = (uint32_t)trd_cursor_number(cursor, 4);
    if (tensor->rank > TRD_GGUF_MOST_AXES)
        return TRD_FAIL(error, TRD_BAD_FILE, "its rank is %u, and the most is %d" TRD_DAMAGED,
                        tensor->rank, TRD_GGUF_MOST_AXES);
    for (uint32_t axis = 0; axis < TRD_GGUF_MOST_AXES; axis++)
        tensor->dimensions[axis] = axis < tensor->rank ? trd_cursor_number(cursor, 8) : 1;
    uint32_t type = (uint32_t)trd_cursor_number(cursor, 4);
    tensor->offset = trd_cursor_number(cursor, 8);
    TRD_TRY(trd_cursor_check(cursor, "its entry", error));
    tensor->type = trd_ggml_type_of(type);
    if (!tensor->type)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "it has the unknown type %u" TRD_GGML_REMEDY, type);
    return count_bytes(tensor, error);
}

// `taken` is where the tensor before it ends.
static trd_status check_place(const trd_gguf *file, const trd_gguf_tensor *tensor, uint64_t taken,
                              uint64_t alignment, trd_error *error)
{
    size_t size = file->mapping.size;
    size_t room = size > file->data_offset ? size - file->data_offset : 0;
    if (tensor->offset % alignment != 0)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "its offset, %llu, is not a multiple of the alignment, %llu" TRD_DAMAGED,
                        (unsigned long long)tensor->offset, (unsigned long long)alignment);
    if (tensor->offset < taken)
        return TRD_FAIL(error, TRD_BAD_FILE, "it overlaps another tensor" TRD_DAMAGED);
    if (tensor->offset > room || tensor->size > room - tensor->offset)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "it needs %llu bytes at offset %llu, but the data is cut short at "
                        "%zu" TRD_DAMAGED,
                        (unsigned long long)tensor->size, (unsigned long long)tensor->offset, room);
    return TRD_OK;
}

static int by_place(const void *left, const void *right)
{
    const trd_gguf_tensor *a = left;
    const trd_gguf_tensor *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static trd_status check_places(trd_gguf *file, uint64_t alignment, trd_error *error)
{
    qsort(file->tensors, file->tensor_count, sizeof *file->tensors, by_place);
    uint64_t taken = 0;
    for (size_t i = 0; i < file->tensor_count; i++) {
        const trd_gguf_tensor *tensor = &file->tensors[i];
        TRD_TRY(
            trd_within(tensor->name, check_place(file, tensor, taken, alignment, error), error));
        taken = tensor->offset + tensor->size;
    }
    return TRD_OK;
}

trd_status trd_gguf_read_tensors(trd_gguf *file, trd_cursor *cursor, uint64_t count,
                                 uint64_t alignment, trd_error *error)
{
    if (!trd_cursor_holds(cursor, count, LEAST_ENTRY_SIZE))
        return TRD_FAIL(error, TRD_BAD_FILE, "it claims %llu tensors, in %zu bytes" TRD_DAMAGED,
                        (unsigned long long)count, file->mapping.size);
    if (count > MOST_TENSORS)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "it claims %llu tensors, and the limit is %d" TRD_DAMAGED,
                        (unsigned long long)count, MOST_TENSORS);
    file->tensors = calloc((size_t)count + 1, sizeof *file->tensors);
    if (!file->tensors)
        return TRD_NO_MEMORY(error);
    file->tensor_count = (size_t)count;
    for (size_t i = 0; i < file->tensor_count; i++) {
        trd_gguf_tensor *tensor = &file->tensors[i];
        TRD_TRY(trd_gguf_read_name(cursor, "tensor", i, tensor->name, sizeof tensor->name, error));
        TRD_TRY(trd_within(tensor->name, read_entry(cursor, tensor, error), error));
    }
    size_t header_size = file->mapping.size - cursor->left;
    file->data_offset = (header_size + alignment - 1) / alignment * alignment;
    return check_places(file, alignment, error);
}
