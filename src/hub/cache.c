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

enum { MAIN_ROOM = 4 * TRD_COMMIT_LENGTH };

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

// What refs/main holds, or "".
static void read_main(const trd_cache *cache, char text[MAIN_ROOM])
{
    char path[PATH_MAX];
    text[0] = 0;
    if (trd_format_path(path, NULL, "%s/refs/main", cache->folder) == TRD_OK)
        trd_read_small_file(path, text, MAIN_ROOM);
    text[strcspn(text, "\r\n")] = 0;
}

trd_status trd_cache_init(trd_cache *cache, const char *root, const char *model, trd_error *error)
{
    char name[PATH_MAX], commit[MAIN_ROOM];
    int owner = (int)strcspn(model, "/");
    TRD_TRY(trd_format_path(name, error, "models--%.*s%s%s", owner, model, model[owner] ? "--" : "",
                            model[owner] ? model + owner + 1 : ""));
    TRD_TRY(trd_format_path(cache->folder, error, "%s/%s", root, name));
    TRD_TRY(trd_format_path(cache->locks, error, "%s/.locks/%s", root, name));
    read_main(cache, commit);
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

void trd_cache_mark_absent(const trd_cache *cache, const char *file)
{
    char path[PATH_MAX];
    if (marker_path(cache, file, path, NULL) != TRD_OK || trd_make_parents(path, NULL) != TRD_OK)
        return;
    int marker = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (marker >= 0)
        close(marker);
}

trd_status trd_cache_try_lock(const trd_cache *cache, const char *etag, int *lock, trd_error *error)
{
    char path[PATH_MAX];
    TRD_TRY(trd_format_path(path, error, "%s/%s.lock", cache->locks, etag));
    TRD_TRY(trd_make_parents(path, error));
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*lock < 0 && errno == EACCES &&
        access(path, R_OK) == 0) // another user's, in a shared cache
        *lock = open(path, O_RDONLY | O_CLOEXEC);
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
    if (marker_path(cache, file, blob, NULL) == TRD_OK)
        unlink(blob); // a wrong one, which huggingface_hub would believe
    TRD_TRY(trd_format_path(target, error, "../../blobs/%s", etag));
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/')) {
        TRD_TRY(trd_format_path(blob, error, "../%s", target));
        memcpy(target, blob, sizeof target);
    }
    unlink(path); // a link to a blob that is gone
    if (symlink(target, path) == 0)
        return TRD_OK;
    if (errno == ENOSPC || errno == EDQUOT || errno == EEXIST)
        return trd_cannot_write(path, error);
    // On a file system with no links, the snapshot holds the file itself.
    TRD_TRY(trd_format_path(blob, error, "%s/blobs/%s", cache->folder, etag));
    return rename(blob, path) == 0 ? TRD_OK : trd_cannot_write(path, error);
}

// A process's number would not make the name its own: threads share it, and so do containers.
static FILE *create_temporary(const trd_cache *cache, char path[PATH_MAX])
{
    for (int i = 0; trd_format_path(path, NULL, "%s/.main.%d", cache->folder, i) == TRD_OK; i++) {
        FILE *file = fopen(path, "wbx");
        if (file || errno != EEXIST)
            return file;
    }
    return NULL;
}

trd_status trd_cache_set_main(const trd_cache *cache, trd_error *error)
{
    char ref[PATH_MAX], temporary[PATH_MAX], last[MAIN_ROOM];
    read_main(cache, last);
    if (strcmp(last, cache->commit) == 0) // so the cache need not be writable
        return TRD_OK;
    TRD_TRY(trd_format_path(ref, error, "%s/refs/main", cache->folder));
    TRD_TRY(trd_make_parents(ref, error));
    FILE *file = create_temporary(cache, temporary);
    if (!file)
        return trd_cannot_write(ref, error);
    bool written = fputs(cache->commit, file) >= 0;
    if (fclose(file) == 0 && written && rename(temporary, ref) == 0)
        return TRD_OK;
    trd_status status = trd_cannot_write(ref, error);
    unlink(temporary);
    return status;
}
