// Prints, as JSON, what Treadle reads of a model's settings for generation:
//
//     generation_config FOLDER|FILE.gguf VOCABULARY
#include <stdio.h>
#include <stdlib.h>

#include "formats/generation.h"
#include "formats/gguf/file.h"

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    const char *path = arguments[1];
    trd_config config = {.vocabulary = strtol(arguments[2], NULL, 10)};
    trd_generation_config read;
    trd_error error;
    trd_status status = trd_is_gguf(path)
                            ? trd_generation_config_load_gguf(path, &config, &read, &error)
                            : trd_generation_config_load(path, &config, &read, &error);
    if (status != TRD_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("{\"temperature\": %g, \"top_k\": %lld, \"top_p\": %g, \"min_p\": %g, "
           "\"repetition_penalty\": %g, \"max_new_tokens\": %lld, \"eos_token_id\": [",
           read.temperature, (long long)read.top_k, read.top_p, read.min_p, read.repetition_penalty,
           (long long)read.max_new_tokens);
    for (size_t i = 0; i < read.end_count; i++)
        printf("%s%d", i ? ", " : "", read.ends[i]);
    puts("]}");
    return 0;
}
