// Running steps on the device.
//
// A step is one command list, recorded for a bucket of sizes and replayed:
//
//     a lane's block --copy--> device memory --model--> logits --sample--> the other lane's ids
//
// The two blocks are in memory that the host reaches. It reads the sampled tokens there, and that
// is also where a chained step in the other lane finds its input. So the host can start that step
// before it knows the tokens, and the device need not wait for it between steps.
#ifndef TRD_ENGINE_GENERATE_RUNNER_H
#define TRD_ENGINE_GENERATE_RUNNER_H

#include "engine/generate/block.h"
#include "models/language.h"

typedef struct trd_runner trd_runner;

// About the bytes that a runner takes on a device, for steps of up to `most`.
uint64_t trd_runner_size(const trd_config *config, trd_type precision, trd_step_shape most);

trd_status trd_runner_create(trd_device *device, const trd_model *model, const trd_cache *cache,
                             trd_step_shape most, trd_runner **runner, trd_error *error);
void trd_runner_destroy(trd_runner *runner);

// Starts a step whose streams are those of completions. Unless it is chained, none is in flight.
trd_status trd_runner_start(trd_runner *runner, const trd_step *step, trd_error *error);

// Waits for the oldest step in flight. `*tokens` has one for each turn, and is valid until the next
// step starts. It is -1 where the logits are not finite.
trd_status trd_runner_finish(trd_runner *runner, const int32_t **tokens, trd_error *error);

// After a failure, lets the steps in flight end.
void trd_runner_abandon(trd_runner *runner);

#endif
