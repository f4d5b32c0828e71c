// Totals of the time that each kernel and shape takes in profiled command lists.
#ifndef TRD_RUNTIME_PROFILE_H
#define TRD_RUNTIME_PROFILE_H

#include "runtime/plan.h"

// Finds or adds the entry for a pass. False if memory ran out.
bool trd_profile_find(trd_device *device, const trd_call *call, size_t pass, size_t *entry);

// Counts `count` dispatches, each with its entry and its time.
void trd_profile_add(trd_device *device, const size_t *entries, const double *seconds,
                     size_t count);

#endif
