// Launching an operator at once.
#include "runtime/pipelines.h"
#include "runtime/plan.h"

trd_status trd_launch(trd_device *device, const trd_plan *plan, const trd_op *op, trd_error *error)
{
    TRD_REQUIRE(device, error);
    trd_call call;
    TRD_TRY(trd_call_bind(device, plan, op, &call, error));

    trd_pipeline *wanted[TRD_MAX_PASSES];
    size_t count = 0;
    for (size_t pass = 0; pass < call.passes.count; pass++)
        if (call.passes.items[pass].groups)
            wanted[count++] = call.plan.pipelines[pass];
    TRD_TRY(trd_pipelines_load(device, wanted, count, error));

    for (size_t pass = 0; pass < call.passes.count; pass++) {
        trd_dispatch dispatch;
        for (int64_t first = 0; first < call.passes.items[pass].groups; first += dispatch.groups) {
            trd_call_dispatch(&call, pass, first, &dispatch);
            TRD_TRY(device->backend.driver->launch(&device->backend, &dispatch, error));
        }
    }
    return TRD_OK;
}
