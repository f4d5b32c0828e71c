// Late values: CUDA's counterpart of specialization constants. nvcc leaves a marker in the PTX, and
// the driver writes a number over it before the PTX is compiled for the card. So a branch on a late
// value costs nothing, and one kernel serves every type and option.
//
// nvcc itself does not know the number. What sizes or indexes an array of registers must therefore
// be a constant expression: a macro from the build, or a template argument behind such a branch.
//
// An instruction can also take its type from a late value: the driver turns TRD_TYPE_ and the
// value's id into "f16" or "bf16". See multiply_add in mma.cuh.
#pragma once

#include <stdint.h>

#define INLINE __device__ __forceinline__

template <uint32_t ID> struct Late {
    INLINE operator uint32_t() const
    {
        uint32_t value;
        asm("mov.u32 %0, TRD_VALUE_%1;" : "=r"(value) : "n"(ID));
        return value;
    }
};

#define TRD_LATE(id, name) [[maybe_unused]] static __device__ constexpr Late<id> name
