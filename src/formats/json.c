#include "formats/json.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/fail.h"

trd_status trd_json_load(const char *path, json_t **root, trd_error *error)
{
    *root = NULL;
    FILE *file = fopen(path, "rb");
    if (!file)
        return TRD_FAIL(error, TRD_IO, "%s: %s", path, strerror(errno));
    json_error_t problem;
    *root = json_loadf(file, JSON_ALLOW_NUL, &problem);
    fclose(file);
    if (!*root)
        return TRD_FAIL(error, TRD_BAD_FILE,
                        "%s, line %d: %s; the file is damaged, so download it again", path,
                        problem.line, problem.text);
    return TRD_OK;
}
