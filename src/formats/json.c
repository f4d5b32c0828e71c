// Parsing JSON files.
#include "formats/json.h"

static bool starts_with(const trd_mapping *file, const char *mark)
{
    return file->size >= strlen(mark) && memcmp(file->bytes, mark, strlen(mark)) == 0;
}

const char *trd_json_text(const trd_mapping *file, size_t *length)
{
    static const char mark[] = "\xEF\xBB\xBF";
    size_t skipped = starts_with(file, mark) ? sizeof mark - 1 : 0;
    *length = file->size - skipped;
    return file->bytes ? (const char *)file->bytes + skipped : "";
}

static trd_status parse(const trd_mapping *file, const char *path, size_t flags, json_t **root,
                        trd_error *error)
{
    if (starts_with(file, "\xFF\xFE") || starts_with(file, "\xFE\xFF"))
        return TRD_FAIL(error, TRD_BAD_FILE, "%s: the file is UTF-16; save it as UTF-8", path);
    if (starts_with(file, "version https://git-lfs"))
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "%s: the file is only a Git LFS pointer; run `git lfs pull`", path);
    size_t length;
    const char *text = trd_json_text(file, &length);
    json_error_t problem;
    *root = json_loadb(text, length, JSON_ALLOW_NUL | flags, &problem);
    if (!*root)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "%s, line %d: invalid JSON (%s); correct it, or download the file again",
                        path, problem.line, problem.text);
    return TRD_OK;
}

static trd_status load(const char *path, size_t flags, json_t **root, trd_error *error)
{
    *root = NULL;
    trd_mapping file;
    TRD_TRY(trd_mapping_open(path, &file, error));
    trd_status status = parse(&file, path, flags, root, error);
    trd_mapping_close(&file);
    return status;
}

trd_status trd_json_load(const char *path, json_t **root, trd_error *error)
{
    return load(path, 0, root, error);
}

trd_status trd_json_load_reals(const char *path, json_t **root, trd_error *error)
{
    return load(path, JSON_DECODE_INT_AS_REAL, root, error);
}
