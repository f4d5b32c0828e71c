// Models on the hub that are GGUF files, one for each quantization.
#ifndef TRD_HUB_QUANTIZED_H
#define TRD_HUB_QUANTIZED_H

#include "hub/request.h"

// Gives the path of the file that `tag` chooses, or of its first part. Opens the downloader's
// client if the cache is not enough.
trd_status trd_hub_find_gguf(trd_downloader *downloader, const char *tag, trd_hub_parts parts,
                             char path[PATH_MAX], trd_error *error);

// If a model that could not be had as a folder is one of these, rewrites `error` to say how to name
// it. Asks the hub only if the client is open.
void trd_hub_suggest_tags(const trd_downloader *downloader, trd_error *error);

#endif
