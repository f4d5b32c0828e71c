// The checkpoint in a model's folder: safetensors, whose matrices bitsandbytes may have quantized.
#include "formats/bitsandbytes.h"

typedef struct folder_checkpoint {
    trd_checkpoint base;
    trd_shards shards;
} folder_checkpoint;

static bool has_tensor(const trd_checkpoint *checkpoint, const char *name)
{
    return trd_shards_have(&((const folder_checkpoint *)checkpoint)->shards, name);
}

static trd_status read_tensor(trd_checkpoint *checkpoint, const char *name, trd_extent extent,
                              trd_stored *stored, trd_error *error)
{
    const trd_shards *shards = &((const folder_checkpoint *)checkpoint)->shards;
    trd_format format = trd_bnb_format_of(shards, name);
    if (format != TRD_FORMAT_PLAIN)
        return trd_bnb_read(shards, name, format, extent, stored, error);
    const trd_safetensors *file;
    TRD_TRY(trd_shards_find(shards, name, &file, error));
    return trd_safetensors_read(file, name, extent, stored, error);
}

static void release_tensor(const trd_stored *stored)
{
    trd_mapping_release(stored->data, stored->size);
    if (stored->state.scales.data)
        trd_mapping_release(stored->state.scales.data, stored->state.scales.size);
}

static void close_folder(trd_checkpoint *checkpoint)
{
    trd_shards_close(&((folder_checkpoint *)checkpoint)->shards);
    free(checkpoint);
}

trd_status trd_checkpoint_open_safetensors(const char *folder, trd_checkpoint **checkpoint,
                                           trd_error *error)
{
    static const trd_checkpoint_methods methods = {has_tensor, read_tensor, release_tensor,
                                                   close_folder};
    *checkpoint = NULL;
    folder_checkpoint *made = calloc(1, sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    made->base.methods = &methods;
    trd_status status = trd_shards_open(&made->shards, folder, error);
    if (status == TRD_OK)
        *checkpoint = &made->base;
    else
        close_folder(&made->base);
    return status;
}
