// The AVX-512 level: F, BW, DQ and VL. portable.h says what each name means.
#ifndef TRD_KERNELS_SIMD_AVX512_H
#define TRD_KERNELS_SIMD_AVX512_H

#include <immintrin.h>

#define TRD_AT_LEVEL(name) name##_avx512
#define TRD_LEVEL_NAME "avx512"
#define TRD_LEVEL_NEEDS (TRD_ON_CPU | TRD_HAS_AVX512)
#define TRD_LEVEL_SPEED 64.0F
#define TRD_LANES 16
#define TRD_REGISTERS 32

#include "kernels/simd/types.h"

TRD_INLINE trd_vec trd_splat(float value)
{
    return _mm512_set1_ps(value);
}

TRD_INLINE trd_vec trd_fma(trd_vec a, trd_vec b, trd_vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

TRD_INLINE trd_vec trd_select(trd_ints mask, trd_vec yes, trd_vec no)
{
    return (trd_vec)((mask & (trd_ints)yes) | (~mask & (trd_ints)no));
}

TRD_INLINE trd_vec trd_at_least(trd_vec value, trd_vec limit)
{
    return _mm512_max_ps(limit, value);
}

TRD_INLINE trd_vec trd_at_most(trd_vec value, trd_vec limit)
{
    return _mm512_min_ps(limit, value);
}

TRD_INLINE trd_vec trd_swap_neighbours(trd_vec value)
{
    return _mm512_permute_ps(value, 0xB1);
}

TRD_INLINE trd_vec trd_add_neighbours(trd_vec a, trd_vec b)
{
    trd_ints even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(a, (__m512i)even, b) +
           _mm512_permutex2var_ps(a, (__m512i)(even + 1), b);
}

TRD_INLINE float trd_total(trd_vec value)
{
    return _mm512_reduce_add_ps(value);
}

TRD_INLINE trd_wide_vec trd_widen(trd_vec value)
{
    return (trd_wide_vec){_mm512_cvtps_pd(_mm512_castps512_ps256(value)),
                          _mm512_cvtps_pd(_mm512_extractf32x8_ps(value, 1))};
}

TRD_INLINE trd_bits trd_load_halves(const void *from)
{
    return (trd_bits)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

TRD_INLINE void trd_store_halves(void *to, trd_bits halves)
{
    _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)halves));
}

TRD_INLINE trd_vec trd_load_f16(const void *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

TRD_INLINE void trd_store_f16(void *to, trd_vec value)
{
    _mm256_storeu_si256(to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

TRD_INLINE trd_bits trd_load_bytes(const void *from)
{
    return (trd_bits)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
}

TRD_INLINE trd_ints trd_byte_of(trd_bits value, int byte)
{
    return (trd_ints)(value >> 8 * byte & 255);
}

TRD_INLINE trd_vec trd_look_up(const float *table, trd_ints index)
{
    return _mm512_i32gather_ps((__m512i)index, table, sizeof(float));
}

typedef trd_vec trd_book;

TRD_INLINE trd_book trd_book_of(const float *entries)
{
    return _mm512_loadu_ps(entries);
}

// A permutation reads only the low four bits of each lane.
TRD_INLINE void trd_look_up_bytes(trd_vec entries[4], const trd_book *book, trd_bits indices)
{
    TRD_UNROLL
    for (int byte = 0; byte < 4; byte++)
        entries[byte] = _mm512_permutexvar_ps((__m512i)(indices >> 8 * byte), *book);
}

TRD_INLINE void trd_transpose_square(trd_vec rows[TRD_LANES])
{
    trd_vec quads[16]; // each quarter holds one column of four rows
    TRD_UNROLL
    for (int i = 0; i < 16; i += 4) {
        trd_vec a = _mm512_unpacklo_ps(rows[i], rows[i + 1]);
        trd_vec b = _mm512_unpackhi_ps(rows[i], rows[i + 1]);
        trd_vec c = _mm512_unpacklo_ps(rows[i + 2], rows[i + 3]);
        trd_vec d = _mm512_unpackhi_ps(rows[i + 2], rows[i + 3]);
        quads[i] = _mm512_shuffle_ps(a, c, 0x44);
        quads[i + 1] = _mm512_shuffle_ps(a, c, 0xEE);
        quads[i + 2] = _mm512_shuffle_ps(b, d, 0x44);
        quads[i + 3] = _mm512_shuffle_ps(b, d, 0xEE);
    }
    TRD_UNROLL
    for (int i = 0; i < 4; i++) {
        trd_vec a = _mm512_shuffle_f32x4(quads[i], quads[i + 4], 0x88);
        trd_vec b = _mm512_shuffle_f32x4(quads[i], quads[i + 4], 0xDD);
        trd_vec c = _mm512_shuffle_f32x4(quads[i + 8], quads[i + 12], 0x88);
        trd_vec d = _mm512_shuffle_f32x4(quads[i + 8], quads[i + 12], 0xDD);
        rows[i] = _mm512_shuffle_f32x4(a, c, 0x88);
        rows[i + 4] = _mm512_shuffle_f32x4(b, d, 0x88);
        rows[i + 8] = _mm512_shuffle_f32x4(a, c, 0xDD);
        rows[i + 12] = _mm512_shuffle_f32x4(b, d, 0xDD);
    }
}

#endif
