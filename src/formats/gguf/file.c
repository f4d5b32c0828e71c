// Recognising and opening a GGUF file.
#include "formats/gguf/file.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/utf8_check.h"
#include "formats/gguf/header.h"

enum { MAGIC_SIZE = 4, DEFAULT_ALIGNMENT = 32, MOST_ALIGNMENT = 1 << 30 };

static bool has_magic(const trd_mapping *mapping)
{
    return mapping->size >= MAGIC_SIZE && memcmp(mapping->bytes, "GGUF", MAGIC_SIZE) == 0;
}

bool trd_is_gguf(const char *path)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return false;
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".gguf") == 0)
        return true;
    trd_mapping mapping;
    bool found = trd_mapping_open(path, &mapping, NULL) == TRD_OK && has_magic(&mapping);
    trd_mapping_close(&mapping);
    return found;
}

trd_status trd_gguf_read_name(trd_cursor *cursor, const char *what, uint64_t index, char *name,
                              size_t size, trd_error *error)
{
    size_t length;
    const char *text = trd_cursor_string(cursor, &length);
    if (!cursor->overrun && length >= size)
        return TRD_FAIL(
            error, TRD_BAD_FILE,
            "the name of %s %llu is too long: it has %zu bytes, and the limit is %zu" TRD_DAMAGED,
            what, (unsigned long long)index, length, size - 1);
    const char *fault = cursor->overrun ? "runs past the end of the file"
                        : length == 0   ? "is empty"
                        : memchr(text, '\0', length) || trd_utf8_valid_length(text, length) < length
                            ? "is not text"
                            : NULL;
    if (fault)
        return TRD_FAIL(error, TRD_BAD_FILE, "the name of %s %llu %s" TRD_DAMAGED, what,
                        (unsigned long long)index, fault);
    memcpy(name, text, length);
    name[length] = '\0';
    return TRD_OK;
}

static trd_status check_version(uint64_t version, trd_error *error)
{
    if (version == 2 << 24 || version == 3 << 24)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "it is big-endian; choose a little-endian file");
    if (version != 2 && version != 3)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "it is GGUF version %llu; choose a file of version 2 or 3",
                        (unsigned long long)version);
    return TRD_OK;
}

// Reads as far as the last key.
static trd_status read_front(trd_gguf *file, trd_cursor *cursor, uint64_t *tensor_count,
                             trd_error *error)
{
    TRD_TRY(trd_refuse_lfs_pointer(&file->mapping, error));
    if (!has_magic(&file->mapping))
        return TRD_FAIL(error, TRD_BAD_FILE, "it does not start with \"GGUF\"" TRD_DAMAGED);
    trd_cursor_skip(cursor, 1, MAGIC_SIZE);
    uint64_t version = trd_cursor_number(cursor, 4);
    *tensor_count = trd_cursor_number(cursor, 8);
    uint64_t key_count = trd_cursor_number(cursor, 8);
    TRD_TRY(trd_cursor_check(cursor, "the header", error));
    TRD_TRY(check_version(version, error));
    return trd_gguf_read_keys(file, cursor, key_count, error);
}

static trd_status read_alignment(const trd_gguf *file, uint64_t *alignment, trd_error *error)
{
    static const char key[] = "general.alignment";
    trd_fields fields;
    trd_gguf_fields(file, &fields, error);
    *alignment = (uint64_t)trd_field_count(&fields, key, MOST_ALIGNMENT, DEFAULT_ALIGNMENT);
    if (*alignment & (*alignment - 1))
        trd_fields_fail(&fields, TRD_BAD_FILE, "\"%s\" is %llu, not a power of two" TRD_DAMAGED,
                        key, (unsigned long long)*alignment);
    return trd_fields_close(&fields);
}

trd_status trd_gguf_open(trd_gguf *file, const char *path, trd_error *error)
{
    *file = (trd_gguf){0};
    TRD_TRY(trd_path_join("", path, &file->path, error));
    TRD_TRY(trd_mapping_open(path, &file->mapping, error));
    trd_cursor cursor = {file->mapping.bytes, file->mapping.size, false};
    uint64_t count = 0, alignment;
    TRD_TRY(trd_within(path, read_front(file, &cursor, &count, error), error));
    TRD_TRY(read_alignment(file, &alignment, error));
    return trd_within(path, trd_gguf_read_tensors(file, &cursor, count, alignment, error), error);
}

void trd_gguf_close(trd_gguf *file)
{
    json_decref(file->keys);
    free(file->tensors);
    trd_mapping_close(&file->mapping);
}

void trd_gguf_fields(const trd_gguf *file, trd_fields *fields, trd_error *error)
{
    *fields = (trd_fields){
        .object = json_incref(file->keys), .flat = true, .file = file->path, .error = error};
}
