// A launch that overlaps others is placed wherever there is room first. On an H100, a kernel with a
// group for each unit so had two on half of the units and none on the rest, and took up to twice as
// long. A group that takes more than half of a unit's shared memory cannot be placed like that.
#ifndef TRD_KERNELS_MATMUL_CUDA_PLACING_H
#define TRD_KERNELS_MATMUL_CUDA_PLACING_H

#include "drivers/caps.h"

// At least `bytes`, and enough that a unit holds only one such group.
static inline uint32_t trd_one_to_a_unit(uint32_t bytes, const trd_caps *caps)
{
    uint32_t least = caps->features & TRD_HAS_SM90 ? caps->shared_bytes / 2 + 1024 : 0;
    return bytes > least ? bytes : least;
}

#endif
