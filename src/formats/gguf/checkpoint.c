// A checkpoint of one GGUF file, or of several parts.
#include "formats/checkpoint.h"

#include "common/names.h"
#include "common/numbers.h"
#include "formats/gguf/names.h"
#include "formats/gguf/parts.h"

typedef struct entry {
    const char *name;
    const trd_gguf_tensor *tensor;
    const trd_gguf *file;
} entry;

typedef struct catalogue {
    trd_checkpoint base;
    trd_gguf_parts parts;
    TRD_ARRAY(entry) entries; // of all the parts, sorted by name
} catalogue;

static int by_name(const void *left, const void *right)
{
    return strcmp(((const entry *)left)->name, ((const entry *)right)->name);
}

static const entry *find(const catalogue *all, const char *name)
{
    return bsearch(&(entry){.name = name}, all->entries.items, all->entries.count, sizeof(entry),
                   by_name);
}

static bool has_tensor(const trd_checkpoint *checkpoint, const char *name)
{
    return find((const catalogue *)checkpoint, trd_gguf_name_of(name).text);
}

// Outermost first, as transformers has it.
static trd_names shape_of(const uint64_t *dimensions, uint32_t rank)
{
    trd_names shape = {0};
    while (rank-- > 0) {
        char number[24];
        snprintf(number, sizeof number, "%llu", (unsigned long long)dimensions[rank]);
        trd_names_add(&shape, number);
    }
    return shape;
}

// Outer dimensions of 1 do not count, because ggml drops them when it writes a file.
static trd_status check_tensor(const trd_gguf_tensor *tensor, trd_extent extent, trd_error *error)
{
    uint64_t wanted[TRD_GGUF_MOST_AXES] = {(uint64_t)extent.columns,
                                           (uint64_t)trd_max(extent.rows, 1), 1, 1};
    if (memcmp(tensor->dimensions, wanted, sizeof wanted) != 0)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "\"%s\" has the shape [%s], but the file's keys imply [%s]" TRD_DAMAGED,
                        tensor->name, shape_of(tensor->dimensions, tensor->rank).text,
                        shape_of(wanted, extent.rows ? 2 : 1).text);
    if (!trd_ggml_type_runs(tensor->type))
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "\"%s\" is %s, which Treadle cannot run" TRD_GGML_REMEDY, tensor->name,
                        tensor->type->name);
    return TRD_OK;
}

static trd_status read_tensor(trd_checkpoint *checkpoint, const char *name, trd_extent extent,
                              trd_stored *stored, trd_error *error)
{
    const catalogue *all = (const catalogue *)checkpoint;
    trd_gguf_name theirs = trd_gguf_name_of(name);
    const entry *found = find(all, theirs.text);
    if (!found)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: \"%s\" is missing" TRD_DAMAGED,
                        all->parts.items[0].path.text, theirs.text);
    const trd_gguf *file = found->file;
    const trd_gguf_tensor *tensor = found->tensor;
    TRD_TRY(trd_within(file->path.text, check_tensor(tensor, extent, error), error));
    *stored = (trd_stored){
        .data = file->mapping.bytes + file->data_offset + tensor->offset,
        .size = (size_t)tensor->size,
        .type = tensor->type->type,
        .format = tensor->type->format,
    };
    return TRD_OK;
}

static void release_tensor(const trd_stored *stored)
{
    trd_mapping_release(stored->data, stored->size);
}

static void close_catalogue(trd_checkpoint *checkpoint)
{
    catalogue *all = (catalogue *)checkpoint;
    trd_gguf_parts_close(&all->parts);
    free(all->entries.items);
    free(all);
}

static trd_status fill(catalogue *all, const char *path, trd_error *error)
{
    TRD_TRY(trd_gguf_parts_open(&all->parts, path, error));
    for (size_t part = 0; part < all->parts.count; part++) {
        const trd_gguf *file = &all->parts.items[part];
        for (size_t i = 0; i < file->tensor_count; i++)
            if (!TRD_PUSH(all->entries, (entry){file->tensors[i].name, &file->tensors[i], file}))
                return TRD_NO_MEMORY(error);
    }
    entry *entries = all->entries.items;
    if (!entries)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: it holds no tensors; choose a whole model", path);
    qsort(entries, all->entries.count, sizeof *entries, by_name);
    for (size_t i = 1; i < all->entries.count; i++)
        if (by_name(&entries[i - 1], &entries[i]) == 0)
            return TRD_FAIL(error, TRD_BAD_FILE, "%s: \"%s\" comes twice" TRD_DAMAGED,
                            entries[i].file->path.text, entries[i].name);
    return TRD_OK;
}

trd_status trd_checkpoint_open_gguf(const char *path, trd_checkpoint **checkpoint, trd_error *error)
{
    static const trd_checkpoint_methods methods = {has_tensor, read_tensor, release_tensor,
                                                   close_catalogue};
    *checkpoint = NULL;
    catalogue *all = calloc(1, sizeof *all);
    if (!all)
        return TRD_NO_MEMORY(error);
    all->base.methods = &methods;
    trd_status status = fill(all, path, error);
    if (status == TRD_OK)
        *checkpoint = &all->base;
    else
        close_catalogue(&all->base);
    return status;
}
