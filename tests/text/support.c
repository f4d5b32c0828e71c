#include "text/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

trd_status open_json(const char *json, size_t length, trd_tokenizer **tokenizer, trd_error *error)
{
    char folder[] = "tokenizer-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/tokenizer.json", folder);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    for (size_t i = 0; i < length; i++)
        fputc(json[i] == '`' ? '"' : json[i], file);
    assert_int_equal(fclose(file), 0);
    trd_status status = trd_tokenizer_open(folder, tokenizer, error);
    unlink(path);
    rmdir(folder);
    return status;
}

trd_tokenizer *must_open(const char *json)
{
    trd_tokenizer *tokenizer;
    trd_error error;
    if (open_json(json, strlen(json), &tokenizer, &error) != TRD_OK)
        fail_msg("%s", error.message);
    return tokenizer;
}
