// Reads and writes the cache's bookkeeping.
#include "hub/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/fail.h"
#include "hub/paths.h"

trd_status trd_cache_use_commit(trd_cache *cache, const char *commit, trd_error *error)
{
    if (!commit || strspn(commit, "0123456789abcdef") != TRD_COMMIT_LENGTH ||
        commit[TRD_COMMIT_LENGTH])
        return TRD_FAIL(error, TRD_IO,
                        "the reply names no valid commit, so it is not from a Hugging Face hub; "
                        "check HF_ENDPOINT and any proxy");
    memcpy(cache->commit, commit, sizeof cache->commit);
    return TRD_OK;
}

trd_status trd_cache_init(trd_cache *cache, const char *root, const char *model, trd_error *error)
{
    char name[PATH_MAX], ref[PATH_MAX], commit[2 * TRD_COMMIT_LENGTH];
    int owner = (int)strcspn(model, "/");
    TRD_TRY(trd_format_path(name, error, "models--%.*s%s%s", owner, model, model[owner] ? "--" : "",
                            model[owner] ? model + owner + 1 : ""));
    TRD_TRY(trd_format_path(cache->folder, error, "%s/%s", root, name));
    TRD_TRY(trd_format_path(cache->locks, error, "%s/.locks/%s", root, name));
    TRD_TRY(trd_format_path(ref, error, "%s/refs/main", cache->folder));
    trd_read_small_file(ref, commit, sizeof commit);
    commit[strcspn(commit, "\r\n")] = 0;
    if (trd_cache_use_commit(cache, commit, NULL) != TRD_OK)
        cache->commit[0] = 0;
    return TRD_OK;
}

trd_status trd_cache_path(const trd_cache *cache, const char *file, char path[PATH_MAX],
                          trd_error *error)
{
    return trd_format_path(path, error, "%s/snapshots/%s%s%s", cache->folder, cache->commit,
                           file[0] ? "/" : "", file);
}

static trd_status marker_path(const trd_cache *cache, const char *file, char path[PATH_MAX],
                              trd_error *error)
{
    return trd_format_path(path, error, "%s/.no_exist/%s/%s", cache->folder, cache->commit, file);
}

trd_presence trd_cache_lookup(const trd_cache *cache, const char *file)
{
    char path[PATH_MAX];
    if (!cache->commit[0])
        return TRD_UNKNOWN;
    if (trd_cache_path(cache, file, path, NULL) == TRD_OK && trd_file_size(path) >= 0)
        return TRD_PRESENT;
    if (marker_path(cache, file, path, NULL) == TRD_OK && trd_file_size(path) >= 0)
        return TRD_ABSENT;
    return TRD_UNKNOWN;
}

static trd_status write_file(const char *path, const char *text, trd_error *error)
{
    TRD_TRY(trd_make_parents(path, error));
    FILE *file = fopen(path, "wb");
    if (!file)
        return trd_cannot_write(path, error);
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written ? TRD_OK : trd_cannot_write(path, error);
}

trd_status trd_cache_mark_absent(const trd_cache *cache, const char *file, trd_error *error)
{
    char path[PATH_MAX];
    TRD_TRY(marker_path(cache, file, path, error));
    return write_file(path, "", error);
}

trd_status trd_cache_try_lock(const trd_cache *cache, const char *etag, int *lock, trd_error *error)
{
    char path[PATH_MAX];
    TRD_TRY(trd_format_path(path, error, "%s/%s.lock", cache->locks, etag));
    TRD_TRY(trd_make_parents(path, error));
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*lock < 0)
        return trd_cannot_write(path, error);
    // Any other failure means a file system with no locks, where we go on without.
    if (flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(*lock);
        *lock = -1;
    }
    return TRD_OK;
}

trd_status trd_cache_link(const trd_cache *cache, const char *file, const char *etag,
                          trd_error *error)
{
    char path[PATH_MAX], blob[PATH_MAX], target[PATH_MAX];
    TRD_TRY(trd_cache_path(cache, file, path, error));
    TRD_TRY(trd_make_parents(path, error));
    if (trd_file_size(path) >= 0) // another process was first
        return TRD_OK;
    TRD_TRY(trd_format_path(target, error, "../../blobs/%s", etag));
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/')) {
        TRD_TRY(trd_format_path(blob, error, "../%s", target));
        memcpy(target, blob, sizeof target);
    }
    unlink(path); // a link to a blob that is gone
    if (symlink(target, path) == 0)
        return TRD_OK;
    // On a file system with no links, the snapshot holds the file itself.
    TRD_TRY(trd_format_path(blob, error, "%s/blobs/%s", cache->folder, etag));
    return rename(blob, path) == 0 ? TRD_OK : trd_cannot_write(path, error);
}

trd_status trd_cache_set_main(const trd_cache *cache, trd_error *error)
{
    char ref[PATH_MAX], temporary[PATH_MAX];
    TRD_TRY(trd_format_path(ref, error, "%s/refs/main", cache->folder));
    TRD_TRY(trd_format_path(temporary, error, "%s/.main.%ld", cache->folder, (long)getpid()));
    TRD_TRY(trd_make_parents(ref, error));
    trd_status status = write_file(temporary, cache->commit, error);
    if (status == TRD_OK && rename(temporary, ref) != 0)
        status = trd_cannot_write(ref, error);
    unlink(temporary);
    return status;
}
