// Small jobs on paths and files.
#ifndef TRD_HUB_PATHS_H
#define TRD_HUB_PATHS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "treadle/status.h"

// Formats a path or an address, and fails if it does not fit.
trd_status trd_format_path(char path[PATH_MAX], trd_error *error, const char *format, ...)
    TRD_PRINTF(3, 4);

// True for a relative path that stays below its folder: no part is empty, "." or "..", and there is
// no backslash or control character.
bool trd_stays_inside(const char *path);

// Makes the folders that lead to the file `path`.
trd_status trd_make_parents(const char *path, trd_error *error);

// Follows links. -1 if there is no regular file.
int64_t trd_file_size(const char *path);

// The start of a file of ASCII as a string; "" if it cannot be read. Other bytes and NULs are
// dropped, so that a byte-order mark and UTF-16, which PowerShell writes, do no harm.
void trd_read_small_file(const char *path, char *text, size_t size);

// Fails with the cause in errno.
trd_status trd_cannot_write(const char *path, trd_error *error);

#endif
