#include "runtime/profile.h"

#include <stdio.h>

#include "treadle/experimental.h"

void trd_profile_start(trd_device *device)
{
    device->profiling = true;
}

bool trd_profile_find(trd_device *device, const trd_call *call, size_t pass, size_t *entry)
{
    trd_profile_entry wanted = {0};
    snprintf(wanted.label, sizeof wanted.label, "%s %s %" PRId64 "x%" PRId64 "x%" PRId64,
             call->plan.operation->name, call->passes.items[pass].variant->name,
             call->job.repeats * call->job.m, call->job.n, call->job.k);
    for (*entry = 0; *entry < device->profile.count; ++*entry)
        if (strcmp(device->profile.items[*entry].label, wanted.label) == 0)
            return true;
    return TRD_PUSH(device->profile, wanted);
}

void trd_profile_add(trd_device *device, const size_t *entries, const double *seconds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        device->profile.items[entries[i]].calls++;
        device->profile.items[entries[i]].seconds += seconds[i];
    }
}

void trd_profile_visit(trd_device *device, trd_profile_visitor *visit, void *context)
{
    for (size_t i = 0; i < device->profile.count; i++) {
        trd_profile_entry *entry = &device->profile.items[i];
        if (entry->calls && visit)
            visit(entry->label, entry->calls, entry->seconds, context);
        entry->calls = 0;
        entry->seconds = 0;
    }
}
