// One model's place in the cache, laid out as huggingface_hub does it:
//
//     models--OWNER--NAME/refs/main                  holds the commit that "main" was last seen at
//                        /blobs/ETAG[.incomplete]    a file's content, named by its hash
//                        /snapshots/COMMIT/FILE      a relative link to a blob
//                        /.no_exist/COMMIT/FILE      empty: the model has no such file
//     .locks/models--OWNER--NAME/ETAG.lock           held with flock while a blob is written
//
// Entity tags and file names become paths here, so callers check them first.
#ifndef TRD_HUB_CACHE_H
#define TRD_HUB_CACHE_H

#include <limits.h>
#include <stdbool.h>

#include "treadle/status.h"

enum { TRD_COMMIT_LENGTH = 40 };

typedef struct trd_cache {
    char folder[PATH_MAX], locks[PATH_MAX];
    char commit[TRD_COMMIT_LENGTH + 1]; // the snapshot in use, or ""
} trd_cache;

typedef enum trd_presence { TRD_UNKNOWN, TRD_PRESENT, TRD_ABSENT } trd_presence;

// Sets the commit to the cached "main", if there is one. Writes nothing.
trd_status trd_cache_init(trd_cache *cache, const char *root, const char *model, trd_error *error);

// Sets the commit to one that the hub named. NULL, like any text that is no commit, is an error.
trd_status trd_cache_use_commit(trd_cache *cache, const char *commit, trd_error *error);

// Where the snapshot keeps `file`.
trd_status trd_cache_path(const trd_cache *cache, const char *file, char path[PATH_MAX],
                          trd_error *error);

trd_presence trd_cache_lookup(const trd_cache *cache, const char *file);

// Where the cache cannot be written, the file stays unknown.
void trd_cache_mark_absent(const trd_cache *cache, const char *file);

// Tries to take a blob's lock: `*lock` is a descriptor to close, or -1 if another process has it.
trd_status trd_cache_try_lock(const trd_cache *cache, const char *etag, int *lock,
                              trd_error *error);

// Makes `file` of the snapshot stand for a blob.
trd_status trd_cache_link(const trd_cache *cache, const char *file, const char *etag,
                          trd_error *error);

// Records the commit as "main".
trd_status trd_cache_set_main(const trd_cache *cache, trd_error *error);

#endif
