// The NEON level, for 64-bit Arm. portable.h says what each name means.
#ifndef TRD_KERNELS_SIMD_NEON_H
#define TRD_KERNELS_SIMD_NEON_H

#include <arm_neon.h>
#include <string.h>

#define TRD_AT_LEVEL(name) name##_neon
#define TRD_LEVEL_NAME "neon"
#define TRD_LEVEL_NEEDS (TRD_ON_CPU | TRD_HAS_NEON)
#define TRD_LEVEL_SPEED 8.0F
#define TRD_LANES 4
#define TRD_REGISTERS 32

#include "kernels/simd/types.h"

TRD_INLINE trd_vec trd_splat(float value)
{
    return vdupq_n_f32(value);
}

TRD_INLINE trd_vec trd_fma(trd_vec a, trd_vec b, trd_vec c)
{
    return vfmaq_f32(c, a, b);
}

TRD_INLINE trd_vec trd_select(trd_ints mask, trd_vec yes, trd_vec no)
{
    return vbslq_f32((uint32x4_t)mask, yes, no);
}

// Arm's own maximum and minimum treat a NaN alike on either side.
TRD_INLINE trd_vec trd_at_least(trd_vec value, trd_vec limit)
{
    return trd_select(value < limit, limit, value);
}

TRD_INLINE trd_vec trd_at_most(trd_vec value, trd_vec limit)
{
    return trd_select(value > limit, limit, value);
}

TRD_INLINE trd_vec trd_swap_neighbours(trd_vec value)
{
    return vrev64q_f32(value);
}

TRD_INLINE trd_vec trd_add_neighbours(trd_vec a, trd_vec b)
{
    return vpaddq_f32(a, b);
}

TRD_INLINE float trd_total(trd_vec value)
{
    return vaddvq_f32(value);
}

TRD_INLINE trd_wide_vec trd_widen(trd_vec value)
{
    return (trd_wide_vec){vcvt_f64_f32(vget_low_f32(value)), vcvt_high_f64_f32(value)};
}

TRD_INLINE trd_bits trd_load_halves(const void *from)
{
    return vmovl_u16(vreinterpret_u16_u8(vld1_u8(from)));
}

TRD_INLINE void trd_store_halves(void *to, trd_bits halves)
{
    vst1_u8(to, vreinterpret_u8_u16(vmovn_u32(halves)));
}

TRD_INLINE trd_vec trd_load_f16(const void *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

TRD_INLINE void trd_store_f16(void *to, trd_vec value)
{
    vst1_u8(to, vreinterpret_u8_f16(vcvt_f16_f32(value)));
}

TRD_INLINE trd_bits trd_load_bytes(const void *from)
{
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
}

TRD_INLINE trd_ints trd_byte_of(trd_bits value, int byte)
{
    return (trd_ints)(value >> 8 * byte & 255);
}

TRD_INLINE trd_vec trd_look_up(const float *table, trd_ints index)
{
    return (trd_vec){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

typedef uint8x16x4_t trd_book;

TRD_INLINE trd_book trd_book_of(const float *entries)
{
    return vld1q_u8_x4((const uint8_t *)entries);
}

// Entry i is bytes 4i to 4i + 3 of the book.
TRD_INLINE void trd_look_up_bytes(trd_vec entries[4], const trd_book *book, trd_bits indices)
{
    TRD_UNROLL
    for (int byte = 0; byte < 4; byte++) {
        trd_bits places = (trd_bits)trd_byte_of(indices, byte) * 0x04040404 + 0x03020100;
        entries[byte] = (trd_vec)vqtbl4q_u8(*book, (uint8x16_t)places);
    }
}

TRD_INLINE void trd_transpose_square(trd_vec rows[TRD_LANES])
{
    trd_vec a = vzip1q_f32(rows[0], rows[2]), b = vzip1q_f32(rows[1], rows[3]);
    trd_vec c = vzip2q_f32(rows[0], rows[2]), d = vzip2q_f32(rows[1], rows[3]);
    rows[0] = vzip1q_f32(a, b);
    rows[1] = vzip2q_f32(a, b);
    rows[2] = vzip1q_f32(c, d);
    rows[3] = vzip2q_f32(c, d);
}

#endif
