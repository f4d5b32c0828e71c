// Checking a safetensors header against its file, and finding tensors in it.
#include "formats/safetensors.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/json_problem.h"
#include "common/json_text.h"
#include "common/numbers.h"

#define REMEDY "; choose F32, F16, BF16 or bitsandbytes weights, or a GGUF file"

enum {
    LENGTH_SIZE = 8,
    LONGEST_HEADER = 100 * 1000 * 1000, // the format's own limit
};

typedef struct dtype {
    const char *name;
    uint64_t size;
    trd_type type; // TRD_NONE: a file may hold it, but a model cannot use it
} dtype;

static const dtype *find_dtype(const char *name)
{
    static const dtype known[] = {
        {"F32", 4, TRD_F32},      {"F16", 2, TRD_F16},      {"BF16", 2, TRD_BF16},
        {"F64", 8, TRD_NONE},     {"I64", 8, TRD_NONE},     {"U64", 8, TRD_NONE},
        {"I32", 4, TRD_NONE},     {"U32", 4, TRD_NONE},     {"I16", 2, TRD_NONE},
        {"U16", 2, TRD_NONE},     {"I8", 1, TRD_NONE},      {"U8", 1, TRD_NONE},
        {"F8_E4M3", 1, TRD_NONE}, {"F8_E5M2", 1, TRD_NONE}, {"BOOL", 1, TRD_NONE},
    };
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return &known[i];
    return NULL;
}

// What the header says of one tensor.
typedef struct entry {
    const char *name;
    const dtype *dtype;
    const json_t *shape;
    uint64_t begin, end;
} entry;

static bool is_size(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

// False if the shape is not a list of sizes, or its product wraps.
static bool count_bytes(const json_t *shape, uint64_t element_size, uint64_t *bytes)
{
    *bytes = element_size;
    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        const json_t *value = json_array_get(shape, axis);
        uint64_t size = (uint64_t)json_integer_value(value);
        if (!is_size(value) || (size > 0 && *bytes > UINT64_MAX / size))
            return false;
        *bytes *= size;
    }
    return json_is_array(shape);
}

static trd_status read_entry(const trd_safetensors *file, const char *name, entry *tensor,
                             trd_error *error)
{
    const json_t *fields = json_object_get(file->header, name);
    const char *type = json_string_value(json_object_get(fields, "dtype"));
    if (!type)
        return TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" has no \"dtype\"" TRD_DAMAGED, name);
    *tensor = (entry){name, find_dtype(type), json_object_get(fields, "shape"), 0, 0};
    if (!tensor->dtype)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "\"%s\" has the unknown \"dtype\" %s" REMEDY, name,
                        type);
    uint64_t bytes;
    if (!count_bytes(tensor->shape, tensor->dtype->size, &bytes))
        return TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" has an impossible \"shape\"" TRD_DAMAGED,
                        name);

    const json_t *offsets = json_object_get(fields, "data_offsets");
    const json_t *begin = json_array_get(offsets, 0);
    const json_t *end = json_array_get(offsets, 1);
    tensor->begin = (uint64_t)json_integer_value(begin);
    tensor->end = (uint64_t)json_integer_value(end);
    if (json_array_size(offsets) != 2 || !is_size(begin) || !is_size(end) ||
        tensor->begin > tensor->end)
        return TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" has impossible \"data_offsets\"" TRD_DAMAGED,
                        name);
    if (tensor->end - tensor->begin != bytes)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "\"%s\" needs %llu bytes, but its \"data_offsets\" span %llu" TRD_DAMAGED,
                        name, (unsigned long long)bytes,
                        (unsigned long long)(tensor->end - tensor->begin));
    if (tensor->end > file->mapping.size - file->data_offset)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "\"%s\" ends at byte %llu, but the file is cut short at %zu" TRD_DAMAGED,
                        name, (unsigned long long)(tensor->end + file->data_offset),
                        file->mapping.size);
    return TRD_OK;
}

static int by_place(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

// The format requires that the tensors cover the data exactly once. `entries` is working room.
static trd_status check_entries(const trd_safetensors *file, entry *entries, trd_error *error)
{
    size_t count = 0;
    for (void *at = json_object_iter(file->header); at;
         at = json_object_iter_next(file->header, at))
        TRD_TRY(read_entry(file, json_object_iter_key(at), &entries[count++], error));
    qsort(entries, count, sizeof *entries, by_place);
    uint64_t covered = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].begin != covered)
            return TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" %s" TRD_DAMAGED, entries[i].name,
                            entries[i].begin < covered ? "overlaps another tensor"
                                                       : "comes after a gap");
        covered = entries[i].end;
    }
    size_t spare = file->mapping.size - file->data_offset - (size_t)covered;
    if (spare > 0)
        return TRD_FAIL(error, TRD_BAD_FILE, "%zu bytes follow the last tensor" TRD_DAMAGED, spare);
    return TRD_OK;
}

static trd_status parse_header(trd_safetensors *file, trd_error *error)
{
    const unsigned char *bytes = file->mapping.bytes;
    size_t size = file->mapping.size;
    if (size < LENGTH_SIZE)
        return TRD_FAIL(error, TRD_BAD_FILE, "%zu bytes cannot hold a header" TRD_DAMAGED, size);
    TRD_TRY(trd_refuse_lfs_pointer(&file->mapping, error));
    uint64_t length = 0;
    for (int i = LENGTH_SIZE - 1; i >= 0; i--)
        length = length << 8 | bytes[i];
    if (length > size - LENGTH_SIZE)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "the header claims %llu bytes, in a file of %zu" TRD_DAMAGED,
                        (unsigned long long)length, size);
    if (length > LONGEST_HEADER)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "the header claims %llu bytes, and the limit is %d" TRD_DAMAGED,
                        (unsigned long long)length, LONGEST_HEADER);
    file->data_offset = LENGTH_SIZE + (size_t)length;

    json_error_t problem;
    TRD_TRY(trd_json_parse((const char *)bytes + LENGTH_SIZE, (size_t)length,
                           JSON_REJECT_DUPLICATES, &file->header, &problem, error));
    if (!json_is_object(file->header))
        return TRD_FAIL(error, TRD_BAD_FILE, "the header is not a JSON object: %s" TRD_DAMAGED,
                        file->header ? "it is a list" : trd_json_problem(&problem));
    json_object_del(file->header, "__metadata__");
    return TRD_OK;
}

static trd_status read_header(trd_safetensors *file, trd_error *error)
{
    TRD_TRY(parse_header(file, error));
    entry *entries = calloc(json_object_size(file->header) + 1, sizeof *entries);
    if (!entries)
        return TRD_NO_MEMORY(error);
    trd_status status = check_entries(file, entries, error);
    free(entries);
    return status;
}

trd_status trd_safetensors_open(trd_safetensors *file, const trd_path *path, trd_error *error)
{
    *file = (trd_safetensors){.path = *path};
    TRD_TRY(trd_mapping_open(path->text, &file->mapping, error));
    return trd_within(path->text, read_header(file, error), error);
}

void trd_safetensors_close(trd_safetensors *file)
{
    json_decref(file->header);
    file->header = NULL;
    trd_mapping_close(&file->mapping);
}

static trd_status check_shape(const entry *tensor, trd_extent extent, trd_error *error)
{
    json_int_t rows = extent.rows;
    json_int_t columns = extent.columns;
    json_t *wanted = rows ? json_pack("[II]", rows, columns) : json_pack("[I]", columns);
    trd_status status = TRD_OK;
    if (!json_equal(tensor->shape, wanted)) {
        char *ours = trd_json_print(wanted, 0);
        char *theirs = trd_json_print(tensor->shape, 0);
        status = ours && theirs
                     ? TRD_FAIL(error, TRD_BAD_FILE,
                                "\"%s\" has the shape %.80s, but config.json implies %s; take both "
                                "files from the same model",
                                tensor->name, theirs, ours)
                     : TRD_NO_MEMORY(error);
        free(ours);
        free(theirs);
    }
    json_decref(wanted);
    return status;
}

static trd_status find(const trd_safetensors *file, const char *name, entry *tensor,
                       trd_error *error)
{
    if (!json_object_get(file->header, name))
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "\"%s\" is missing; take the weights and config.json from the same model",
                        name);
    return read_entry(file, name, tensor, error);
}

static trd_region bytes_of(const trd_safetensors *file, const entry *tensor)
{
    return (trd_region){file->mapping.bytes + file->data_offset + tensor->begin,
                        (size_t)(tensor->end - tensor->begin)};
}

static trd_status read_floats(const trd_safetensors *file, const char *name, trd_extent extent,
                              trd_stored *stored, trd_error *error)
{
    entry tensor;
    TRD_TRY(find(file, name, &tensor, error));
    if (tensor.dtype->type == TRD_NONE)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "\"%s\" is %s" REMEDY, name, tensor.dtype->name);
    TRD_TRY(check_shape(&tensor, extent, error));
    trd_region bytes = bytes_of(file, &tensor);
    *stored = (trd_stored){.data = bytes.data, .size = bytes.size, .type = tensor.dtype->type};
    return TRD_OK;
}

trd_status trd_safetensors_read(const trd_safetensors *file, const char *name, trd_extent extent,
                                trd_stored *stored, trd_error *error)
{
    return trd_within(file->path.text, read_floats(file, name, extent, stored, error), error);
}

static trd_status read_bytes(const trd_safetensors *file, const char *name, const char *type,
                             const trd_extent *extent, trd_region *bytes, trd_error *error)
{
    entry tensor;
    TRD_TRY(find(file, name, &tensor, error));
    if (type && strcmp(type, tensor.dtype->name) != 0)
        return TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" is %s, and must be %s" TRD_DAMAGED, name,
                        tensor.dtype->name, type);
    *bytes = bytes_of(file, &tensor);
    return extent ? check_shape(&tensor, *extent, error) : TRD_OK;
}

trd_status trd_safetensors_bytes(const trd_safetensors *file, const char *name, const char *type,
                                 const trd_extent *extent, trd_region *bytes, trd_error *error)
{
    return trd_within(file->path.text, read_bytes(file, name, type, extent, bytes, error), error);
}
