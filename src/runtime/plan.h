// From a descriptor to dispatches, with or without a plan made beforehand.
#ifndef TRD_RUNTIME_PLAN_H
#define TRD_RUNTIME_PLAN_H

#include "ops/operator.h"
#include "runtime/device.h"

struct trd_plan {
    trd_device *device;
    const trd_operator *operation;
    const trd_variant *variant;
    trd_pipeline *pipelines[TRD_MAX_PASSES]; // one for each pass
    uint64_t scratch_size;
    bool caller_scratch;
};

// A call that is checked and bound to addresses.
typedef struct trd_call {
    trd_plan plan;
    trd_door door; // lists all the memory that the call touches, scratch included
    trd_job job;
    trd_passes passes;
} trd_call;

// With `plan` NULL this plans too, but leaves the pipelines for the caller to load.
trd_status trd_call_bind(trd_device *device, const trd_plan *plan, const trd_op *op, trd_call *call,
                         trd_error *error);

// The dispatch for the groups of a pass from `first_group` on: all of them, or as many as one
// submission can take. Returns its share of a submission.
double trd_call_dispatch(const trd_call *call, size_t pass, int64_t first_group,
                         trd_dispatch *dispatch);

#endif
