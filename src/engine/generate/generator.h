// The inside of a generator.
#ifndef TRD_ENGINE_GENERATE_GENERATOR_H
#define TRD_ENGINE_GENERATE_GENERATOR_H

#include "common/random.h"
#include "engine/generate/completion.h"
#include "engine/generate/runner.h"

struct trd_generator {
    // Fixed once it is open.
    trd_generator_info info;
    trd_config config;
    trd_generation_config generation;
    trd_tokenizer *tokenizer; // NULL for a model with random weights
    trd_checkpoint *checkpoint;
    trd_model *model;
    trd_cache *cache;
    bool chains_steps; // worth it only where the device works while the host does

    trd_runner *runner;
    trd_scheduler scheduler; // its streams are those of the requests that have not ended
    trd_completion *ended;   // kept until the next step, for their events
    trd_random seeds;
    trd_generator_report report;
};

// Destroys all requests, with no event.
void trd_generator_drop_requests(trd_generator *generator);

#endif
