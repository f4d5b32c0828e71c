// One safetensors file, or several under an index.
#ifndef TRD_FORMATS_SHARDS_H
#define TRD_FORMATS_SHARDS_H

#include "common/array.h"
#include "formats/safetensors.h"

// A zeroed one is empty.
typedef struct trd_shards {
    TRD_ARRAY(trd_safetensors) list;
    trd_path index_path;
    json_t *index;  // NULL if there is one file
    json_t *map;    // within the index: from each tensor's name to its shard's
    json_t *places; // from each shard's name to its place in the list
} trd_shards;

// Close them even after a failure.
trd_status trd_shards_open(trd_shards *all, const char *folder, trd_error *error);
void trd_shards_close(trd_shards *all);

bool trd_shards_have(const trd_shards *all, const char *tensor);

// The file that should hold a tensor.
trd_status trd_shards_find(const trd_shards *all, const char *tensor, const trd_safetensors **file,
                           trd_error *error);

#endif
