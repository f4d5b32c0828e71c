// Temporary folders and the files in them.
#include "runner/folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 4096 };

int folder_create(void **state)
{
    const char *parent = getenv("TMPDIR");
    char *path = *state = malloc(PATH_SIZE);
    if (!path)
        return -1;
    snprintf(path, PATH_SIZE, "%s/treadle-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(path) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about;
    (void)kind;
    (void)place;
    return remove(path);
}

int folder_remove(void **state)
{
    int result = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

void write_bytes(const char *folder, const char *name, const void *data, size_t size)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
    unlink(path); // an open model may still have the old file mapped
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static void requote(char *to, const char *from)
{
    for (; *from; from++)
        *to++ = (char)(*from == '\'' ? '"' : *from);
}

void write_json(const char *folder, const char *name, const char *text)
{
    char *quoted = test_malloc(strlen(text) + 1);
    requote(quoted, text);
    write_bytes(folder, name, quoted, strlen(text));
    test_free(quoted);
}

void write_safetensors(const char *folder, const char *name, const char *header, const void *data,
                       size_t size)
{
    uint64_t length = strlen(header);
    size_t start = sizeof length + length;
    char *bytes = test_calloc(start + size, 1);
    memcpy(bytes, &length, sizeof length);
    requote(bytes + sizeof length, header);
    if (data)
        memcpy(bytes + start, data, size);
    write_bytes(folder, name, bytes, start + size);
    test_free(bytes);
}

void check_status(trd_status got, trd_status wanted, const trd_error *error, const char *words,
                  const char *file, int line)
{
    const char *message = got == TRD_OK ? "" : error->message;
    if (got == wanted && strstr(message, words))
        return;
    print_error("wanted %s \"%s\", but got %s \"%s\"\n", trd_status_name(wanted), words,
                trd_status_name(got), message);
    _fail(file, line);
}
