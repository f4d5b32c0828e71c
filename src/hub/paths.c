// Builds and checks paths, and makes folders.
#include "hub/paths.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/fail.h"

trd_status trd_format_path(char path[PATH_MAX], trd_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        return TRD_FAIL(error, TRD_INVALID, "longer than %d bytes: %s", PATH_MAX - 1, path);
    return TRD_OK;
}

bool trd_stays_inside(const char *path)
{
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\\')
            return false;
    for (;;) {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
        if (!path[length])
            return true;
        path += length + 1;
    }
}

trd_status trd_make_parents(const char *path, trd_error *error)
{
    char folder[PATH_MAX];
    TRD_TRY(trd_format_path(folder, error, "%s", path));
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(folder, 0777) != 0 && errno != EEXIST && errno != EISDIR)
            return trd_cannot_write(folder, error);
        *slash = '/';
    }
    return TRD_OK;
}

int64_t trd_file_size(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : -1;
}

void trd_read_small_file(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "rb");
    size_t count = file ? fread(text, 1, size - 1, file) : 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        if (text[i] && (unsigned char)text[i] < 0x80)
            text[kept++] = text[i];
    text[kept] = 0;
    if (file)
        fclose(file);
}

trd_status trd_cannot_write(const char *path, trd_error *error)
{
    return TRD_FAIL(error, TRD_IO, "cannot write to %s: %s; HF_HOME can move the cache", path,
                    strerror(errno));
}
