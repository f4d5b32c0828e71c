// The two 16-bit formats, one number at a time. Narrowing rounds to nearest even.
//
//     f32   s eeeeeeee mmmmmmmmmmmmmmmmmmmmmmm    bias 127
//     bf16  s eeeeeeee mmmmmmm                    the top half of an f32
//     f16   s eeeee    mmmmmmmmmm                 bias 15
//
// No result here depends on whether the program has the processor flush subnormal floats to zero.
#ifndef TRD_CORE_HALF_H
#define TRD_CORE_HALF_H

#include <string.h>

#include "treadle/tensor.h"

static inline uint32_t trd_bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float trd_float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float trd_from_bf16(uint16_t half)
{
    return trd_float_of((uint32_t)half << 16);
}

static inline uint16_t trd_to_bf16(float value)
{
    uint32_t bits = trd_bits_of(value);
    uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000; // rounding could make it infinite
    return (uint16_t)((is_nan ? bits | 0x400000 : rounded) >> 16);
}

static inline float trd_from_f16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t size = half & 0x7FFF;
    if (size < 0x400) // subnormal
        return trd_float_of(sign | trd_bits_of((float)size * 0x1p-24F));
    uint32_t rebias = size < 0x7C00 ? 127 - 15 : 255 - 31;
    return trd_float_of(sign | ((size << 13) + (rebias << 23)));
}

static inline uint16_t trd_to_f16(float value)
{
    uint32_t sign = trd_bits_of(value) >> 16 & 0x8000;
    uint32_t size = trd_bits_of(value) & 0x7FFFFFFF;
    if (size >= 0x47800000) // 65,536 and up
        return (uint16_t)(sign | (size > 0x7F800000 ? 0x7E00 : 0x7C00));
    if (size < 0x38800000) // subnormal: floats near 0.5 are 2^-24 apart, so adding it rounds
        return (uint16_t)(sign | (trd_bits_of(trd_float_of(size) + 0.5F) - trd_bits_of(0.5F)));
    return (uint16_t)(sign | (size - ((127U - 15) << 23) + 0xFFF + (size >> 13 & 1)) >> 13);
}

// Reads a number of a floating-point type from any address.
static inline float trd_load_number(const void *from, trd_type type)
{
    if (type == TRD_F32) {
        float value;
        memcpy(&value, from, sizeof value);
        return value;
    }
    uint16_t half;
    memcpy(&half, from, sizeof half);
    return type == TRD_F16 ? trd_from_f16(half) : trd_from_bf16(half);
}

static inline void trd_store_number(void *to, trd_type type, float value)
{
    if (type == TRD_F32) {
        memcpy(to, &value, sizeof value);
        return;
    }
    uint16_t half = type == TRD_F16 ? trd_to_f16(value) : trd_to_bf16(value);
    memcpy(to, &half, sizeof half);
}

static inline bool trd_is_float(trd_type type)
{
    return type == TRD_F32 || type == TRD_F16 || type == TRD_BF16;
}

#endif
