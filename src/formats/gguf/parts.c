#include "formats/gguf/parts.h"

#include <stdio.h>

#include "common/numbers.h"

// What a file says of the whole. One that is not split is the only part.
typedef struct split {
    int index, count;
    int64_t tensors; // in all the parts
} split;

static trd_status read_split(const trd_gguf *file, split *found, trd_error *error)
{
    trd_fields fields;
    trd_gguf_fields(file, &fields, error);
    // Merging the parts leaves the keys in, with a count of 0.
    found->count = (int)trd_max(trd_field_whole(&fields, "split.count", UINT16_MAX, 0), 1);
    found->index = (int)trd_field_whole(&fields, "split.no", found->count - 1, 0);
    found->tensors = found->count == 1 ? (int64_t)file->tensor_count
                                       : trd_field_whole(&fields, "split.tensors.count", INT32_MAX,
                                                         TRD_FIELD_REQUIRED);
    return trd_fields_close(&fields);
}

static trd_status open_first(trd_gguf *file, const char *path, split *whole, trd_error *error)
{
    TRD_TRY(trd_gguf_open(file, path, error));
    TRD_TRY(read_split(file, whole, error));
    if (whole->index > 0)
        return TRD_FAIL(error, TRD_INVALID, "%s: it is part %d of %d; give the first part", path,
                        whole->index + 1, whole->count);
    return TRD_OK;
}

trd_status trd_gguf_open_first(trd_gguf *file, const char *path, trd_error *error)
{
    split whole;
    return open_first(file, path, &whole, error);
}

static trd_status path_of_part(const trd_path *first, split part, trd_path *path, trd_error *error)
{
    char ending[48];
    size_t size = (size_t)snprintf(ending, sizeof ending, "-00001-of-%05d.gguf", part.count);
    size_t length = strlen(first->text);
    if (length < size || strcmp(first->text + length - size, ending) != 0)
        return TRD_FAIL(error, TRD_IO,
                        "%s: it is the first of %d parts; end its name with \"%s\", so that the "
                        "others can be found",
                        first->text, part.count, ending);
    *path = *first;
    snprintf(path->text + length - size, size + 1, "-%05d-of-%05d.gguf", part.index + 1,
             part.count);
    return TRD_OK;
}

static trd_status add_part(trd_gguf_parts *parts, split wanted, trd_error *error)
{
    trd_path path;
    TRD_TRY(path_of_part(&parts->items[0].path, wanted, &path, error));
    if (!TRD_RESERVE(*parts, 1))
        return TRD_NO_MEMORY(error);
    trd_gguf *file = &parts->items[parts->count++];
    TRD_TRY(trd_gguf_open(file, path.text, error));
    split found;
    TRD_TRY(read_split(file, &found, error));
    if (found.index != wanted.index || found.count != wanted.count)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: its keys make it part %d of %d" TRD_DAMAGED,
                        path.text, found.index + 1, found.count);
    return TRD_OK;
}

trd_status trd_gguf_parts_open(trd_gguf_parts *parts, const char *path, trd_error *error)
{
    if (!TRD_RESERVE(*parts, 1))
        return TRD_NO_MEMORY(error);
    split part;
    TRD_TRY(open_first(&parts->items[parts->count++], path, &part, error));
    size_t tensors = parts->items[0].tensor_count;
    while (++part.index < part.count) {
        TRD_TRY(add_part(parts, part, error));
        tensors += parts->items[part.index].tensor_count;
    }
    if (tensors != (size_t)part.tensors)
        return TRD_FAIL(
            error, TRD_BAD_FILE,
            "%s: \"split.tensors.count\" is %lld, but the parts hold %zu; take them all "
            "from the same model",
            path, (long long)part.tensors, tensors);
    return TRD_OK;
}

void trd_gguf_parts_close(trd_gguf_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        trd_gguf_close(&parts->items[i]);
    free(parts->items);
}
