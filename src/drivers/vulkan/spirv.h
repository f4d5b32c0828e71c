// Changes to a kernel's SPIR-V that depend on the device, and so cannot be made by the build.
#ifndef TRD_DRIVERS_VULKAN_SPIRV_H
#define TRD_DRIVERS_VULKAN_SPIRV_H

#include "drivers/kernel.h"

enum {
    // What the kernels count on, and Vulkan promises only to a module that asks for it.
    TRD_SPV_KEEP_INFINITIES = 1 << 0, // and NaN and -0, in f32
    TRD_SPV_ROUND_TO_EVEN = 1 << 1,   // in f32
    TRD_SPV_RECONVERGE = 1 << 2, // lanes meet again after a branch, whatever other subgroups do

    TRD_SPV_KEEP_LOOPS = 1 << 3, // each hint to unroll a loop says not to
};

// A copy of the code with those changes, whose data the caller frees. That is NULL without memory.
trd_code trd_spv_changed(const trd_code *code, uint32_t changes);

#endif
