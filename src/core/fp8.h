// The two 8-bit formats. Narrowing rounds to nearest even and saturates. It stores NaN with no
// sign, since devices differ in which one their arithmetic gives it.
//
//     e4m3  s eeee mmm    bias 7; no infinity, and only s 1111 111 is NaN, so it reaches 448
//     e5m2  s eeeee mm    the top half of an f16; it reaches 57,344
#ifndef TRD_CORE_FP8_H
#define TRD_CORE_FP8_H

#include "core/half.h"

static inline bool trd_is_fp8(trd_type type)
{
    return type == TRD_E4M3 || type == TRD_E5M2;
}

#endif
