// How a model's makers ask for it to be sampled, and the tokens that end its text.
#ifndef TRD_FORMATS_GENERATION_H
#define TRD_FORMATS_GENERATION_H

#include "formats/config.h"

enum { TRD_MOST_END_TOKENS = 32 };

typedef struct trd_generation_config {
    float temperature;        // 0: greedy
    int64_t top_k;            // 0: off
    float top_p;              // 1: off
    float min_p;              // 0: off
    float repetition_penalty; // 1: off
    int64_t max_new_tokens;   // 0: the model does not say
    size_t end_count;
    int32_t ends[TRD_MOST_END_TOKENS]; // distinct, and within the vocabulary
} trd_generation_config;

// Greedy, with everything off and no end token.
trd_generation_config trd_generation_config_default(void);

// Reads the folder's generation_config.json, and its config.json for what that leaves out.
trd_status trd_generation_config_load(const char *folder, const trd_config *config,
                                      trd_generation_config *generation, trd_error *error);

// Reads the keys of a GGUF file.
trd_status trd_generation_config_load_gguf(const char *path, const trd_config *config,
                                           trd_generation_config *generation, trd_error *error);

#endif
