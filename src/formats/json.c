// Parsing JSON files.
#include "formats/json.h"

#include <stdio.h>

#include "formats/files.h"

static trd_status load(const char *path, size_t flags, json_t **root, trd_error *error)
{
    *root = NULL;
    FILE *file = fopen(path, "rb");
    if (!file)
        return trd_file_failure(path, error);
    json_error_t problem;
    *root = json_loadf(file, JSON_ALLOW_NUL | flags, &problem);
    trd_status status = TRD_OK;
    if (!*root && ferror(file))
        status = trd_file_failure(path, error);
    else if (!*root)
        status = TRD_FAIL(error, TRD_BAD_FILE, "%s, line %d: %s" TRD_DAMAGED, path, problem.line,
                          problem.text);
    fclose(file);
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
