// The inside of an embedder.
#ifndef TRD_ENGINE_EMBEDDER_H
#define TRD_ENGINE_EMBEDDER_H

#include "engine/passes.h"
#include "treadle/experimental_model.h"
#include "treadle/tokenizer.h"

// The special tokens around each text.
typedef struct trd_specials {
    int64_t count;
    int32_t last;  // negative if there is none
    bool appended; // the tokenizer leaves `last` for us to add
} trd_specials;

struct trd_embedder {
    // Fixed once it is open, and so free for a stream's thread to read.
    trd_embedder_info info;
    trd_config config;
    trd_sentence_settings settings;
    trd_tokenizer *tokenizer; // NULL for a model with random weights
    trd_specials specials;
    trd_text_reading reading;
    trd_shape batch_limit;

    trd_checkpoint *checkpoint;
    trd_model *model;
    trd_passes *passes;
    trd_embed_report report;
    TRD_ARRAY(float) results; // a batch's vectors, or an input's hidden states
};

#endif
