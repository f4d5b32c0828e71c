// Casts between f32 and the narrow types. They round to nearest even and keep subnormals. `type` is
// always a constant or a late value, so only one branch of each function is compiled.
#pragma once

#include "kernels/cuda/kernel.cuh"
#include "kernels/cuda/quad.cuh"

INLINE bool is_fp8(uint32_t type)
{
    return type == TRD_E4M3 || type == TRD_E5M2;
}

INLINE uint32_t size_of(uint32_t type)
{
    if (type == TRD_F16 || type == TRD_BF16)
        return 2;
    return type == TRD_BOOL || is_fp8(type) ? 1 : type == TRD_I64 ? 8 : 4;
}

// Two 16-bit numbers in a word, the first in its low half.
INLINE float2 unpack_pair(uint32_t bits, uint32_t type)
{
    float2 pair;
    asm("{.reg .f16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
        : "=f"(pair.x), "=f"(pair.y)
        : "r"(bits));
    return type == TRD_F16 ? pair
                           : float2{__uint_as_float(bits << 16), __uint_as_float(bits & ~0xFFFFU)};
}

INLINE uint32_t pack_pair(float first, float second, uint32_t type)
{
    uint32_t f16, bf16;
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(f16) : "f"(first), "f"(second));
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(bf16) : "f"(first), "f"(second));
    return type == TRD_F16 ? f16 : bf16;
}

INLINE Quad unpack_quad(uint2 bits, uint32_t type)
{
    float2 low = unpack_pair(bits.x, type), high = unpack_pair(bits.y, type);
    return Quad(low.x, low.y, high.x, high.y);
}

INLINE uint2 pack_quad(Quad quad, uint32_t type)
{
    return {pack_pair(quad[0], quad[1], type), pack_pair(quad[2], quad[3], type)};
}

// The two FP8 numbers in the low 16 bits, as a pair of f16, which holds each of them exactly.
INLINE uint32_t fp8_pair_to_f16(uint32_t bits, uint32_t type)
{
    uint32_t tops = __byte_perm(bits, 0, 0x1404), pair;
    if (type == TRD_E5M2)
        return tops;
    if (has_sm90) {
        asm(SM90 "cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(uint16_t(bits)));
        return pair;
    }
    // In place of its sign, each gets a fifth bit of exponent, into which only NaN's ones carry.
    // That leaves it 256 times too small.
    uint32_t sizes = tops & 0x7F007F00;
    sizes |= (sizes + 0x01000100) & 0x80008000;
    asm("mul.f16x2 %0, %1, %2;"
        : "=r"(pair)
        : "r"(sizes >> 1 | (tops & 0x80008000)), "r"(0x5C005C00));
    return pair;
}

INLINE Quad unpack_fp8(uint32_t bits, uint32_t type)
{
    return unpack_quad({fp8_pair_to_f16(bits, type), fp8_pair_to_f16(bits >> 16, type)}, TRD_F16);
}

// As src/core/fp8.h has it: large numbers saturate, and NaN is 0x7F.
INLINE uint32_t to_fp8(float value, uint32_t type)
{
    uint32_t dropped = type == TRD_E4M3 ? 20 : 21, bias = type == TRD_E4M3 ? 7 : 15;
    float size = fminf(fabsf(value), type == TRD_E4M3 ? 448.0F : 57344.0F);
    uint32_t bits = __float_as_uint(size), up = (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
    uint32_t narrow = (bits - ((127 - bias) << 23) + up) >> dropped;
    if (bits < (128 - bias) << 23) // subnormal
        narrow = __float2uint_rn(size * (type == TRD_E4M3 ? 512.0F : 65536.0F));
    return isnan(value) ? 0x7F : narrow | (__float_as_uint(value) >> 24 & 0x80);
}

INLINE uint32_t pack_fp8(Quad quad, uint32_t type)
{
    return to_fp8(quad[0], type) | to_fp8(quad[1], type) << 8 | to_fp8(quad[2], type) << 16 |
           to_fp8(quad[3], type) << 24;
}

// A quad of any type as the bits that memory holds, side by side from the lowest.
INLINE Quad from_bits(uint4 bits, uint32_t type)
{
    if (is_fp8(type))
        return unpack_fp8(bits.x, type);
    if (size_of(type) == 2)
        return unpack_quad({bits.x, bits.y}, type);
    return Quad(__uint_as_float(bits.x), __uint_as_float(bits.y), __uint_as_float(bits.z),
                __uint_as_float(bits.w));
}

INLINE uint4 to_bits(Quad quad, uint32_t type)
{
    if (is_fp8(type))
        return {pack_fp8(quad, type), 0, 0, 0};
    uint2 halves = pack_quad(quad, type);
    if (size_of(type) == 2)
        return {halves.x, halves.y, 0, 0};
    return {__float_as_uint(quad[0]), __float_as_uint(quad[1]), __float_as_uint(quad[2]),
            __float_as_uint(quad[3])};
}
