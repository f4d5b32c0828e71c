// The two 8-bit formats, one number at a time. Narrowing rounds to nearest even and saturates.
//
//     e4m3  s eeee mmm    bias 7; no infinity, and only s 1111 111 is NaN, so it reaches 448
//     e5m2  s eeeee mm    the top half of an f16; it reaches 57,344
#ifndef TRD_CORE_FP8_H
#define TRD_CORE_FP8_H

#include <math.h>

#include "core/half.h"

static inline bool trd_is_fp8(trd_type type)
{
    return type == TRD_E4M3 || type == TRD_E5M2;
}

static inline float trd_from_fp8(uint8_t bits, trd_type type)
{
    if (type == TRD_E5M2)
        return trd_from_f16((uint16_t)(bits << 8));
    if ((bits & 0x7F) == 0x7F)
        return NAN;
    // In an f16's fields, its bits stand for 1/256 of its value, subnormal or not.
    return 256 * trd_from_f16((uint16_t)((bits & 0x80) << 8 | (bits & 0x7F) << 7));
}

static inline uint8_t trd_to_fp8(float value, trd_type type)
{
    uint32_t dropped = type == TRD_E4M3 ? 20 : 21, bias = type == TRD_E4M3 ? 7 : 15;
    uint32_t sign = trd_bits_of(value) >> 24 & 0x80;
    if (isnan(value)) // with no sign, since devices differ in which one their arithmetic gives it
        return 0x7F;
    uint32_t size = trd_bits_of(fminf(fabsf(value), type == TRD_E4M3 ? 448 : 57344));
    if (size < (128 - bias) << 23) { // subnormal: add a float whose last place is one step
        uint32_t rounder = (128 - bias + dropped) << 23;
        return (uint8_t)(sign |
                         (trd_bits_of(trd_float_of(size) + trd_float_of(rounder)) - rounder));
    }
    uint32_t up = (1U << (dropped - 1)) - 1 + (size >> dropped & 1);
    return (uint8_t)(sign | (size - ((127 - bias) << 23) + up) >> dropped);
}

#endif
