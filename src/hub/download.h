// Bringing a model's files from the hub into the cache, all from one commit.
#ifndef TRD_HUB_DOWNLOAD_H
#define TRD_HUB_DOWNLOAD_H

#include "hub/request.h"

// Sets the cache's commit to the hub's "main", by asking for `file`, which every model must have.
trd_status trd_download_begin(const trd_downloader *downloader, const char *file, trd_error *error);

// Afterwards the cache has `file`, unless the model has none.
trd_status trd_download(const trd_downloader *downloader, const char *file, trd_error *error);

#endif
