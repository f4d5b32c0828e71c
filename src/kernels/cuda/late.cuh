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

// ptxas folds no division by a late value, not even of one by another: each costs about 20 slow
// instructions. These two fold for a power of two, or three or five times one.
INLINE uint32_t quotient(uint32_t value, uint32_t late)
{
    uint32_t shift = __popc((late & -late) - 1), odd = late >> shift, rest = value >> shift;
    return odd == 1 ? rest : odd == 3 ? rest / 3 : odd == 5 ? rest / 5 : value / late;
}

INLINE uint32_t modulo(uint32_t value, uint32_t late)
{
    return late & (late - 1) ? value - quotient(value, late) * late : value & (late - 1);
}
