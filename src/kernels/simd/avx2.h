// The AVX2 level, with FMA and F16C. portable.h says what each name means.
#ifndef TRD_KERNELS_SIMD_AVX2_H
#define TRD_KERNELS_SIMD_AVX2_H

#include <immintrin.h>

#define TRD_AT_LEVEL(name) name##_avx2
#define TRD_LEVEL_NAME "avx2"
#define TRD_LEVEL_NEEDS (TRD_ON_CPU | TRD_HAS_AVX2)
#define TRD_LEVEL_SPEED 8.0F
#define TRD_LANES 8
#define TRD_REGISTERS 16

#include "kernels/simd/types.h"

TRD_INLINE trd_vec trd_splat(float value)
{
    return _mm256_set1_ps(value);
}

TRD_INLINE trd_vec trd_fma(trd_vec a, trd_vec b, trd_vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

TRD_INLINE trd_vec trd_select(trd_ints mask, trd_vec yes, trd_vec no)
{
    return _mm256_blendv_ps(no, yes, (trd_vec)mask);
}

TRD_INLINE trd_vec trd_at_least(trd_vec value, trd_vec limit)
{
    return _mm256_max_ps(limit, value);
}

TRD_INLINE trd_vec trd_at_most(trd_vec value, trd_vec limit)
{
    return _mm256_min_ps(limit, value);
}

TRD_INLINE trd_vec trd_swap_neighbours(trd_vec value)
{
    return _mm256_permute_ps(value, 0xB1);
}

TRD_INLINE float trd_total(trd_vec value)
{
    __m128 four = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

TRD_INLINE trd_wide_vec trd_widen(trd_vec value)
{
    return (trd_wide_vec){_mm256_cvtps_pd(_mm256_castps256_ps128(value)),
                          _mm256_cvtps_pd(_mm256_extractf128_ps(value, 1))};
}

TRD_INLINE trd_bits trd_load_halves(const void *from)
{
    return (trd_bits)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

TRD_INLINE void trd_store_halves(void *to, trd_bits halves)
{
    __m256i all = (__m256i)halves;
    __m128i low = _mm256_castsi256_si128(all), high = _mm256_extracti128_si256(all, 1);
    _mm_storeu_si128(to, _mm_packus_epi32(low, high));
}

TRD_INLINE trd_vec trd_load_f16(const void *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

TRD_INLINE void trd_store_f16(void *to, trd_vec value)
{
    _mm_storeu_si128(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

TRD_INLINE void trd_transpose_square(trd_vec rows[TRD_LANES])
{
    trd_vec quads[8]; // each half holds one column of four rows
    for (int i = 0; i < 8; i += 4) {
        trd_vec a = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        trd_vec b = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
        trd_vec c = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
        trd_vec d = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
        quads[i] = _mm256_shuffle_ps(a, c, 0x44);
        quads[i + 1] = _mm256_shuffle_ps(a, c, 0xEE);
        quads[i + 2] = _mm256_shuffle_ps(b, d, 0x44);
        quads[i + 3] = _mm256_shuffle_ps(b, d, 0xEE);
    }
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

#endif
