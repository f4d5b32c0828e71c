// Vectors of TRD_LANES lanes. C's operators work on them lane by lane, a comparison gives a mask of
// 0 or -1 in each lane, and a cast between two of these types keeps the bits.
#ifndef TRD_KERNELS_SIMD_TYPES_H
#define TRD_KERNELS_SIMD_TYPES_H

#include <stdint.h>

// For functions whose constant arguments must fold away, or whose vectors must stay in registers.
#define TRD_INLINE static inline __attribute__((always_inline))
// Before a loop over an array that is meant to be registers.
#define TRD_UNROLL _Pragma("GCC unroll 16")
// Before a hot loop with a short body. With its sanitizers on, GCC takes far too long over that.
#ifdef __SANITIZE_ADDRESS__
#define TRD_UNROLL_HOT
#else
#define TRD_UNROLL_HOT _Pragma("GCC unroll 4")
#endif

typedef float trd_vec __attribute__((vector_size(4 * TRD_LANES)));
typedef int32_t trd_ints __attribute__((vector_size(4 * TRD_LANES)));
typedef uint32_t trd_bits __attribute__((vector_size(4 * TRD_LANES)));

// The lanes of a trd_vec in double precision.
typedef double trd_doubles __attribute__((vector_size(4 * TRD_LANES)));
typedef struct trd_wide_vec {
    trd_doubles low, high;
} trd_wide_vec;

#endif
