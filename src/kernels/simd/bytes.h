// Dot products of bytes, for the levels that have them. Each lane multiplies a quad of codes by a
// quad of signed bytes, none of which is -128, and adds the four products to its sum.
//
//     TRD_BYTES_NEEDS                  the feature that they take beyond the level's own
//     TRD_BYTES_ZERO                   what a product takes off each code of 8 bits
//     trd_dot_add(sums, codes, x, bits)    for up to 8 quads of codes of `bits` bits, from zero
//     trd_dot_total(sums, bits)            the sum in each lane, in the end
//     trd_pick_bytes(table, indices)       for each byte, one of the table's 16
#ifndef TRD_KERNELS_SIMD_BYTES_H
#define TRD_KERNELS_SIMD_BYTES_H

#include "kernels/simd/vector.h"

#if defined(TRD_LEVEL_AVX512)
#define TRD_BYTES_NEEDS TRD_HAS_AVX512_VNNI
#define TRD_BYTES_ZERO 0

TRD_INLINE trd_ints trd_dot_add(trd_ints sums, trd_bits codes, uint32_t x, uint32_t bits)
{
    (void)bits;
    return (trd_ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)codes, _mm512_set1_epi32((int)x));
}

TRD_INLINE trd_ints trd_dot_total(trd_ints sums, uint32_t bits)
{
    (void)bits;
    return sums;
}

TRD_INLINE trd_bits trd_pick_bytes(const uint8_t *table, trd_bits indices)
{
    __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (trd_bits)_mm512_shuffle_epi8(entries, (__m512i)indices);
}

#elif defined(TRD_LEVEL_AVX2)
#define TRD_BYTES_NEEDS 0
#define TRD_BYTES_ZERO 128

TRD_INLINE __m256i trd_add_pairs(__m256i halves)
{
    return _mm256_madd_epi16(halves, _mm256_set1_epi16(1));
}

// Products come in pairs of 16 bits. Those of 4-bit codes can be summed as they are. Those of 8-bit
// codes would overflow, so these are centred, and their signs moved to x.
TRD_INLINE trd_ints trd_dot_add(trd_ints sums, trd_bits codes, uint32_t x, uint32_t bits)
{
    __m256i left = (__m256i)codes, right = _mm256_set1_epi32((int)x);
    if (bits == 8) {
        left = (__m256i)(codes ^ 0x80808080U);
        right = _mm256_sign_epi8(right, left);
        left = _mm256_abs_epi8(left);
    }
    __m256i pairs = _mm256_maddubs_epi16(left, right);
    sums = bits <= 4 ? (trd_ints)_mm256_add_epi16((__m256i)sums, pairs)
                     : sums + (trd_ints)trd_add_pairs(pairs);
    __asm__("" : "+x"(sums)); // or GCC makes all the products first, and runs out of registers
    return sums;
}

TRD_INLINE trd_ints trd_dot_total(trd_ints sums, uint32_t bits)
{
    return bits <= 4 ? (trd_ints)trd_add_pairs((__m256i)sums) : sums;
}

TRD_INLINE trd_bits trd_pick_bytes(const uint8_t *table, trd_bits indices)
{
    __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (trd_bits)_mm256_shuffle_epi8(entries, (__m256i)indices);
}

#elif defined(TRD_LEVEL_NEON)
#define TRD_BYTES_NEEDS TRD_HAS_NEON_DOT
#define TRD_BYTES_ZERO 128

TRD_INLINE trd_ints trd_dot_add(trd_ints sums, trd_bits codes, uint32_t x, uint32_t bits)
{
    int8x16_t centred = (int8x16_t)(bits == 8 ? codes ^ 0x80808080U : codes);
    return (trd_ints)vdotq_s32((int32x4_t)sums, centred, (int8x16_t)vdupq_n_u32(x));
}

TRD_INLINE trd_ints trd_dot_total(trd_ints sums, uint32_t bits)
{
    (void)bits;
    return sums;
}

TRD_INLINE trd_bits trd_pick_bytes(const uint8_t *table, trd_bits indices)
{
    return (trd_bits)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)indices);
}
#endif

#endif
