// The names of a model's files, as the hub lists them or as far as the cache has them.
#ifndef TRD_HUB_LISTING_H
#define TRD_HUB_LISTING_H

#include "common/array.h"
#include "hub/request.h"

// Sorted, and none leads outside the model's folder. Free it even after a failure.
typedef TRD_ARRAY(char *) trd_listing;

// Also sets the cache's commit to the hub's "main".
trd_status trd_list_hub(const trd_downloader *downloader, trd_listing *files, trd_error *error);

trd_status trd_list_cache(const trd_cache *cache, trd_listing *files, trd_error *error);

// Leaves it empty.
void trd_listing_free(trd_listing *files);

#endif
