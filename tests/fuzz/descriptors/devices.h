// The devices that drafts go to.
#ifndef TRD_TESTS_FUZZ_DESCRIPTORS_DEVICES_H
#define TRD_TESTS_FUZZ_DESCRIPTORS_DEVICES_H

#include "runtime/plan.h"

// Half of the choices are the CPU, where each buffer is an allocation of its exact size, so that
// ASan sees a byte too many. It runs on one thread, but divides work as if it had more. The rest
// are GPUs on paper: they have capabilities and addresses, and neither memory nor kernels.
trd_device *open_device(uint8_t choice);

// Asserts that a driver could launch each of the call's passes.
void check_passes(const trd_call *call);

// Whether running the call takes a few milliseconds at most.
bool is_quick(const trd_call *call);

#endif
