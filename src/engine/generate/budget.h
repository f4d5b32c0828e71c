// Choosing a generator's sizes, from its descriptor and the device's memory. A pure function.
#ifndef TRD_ENGINE_GENERATE_BUDGET_H
#define TRD_ENGINE_GENERATE_BUDGET_H

#include "engine/generate/block.h"
#include "treadle/generator.h"

typedef struct trd_budget {
    const trd_config *config;
    const trd_device_info *device;
    uint64_t used;    // bytes that are already taken on the device
    uint64_t weights; // bytes
    // As in the descriptor, with the types resolved. trd_budget_settle resolves the rest.
    trd_generator_desc sizes;
} trd_budget;

trd_status trd_budget_settle(trd_budget *budget, trd_error *error);

// The largest step of a settled budget.
trd_step_shape trd_budget_step(const trd_budget *budget);

// Adds what a settled budget needs, and what there is, to the message of a failed allocation.
// Returns `status`.
trd_status trd_budget_explain(const trd_budget *budget, trd_status status, trd_error *error);

#endif
