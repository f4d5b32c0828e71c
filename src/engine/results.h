// What becomes of a pass's results on the host: they are checked, cut, normalised and counted.
#ifndef TRD_ENGINE_RESULTS_H
#define TRD_ENGINE_RESULTS_H

#include "engine/request.h"

// Waits for the batch in a lane and gives its vectors to the sink, up to the first that is not
// finite, which is a fault.
trd_status trd_results_deliver(const trd_request *request, size_t lane, const trd_batch *batch,
                               trd_embed_sink *sink, void *context, trd_error *error);

// Runs a batch of one sequence, and leaves its hidden states in the embedder's results.
trd_status trd_results_of_tokens(const trd_request *request, const trd_batch *batch,
                                 const float *embeddings, trd_error *error);

#endif
