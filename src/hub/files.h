// Which of a model's files are needed. Some name others, so they are asked for one by one.
#ifndef TRD_HUB_FILES_H
#define TRD_HUB_FILES_H

#include <stdbool.h>

#include "hub/cache.h"
#include "hub/hub.h"

// Brings a file into the cache, or marks it as absent. `file` cannot lead outside the snapshot.
typedef trd_status trd_file_getter(const char *file, bool required, void *context,
                                   trd_error *error);

// Calls `get` for each needed file that the cache knows nothing of. The weights come last, so that
// a model can be refused before them. Fails if a required file is still not there.
trd_status trd_hub_gather(const trd_cache *cache, trd_hub_parts parts, trd_file_getter *get,
                          void *context, trd_error *error);

// The same where `get` asks the hub. It is then also called for files that are marked as absent,
// since a proxy's passing 404 may have left the mark.
trd_status trd_hub_gather_online(const trd_cache *cache, trd_hub_parts parts, trd_file_getter *get,
                                 void *context, trd_error *error);

#endif
