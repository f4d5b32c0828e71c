// Running batches through a model.
//
// A pass is one command list, recorded for a bucket of sizes and replayed:
//
//     the lane's inputs --copy--> device memory --model--> hidden states --pool--> the lane's rows
//
// A lane's inputs and rows are in memory that the host reaches, so a pass is one submission and one
// wait. There are two lanes, so that the host fills or empties one while the device works on the
// other. They share the model's working memory, since the device runs their passes in order.
#ifndef TRD_ENGINE_PASSES_H
#define TRD_ENGINE_PASSES_H

#include "engine/batch.h"
#include "models/model.h"

#define TRD_LANES 2

typedef struct trd_passes trd_passes;

// Takes no device memory until the first batch, and then only as batches need it.
trd_status trd_passes_create(trd_device *device, const trd_model *model, trd_poolings poolings,
                             trd_passes **passes, trd_error *error);
void trd_passes_destroy(trd_passes *passes);

// Starts a batch that is not empty, in place of whatever the lane held.
trd_status trd_passes_start(trd_passes *passes, size_t lane, const trd_batch *batch,
                            trd_error *error);

// Waits for the lane's batch. `*rows` is [sequences, poolings.count * hidden], valid until the lane
// is started again.
trd_status trd_passes_finish(trd_passes *passes, size_t lane, const float **rows, trd_error *error);

// Runs a batch and copies its hidden states, [tokens, hidden], to `states`. With `embeddings`, of
// the same shape, those stand in for the batch's ids.
trd_status trd_passes_states(trd_passes *passes, const trd_batch *batch, const float *embeddings,
                             float *states, trd_error *error);

#endif
