// What the kernels written in GLSL take from a driver, Vulkan's or Metal's: the host's side of
// kernels/glsl/kernel.glsl.
#ifndef TRD_DRIVERS_GLSL_H
#define TRD_DRIVERS_GLSL_H

#include <string.h>

#include "drivers/kernel.h"

// Each word is the constant with its index for an id.
typedef struct trd_glsl_constants {
    uint32_t own[TRD_MAX_CONSTANTS];
    trd_tile tile;
    uint32_t expects, subgroup_size, matrix_size, native_f16, emulated;
} trd_glsl_constants;

enum { TRD_GLSL_CONSTANTS = sizeof(trd_glsl_constants) / sizeof(uint32_t) };

static inline trd_glsl_constants trd_glsl_constants_of(const trd_kernel *kernel,
                                                       const trd_caps *caps, bool emulated)
{
    trd_glsl_constants values = {
        .tile = kernel->tile,
        .expects = kernel->expects,
        .subgroup_size = caps->subgroup_size,
        .matrix_size = caps->matrix_size,
        .native_f16 = (caps->features & TRD_HAS_NATIVE_F16) != 0,
        .emulated = emulated,
    };
    memcpy(values.own, kernel->constants, sizeof values.own);
    return values;
}

// Push constants are 128 bytes on every device. Ours hold the first group's index, and then the
// parameter block if it fits, else its address.
enum { TRD_PUSH_BYTES = 128, TRD_PUSH_PARAMS_AT = 8 };

static inline bool trd_is_pushed(const trd_dispatch *dispatch)
{
    return dispatch->params_size <= TRD_PUSH_BYTES - TRD_PUSH_PARAMS_AT;
}

// The bytes of the blocks that are not pushed, and so need device memory.
static inline uint64_t trd_stored_size(const trd_dispatch *dispatches, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += trd_is_pushed(&dispatches[i]) ? 0 : dispatches[i].params_size;
    return size;
}

#endif
