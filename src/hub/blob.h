// Downloading a file's content into the cache, where it gets its name only once it is whole.
#ifndef TRD_HUB_BLOB_H
#define TRD_HUB_BLOB_H

#include "hub/request.h"

// `stated` is what the hub said of `url`. Call this with the blob's lock held. A download that was
// cut off, in this run or an earlier one, goes on where it stopped.
trd_status trd_blob_fetch(const trd_downloader *downloader, const char *file, const char *url,
                          const trd_http_reply *stated, trd_error *error);

#endif
