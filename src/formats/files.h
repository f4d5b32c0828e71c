// Finding and mapping the files of a model's folder.
#ifndef TRD_FORMATS_FILES_H
#define TRD_FORMATS_FILES_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "common/fail.h"

// Ends a message about a file's content.
#define TRD_DAMAGED "; the file is damaged, so download it again"

typedef struct trd_path {
    char text[4096];
} trd_path;

trd_status trd_path_join(const char *folder, const char *name, trd_path *path, trd_error *error);

// Whether a name that a model's file gives stays in the model's folder.
bool trd_is_plain_name(const char *name);

// A broken link exists: it is a file that went missing, not one that the model does without.
bool trd_path_exists(const trd_path *path);

// The failure that errno describes.
static inline trd_status trd_file_failure(const char *path, trd_error *error)
{
    trd_status status = errno == ENOMEM ? TRD_OUT_OF_MEMORY : TRD_IO;
    const char *remedy = errno == ENOENT    ? "; check the path, or download the model again"
                         : errno == ENOTDIR ? "; give the model's folder, not a file in it"
                                            : "";
    return TRD_FAIL(error, status, "%s: %s%s", path, strerror(errno), remedy);
}

// A whole file, read-only. A zeroed one is empty.
typedef struct trd_mapping {
    const unsigned char *bytes;
    size_t size;
} trd_mapping;

trd_status trd_mapping_open(const char *path, trd_mapping *mapping, trd_error *error);
void trd_mapping_close(trd_mapping *mapping);

// A clone made without Git LFS has a few lines of text in place of each large file.
trd_status trd_refuse_lfs_pointer(const trd_mapping *mapping, trd_error *error);

// Gives back the memory behind a part of a mapping. It stays readable, from the file.
void trd_mapping_release(const void *bytes, size_t size);

#endif
