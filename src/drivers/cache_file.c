#include "drivers/cache_file.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hash.h"

// A file that has grown past this, with the kernels of many releases, is begun again.
enum { LARGEST = 32 << 20 };

typedef struct header {
    char magic[8];
    uint64_t hash;
} header;

static header header_for(const void *data, size_t size)
{
    return (header){{'T', 'R', 'D', 'P', 'I', 'P', 'E', '1'},
                    trd_hash_on(TRD_HASH_START, data, size)};
}

static bool read_whole(FILE *file, void *data, size_t size)
{
    header stored;
    if (fread(&stored, sizeof stored, 1, file) != 1 || fread(data, size, 1, file) != 1)
        return false;
    header expected = header_for(data, size);
    return memcmp(&stored, &expected, sizeof stored) == 0;
}

void *trd_cache_file_read(const char *path, size_t *size)
{
    *size = 0;
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    struct stat facts;
    void *data = NULL;
    if (fstat(fileno(file), &facts) == 0 && facts.st_size > (off_t)sizeof(header) &&
        facts.st_size <= LARGEST) {
        size_t wanted = (size_t)facts.st_size - sizeof(header);
        data = malloc(wanted);
        *size = data && read_whole(file, data, wanted) ? wanted : 0;
    }
    fclose(file);
    if (*size)
        return data;
    free(data);
    return NULL;
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

void trd_cache_file_write(const char *path, const void *data, size_t size)
{
    struct rlimit most; // a write past it could end the caller's process, by SIGXFSZ
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && sizeof(header) + size > most.rlim_cur)
        return;
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= (int)sizeof draft)
        return;
    make_folders(draft);
    int file = mkstemp(draft);
    if (file < 0)
        return;
    header head = header_for(data, size);
    bool written = write(file, &head, sizeof head) == (ssize_t)sizeof head &&
                   write(file, data, size) == (ssize_t)size;
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
}
