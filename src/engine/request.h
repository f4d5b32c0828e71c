// One call's options, checked against the model, and the turning of its inputs into sequences.
#ifndef TRD_ENGINE_REQUEST_H
#define TRD_ENGINE_REQUEST_H

#include "engine/embedder.h"

typedef struct trd_request {
    // Fixed once it has begun.
    trd_embedder *embedder;
    bool truncate;
    int64_t max_tokens;
    int64_t dimensions;
    int64_t normalized; // how many leading entries of a pooled row have length 1 together, or 0
    int32_t skip;       // the prompt's tokens, if they are not pooled
    size_t prompt_length;

    // These belong to the thread that takes the inputs.
    TRD_ARRAY(char) text;  // the prompt, then the latest text
    trd_sequence sequence; // the latest input
    trd_fault fault;       // why it was refused
} trd_request;

// Also clears the embedder's report. End the request even after a failure.
trd_status trd_request_begin(trd_request *request, trd_embedder *embedder,
                             const trd_embed_desc *desc, trd_error *error);
void trd_request_end(trd_request *request);

// Turns an input into `request->sequence`. Input embeddings, if they are allowed, get ids of 0.
trd_status trd_request_take(trd_request *request, const trd_input *input, bool allow_embeddings,
                            trd_error *error);

#endif
