// A checkpoint of one safetensors file, or of several under an index.
#include <stdlib.h>

#include "common/array.h"
#include "formats/safetensors.h"

typedef struct shard {
    const char *name; // as the index gives it
    trd_safetensors file;
} shard;

typedef struct shards {
    trd_checkpoint base;
    TRD_ARRAY(shard) list;
    trd_path index_path;
    json_t *index; // NULL if there is one file
    json_t *map;   // within the index: from each tensor's name to its shard's
} shards;

static const trd_safetensors *find_shard(const shards *all, const char *name)
{
    for (size_t i = 0; name && i < all->list.count; i++)
        if (strcmp(all->list.items[i].name, name) == 0)
            return &all->list.items[i].file;
    return NULL;
}

static const trd_safetensors *file_of(const shards *all, const char *tensor)
{
    if (!all->index)
        return &all->list.items[0].file;
    return find_shard(all, json_string_value(json_object_get(all->map, tensor)));
}

static bool has_tensor(const trd_checkpoint *checkpoint, const char *name)
{
    const trd_safetensors *file = file_of((const shards *)checkpoint, name);
    return file && json_object_get(file->header, name);
}

static trd_status read_tensor(trd_checkpoint *checkpoint, const char *name, trd_extent extent,
                              trd_stored *stored, trd_error *error)
{
    const shards *all = (const shards *)checkpoint;
    const trd_safetensors *file = file_of(all, name);
    if (!file)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: \"weight_map\" lacks \"%s\"" TRD_DAMAGED,
                        all->index_path.text, name);
    return trd_safetensors_read(file, name, extent, stored, error);
}

static void release_tensor(const trd_stored *stored)
{
    trd_mapping_release(stored->data, stored->size);
}

static void close_shards(trd_checkpoint *checkpoint)
{
    shards *all = (shards *)checkpoint;
    for (size_t i = 0; i < all->list.count; i++)
        trd_safetensors_close(&all->list.items[i].file);
    free(all->list.items);
    json_decref(all->index);
    free(all);
}

static trd_status add_shard(shards *all, const char *folder, const char *name, trd_error *error)
{
    trd_path path;
    TRD_TRY(trd_path_join(folder, name, &path, error));
    if (!TRD_RESERVE(all->list, 1))
        return TRD_NO_MEMORY(error);
    shard *added = &all->list.items[all->list.count++];
    added->name = name;
    return trd_safetensors_open(&added->file, &path, error);
}

static trd_status follow_index(shards *all, const char *folder, trd_error *error)
{
    const char *path = all->index_path.text;
    TRD_TRY(trd_json_load(path, &all->index, error));
    all->map = json_object_get(all->index, "weight_map");
    if (json_object_size(all->map) == 0)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: \"weight_map\" lists no tensor" TRD_DAMAGED,
                        path);
    for (void *at = json_object_iter(all->map); at; at = json_object_iter_next(all->map, at)) {
        const char *name = json_string_value(json_object_iter_value(at));
        if (!name || !trd_is_plain_name(name))
            return TRD_FAIL(error, TRD_BAD_FILE,
                            "%s: \"weight_map\" puts \"%s\" in \"%s\", which is not the name of a "
                            "file in the model's folder" TRD_DAMAGED,
                            path, json_object_iter_key(at), name ? name : "");
        if (!find_shard(all, name))
            TRD_TRY(add_shard(all, folder, name, error));
    }
    return TRD_OK;
}

static trd_status open_files(shards *all, const char *folder, trd_error *error)
{
    static const char single[] = "model.safetensors";
    trd_path whole;
    trd_path pickle;
    TRD_TRY(trd_path_join(folder, single, &whole, error));
    TRD_TRY(trd_path_join(folder, "pytorch_model.bin", &pickle, error));
    TRD_TRY(trd_path_join(folder, "model.safetensors.index.json", &all->index_path, error));
    if (!trd_path_exists(&whole) && trd_path_exists(&all->index_path))
        return follow_index(all, folder, error);
    if (!trd_path_exists(&whole) && trd_path_exists(&pickle))
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "%s: Treadle does not read PyTorch pickles; save the model as %s",
                        pickle.text, single);
    return add_shard(all, folder, single, error);
}

trd_status trd_checkpoint_open_safetensors(const char *folder, trd_checkpoint **checkpoint,
                                           trd_error *error)
{
    static const trd_checkpoint_methods methods = {has_tensor, read_tensor, release_tensor,
                                                   close_shards};
    *checkpoint = NULL;
    shards *all = calloc(1, sizeof *all);
    if (!all)
        return TRD_NO_MEMORY(error);
    all->base.methods = &methods;
    trd_status status = open_files(all, folder, error);
    if (status == TRD_OK)
        *checkpoint = &all->base;
    else
        close_shards(&all->base);
    return status;
}
