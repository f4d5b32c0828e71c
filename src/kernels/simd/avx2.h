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

TRD_INLINE trd_vec trd_add_neighbours(trd_vec a, trd_vec b)
{
    trd_vec sums = _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xDD);
    return (trd_vec)_mm256_permute4x64_pd((__m256d)sums, 0xD8);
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

TRD_INLINE trd_bits trd_load_bytes(const void *from)
{
    return (trd_bits)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
}

TRD_INLINE trd_ints trd_byte_of(trd_bits value, int byte)
{
    if (byte == 0 || byte == 3)
        return (trd_ints)(byte == 0 ? value & 255 : value >> 24);
    trd_bits sources = (trd_bits){0, 4, 8, 12, 0, 4, 8, 12} + (0x80808000U + (uint32_t)byte);
    return (trd_ints)_mm256_shuffle_epi8((__m256i)value, (__m256i)sources);
}

TRD_INLINE trd_vec trd_look_up(const float *table, trd_ints index)
{
    return _mm256_i32gather_ps(table, (__m256i)index, sizeof(float));
}

// Plane i holds byte i of every entry, so one shuffle finds that byte of 32 weights.
typedef struct trd_book {
    __m256i planes[4];
} trd_book;

TRD_INLINE trd_book trd_book_of(const float *entries)
{
    trd_book book;
    for (int plane = 0; plane < 4; plane++) {
        uint8_t bytes[16];
        for (int i = 0; i < 16; i++)
            bytes[i] = ((const uint8_t *)entries)[4 * i + plane];
        book.planes[plane] = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)bytes));
    }
    return book;
}

TRD_INLINE void trd_look_up_bytes(trd_vec entries[4], const trd_book *book, trd_bits indices)
{
    // Interleaving the planes sends each group of four bytes to a vector, so those are gathered.
    __m128i order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    __m256i sorted = _mm256_shuffle_epi8((__m256i)indices, _mm256_broadcastsi128_si256(order));
    __m256i halves[2][2];
    TRD_UNROLL
    for (int half = 0; half < 2; half++) {
        __m256i low = _mm256_shuffle_epi8(book->planes[2 * half], sorted);
        __m256i high = _mm256_shuffle_epi8(book->planes[2 * half + 1], sorted);
        halves[0][half] = _mm256_unpacklo_epi8(low, high);
        halves[1][half] = _mm256_unpackhi_epi8(low, high);
    }
    TRD_UNROLL
    for (int i = 0; i < 2; i++) {
        entries[2 * i] = (trd_vec)_mm256_unpacklo_epi16(halves[i][0], halves[i][1]);
        entries[2 * i + 1] = (trd_vec)_mm256_unpackhi_epi16(halves[i][0], halves[i][1]);
    }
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
