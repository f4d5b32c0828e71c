// A model's sentence-transformers settings: how text goes in, and how hidden states become a
// vector.
#ifndef TRD_FORMATS_SENTENCE_H
#define TRD_FORMATS_SENTENCE_H

#include "formats/config.h"
#include "formats/json.h"

#define TRD_MOST_POOLINGS 6

// The results of the modes lie side by side in the vector.
typedef struct trd_poolings {
    trd_pooling modes[TRD_MOST_POOLINGS];
    int64_t count;
} trd_poolings;

typedef struct trd_sentence_settings {
    trd_poolings poolings;
    bool states_pooling; // it is no default. This is set even if the rest cannot be read
    bool pool_prompt;    // the prompt's tokens are pooled too
    bool normalize;
    bool lower_case;
    bool cuts_start; // a text past the limit is to lose its start, not its end
    int64_t max_tokens;
    int64_t dimensions;     // what is kept of the vector, after any normalisation
    json_t *prompts;        // an object of strings, or NULL
    json_t *default_prompt; // one of them, or NULL
} trd_sentence_settings;

// The settings of a model with no files, pooled in one way.
trd_sentence_settings trd_sentence_settings_of(const trd_config *config, trd_pooling pooling);

// Reads both the files that sentence-transformers writes now and those of its earlier releases.
// Release the settings even after a failure.
trd_status trd_sentence_settings_load(const char *folder, const trd_config *config,
                                      trd_sentence_settings *settings, trd_error *error);

void trd_sentence_settings_release(trd_sentence_settings *settings);

#endif
