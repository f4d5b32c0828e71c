// Reading a SPIR-V module.
#ifndef TRD_TESTS_DRIVERS_MODULE_H
#define TRD_TESTS_DRIVERS_MODULE_H

#include "drivers/glsl.h"

// What it takes of a device, once its constants are set.
typedef struct module {
    uint32_t minor_version;
    uint32_t capabilities[32];
    size_t capability_count;
    uint64_t shared_bytes; // with the most padding that Vulkan allows a driver
    const char *fault;     // NULL, or why these constants make it invalid
} module;

module module_of(const trd_code *code, const trd_glsl_constants *constants);

// Whether the argument of some exp or exp2 holds a difference that a driver may rearrange.
bool raises_a_loose_difference(const trd_code *code);

#endif
