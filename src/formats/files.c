// Paths and read-only mappings.
#include "formats/files.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

trd_status trd_path_join(const char *folder, const char *name, trd_path *path, trd_error *error)
{
    size_t length = strlen(folder);
    const char *slash = length == 0 || folder[length - 1] == '/' ? "" : "/";
    int written = snprintf(path->text, sizeof path->text, "%s%s%s", folder, slash, name);
    if (written < 0 || (size_t)written >= sizeof path->text)
        return TRD_FAIL(error, TRD_IO, "a path is longer than %zu bytes: %s", sizeof path->text - 1,
                        path->text);
    return TRD_OK;
}

bool trd_is_plain_name(const char *name)
{
    return name[0] && !strpbrk(name, "/\\") && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

bool trd_path_exists(const trd_path *path)
{
    struct stat about;
    return lstat(path->text, &about) == 0;
}

static trd_status map(int file, const char *path, trd_mapping *mapping, trd_error *error)
{
    struct stat about;
    if (fstat(file, &about) != 0)
        return trd_file_failure(path, error);
    if (!S_ISREG(about.st_mode))
        return TRD_FAIL(error, TRD_IO, "%s: not a regular file", path);
    if (about.st_size == 0)
        return TRD_OK;
    void *bytes = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return trd_file_failure(path, error);
    *mapping = (trd_mapping){bytes, (size_t)about.st_size};
    return TRD_OK;
}

trd_status trd_mapping_open(const char *path, trd_mapping *mapping, trd_error *error)
{
    *mapping = (trd_mapping){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a pipe must not hang the call
    if (file < 0)
        return trd_file_failure(path, error);
    trd_status status = map(file, path, mapping, error);
    close(file);
    return status;
}

void trd_mapping_close(trd_mapping *mapping)
{
    if (mapping->bytes)
        munmap((void *)mapping->bytes, mapping->size);
    *mapping = (trd_mapping){0};
}

trd_status trd_refuse_lfs_pointer(const trd_mapping *mapping, trd_error *error)
{
    static const char pointer[] = "version https://git-lfs";
    if (mapping->size >= sizeof pointer && memcmp(mapping->bytes, pointer, sizeof pointer - 1) == 0)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "a Git LFS pointer stands in for the weights; run `git lfs pull` there");
    return TRD_OK;
}

void trd_mapping_release(const void *bytes, size_t size)
{
    size_t lead = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)bytes - lead, lead + size, MADV_DONTNEED);
}
