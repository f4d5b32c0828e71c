#include "formats/shards.h"

static const trd_safetensors *find_shard(const trd_shards *all, const char *name)
{
    const json_t *place = json_object_get(all->places, name);
    return place ? &all->list.items[json_integer_value(place)] : NULL;
}

static const trd_safetensors *file_of(const trd_shards *all, const char *tensor)
{
    if (!all->index)
        return &all->list.items[0];
    return find_shard(all, json_string_value(json_object_get(all->map, tensor)));
}

bool trd_shards_have(const trd_shards *all, const char *tensor)
{
    const trd_safetensors *file = file_of(all, tensor);
    return file && json_object_get(file->header, tensor);
}

trd_status trd_shards_find(const trd_shards *all, const char *tensor, const trd_safetensors **file,
                           trd_error *error)
{
    *file = file_of(all, tensor);
    if (!*file)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: \"weight_map\" lacks \"%s\"" TRD_DAMAGED,
                        all->index_path.text, tensor);
    return TRD_OK;
}

static trd_status add_shard(trd_shards *all, const char *folder, const char *name, trd_error *error)
{
    trd_path path;
    TRD_TRY(trd_path_join(folder, name, &path, error));
    if (!all->places)
        all->places = json_object();
    if (!TRD_RESERVE(all->list, 1) ||
        json_object_set_new(all->places, name, json_integer((json_int_t)all->list.count)) != 0)
        return TRD_NO_MEMORY(error);
    return trd_safetensors_open(&all->list.items[all->list.count++], &path, error);
}

static trd_status follow_index(trd_shards *all, const char *folder, trd_error *error)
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

trd_status trd_shards_open(trd_shards *all, const char *folder, trd_error *error)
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

void trd_shards_close(trd_shards *all)
{
    for (size_t i = 0; i < all->list.count; i++)
        trd_safetensors_close(&all->list.items[i]);
    free(all->list.items);
    json_decref(all->places);
    json_decref(all->index);
}
