// A variant with its arguments: what an operator lowers a job to, and a variant may then adjust.
#ifndef TRD_KERNELS_PASS_H
#define TRD_KERNELS_PASS_H

#include <string.h>

#include "kernels/variant.h"

// A kernel's constants and parameter block, as the operator's params.h lays them out.
typedef struct trd_arguments {
    uint32_t constants[TRD_MAX_CONSTANTS];
    uint32_t params_size;
    alignas(8) unsigned char params[TRD_MAX_PARAMS];
} trd_arguments;

#define TRD_SET_ARGUMENTS(arguments, constants_struct, params_struct)                              \
    do {                                                                                           \
        _Static_assert(sizeof(constants_struct) <= sizeof((arguments).constants), "too many");     \
        _Static_assert(sizeof(params_struct) <= sizeof((arguments).params), "too large");          \
        memcpy((arguments).constants, &(constants_struct), sizeof(constants_struct));              \
        memcpy((arguments).params, &(params_struct), sizeof(params_struct));                       \
        (arguments).params_size = sizeof(params_struct);                                           \
    } while (0)

// One kernel run. Each pass of a job begins when the one before it has finished.
struct trd_pass {
    const trd_variant *variant;
    trd_tile tile;
    int64_t groups;  // 0 for a pass that only a smaller launch of the same plan would need
    double work;     // multiply-adds or elements, at most
    uint32_t shares; // groups that are to share each tile; `adjust` counts them in
    trd_arguments arguments;
    uint32_t shared_bytes; // from the variant's function of that name
    trd_extras extras;
};

// A pass of a prelude or a postlude, whose arguments are yet to be set.
static inline trd_pass trd_pass_of(const trd_variant *variant, int64_t groups, double work)
{
    return (trd_pass){.variant = variant, .tile = variant->tile, .groups = groups, .work = work};
}

#endif
