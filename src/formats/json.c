// Parsing JSON files.
#include "formats/json.h"

#include "common/json_problem.h"
#include "common/json_text.h"
#include "common/utf8_check.h"

static bool starts_with(const trd_mapping *file, const char *mark)
{
    return file->bytes && file->size >= strlen(mark) &&
           memcmp(file->bytes, mark, strlen(mark)) == 0;
}

static trd_status check_text(const trd_text_file *file, const char *path, trd_error *error)
{
    const trd_mapping *mapping = &file->mapping;
    if (mapping->size > (size_t)TRD_LARGEST_JSON_MIB << 20)
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: the file has %zu bytes, and the limit is %d MiB",
                        path, mapping->size, TRD_LARGEST_JSON_MIB);
    if (starts_with(mapping, "\xFF\xFE") || starts_with(mapping, "\xFE\xFF") ||
        (file->length >= 2 && !file->text[0] != !file->text[1]))
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: the file is UTF-16; save it as UTF-8", path);
    if (starts_with(mapping, "version https://git-lfs"))
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "%s: the file is only a Git LFS pointer; run `git lfs pull`", path);
    size_t valid = trd_utf8_valid_length(file->text, file->length), line = 1;
    if (valid == file->length)
        return TRD_OK;
    for (size_t at = 0; at < valid; at++)
        line += file->text[at] == '\n';
    return TRD_FAIL(error, TRD_BAD_FILE,
                    "%s, line %zu: invalid UTF-8 (0x%02X); save the file as UTF-8, or download it "
                    "again",
                    path, line, (unsigned char)file->text[valid]);
}

trd_status trd_text_file_open(const char *path, trd_text_file *file, trd_error *error)
{
    static const char mark[] = "\xEF\xBB\xBF";
    trd_mapping *mapping = &file->mapping;
    TRD_TRY(trd_mapping_open(path, mapping, error));
    size_t skipped = starts_with(mapping, mark) ? sizeof mark - 1 : 0;
    file->text = mapping->bytes ? (const char *)mapping->bytes + skipped : "";
    file->length = mapping->size - skipped;
    trd_status status = check_text(file, path, error);
    if (status != TRD_OK)
        trd_mapping_close(mapping);
    return status;
}

static trd_status load(const char *path, size_t flags, json_t **root, trd_error *error)
{
    *root = NULL;
    trd_text_file file;
    TRD_TRY(trd_text_file_open(path, &file, error));
    json_error_t problem;
    trd_status status =
        trd_json_parse(file.text, file.length, JSON_ALLOW_NUL | flags, root, &problem, error);
    trd_mapping_close(&file.mapping);
    TRD_TRY(trd_within(path, status, error));
    if (!*root)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "%s, line %d: invalid JSON (%s); correct it, or download the file again",
                        path, problem.line, trd_json_problem(&problem));
    return TRD_OK;
}

trd_status trd_json_load(const char *path, json_t **root, trd_error *error)
{
    return load(path, 0, root, error);
}

trd_status trd_json_load_reals(const char *path, json_t **root, trd_error *error)
{
    return load(path, JSON_DECODE_INT_AS_REAL, root, error);
}
