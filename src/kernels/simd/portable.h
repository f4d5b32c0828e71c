// The level that runs anywhere: four lanes, which compilers map to SSE2 and the like. Another level
// is a header with the same names, and a line each in vector.h, cpu_levels.h and CMakeLists.txt.
#ifndef TRD_KERNELS_SIMD_PORTABLE_H
#define TRD_KERNELS_SIMD_PORTABLE_H

#include "core/half.h"

#define TRD_AT_LEVEL(name) name##_portable
#define TRD_LEVEL_NAME "portable"
#define TRD_LEVEL_NEEDS TRD_ON_CPU
#define TRD_LEVEL_SPEED 1.0F // scales trd_variant.speed, so that any row of a higher level wins
#define TRD_LANES 4
#define TRD_REGISTERS 16

#include "kernels/simd/types.h"

TRD_INLINE trd_vec trd_splat(float value)
{
    return (trd_vec){value, value, value, value};
}

// a * b + c, rounded once or twice.
TRD_INLINE trd_vec trd_fma(trd_vec a, trd_vec b, trd_vec c)
{
    return a * b + c;
}

TRD_INLINE trd_vec trd_select(trd_ints mask, trd_vec yes, trd_vec no)
{
    return (trd_vec)((mask & (trd_ints)yes) | (~mask & (trd_ints)no));
}

// Both give `value` if either is NaN.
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
    return (trd_vec){value[1], value[0], value[3], value[2]};
}

// The sums of neighbouring lanes: those of `a`, and then those of `b`.
TRD_INLINE trd_vec trd_add_neighbours(trd_vec a, trd_vec b)
{
    return (trd_vec){a[0], a[2], b[0], b[2]} + (trd_vec){a[1], a[3], b[1], b[3]};
}

TRD_INLINE float trd_total(trd_vec value)
{
    return (value[0] + value[2]) + (value[1] + value[3]);
}

TRD_INLINE trd_wide_vec trd_widen(trd_vec value)
{
    return (trd_wide_vec){{value[0], value[1]}, {value[2], value[3]}};
}

// Between 16 bits in memory and the low half of each lane.
TRD_INLINE trd_bits trd_load_halves(const void *from)
{
    uint16_t __attribute__((vector_size(8))) halves;
    memcpy(&halves, from, sizeof halves);
    return __builtin_convertvector(halves, trd_bits);
}

TRD_INLINE void trd_store_halves(void *to, trd_bits halves)
{
    uint16_t narrow[] = {halves[0], halves[1], halves[2], halves[3]};
    memcpy(to, narrow, sizeof narrow);
}

// As trd_from_f16, without its branch.
TRD_INLINE trd_vec trd_load_f16(const void *from)
{
    trd_bits halves = trd_load_halves(from);
    trd_ints size = (trd_ints)(halves & 0x7FFF);
    trd_ints normal = ((size << 13) + ((127 - 15) << 23)) | ((size >= 0x7C00) & 0x7F800000);
    trd_vec subnormal = __builtin_convertvector(size, trd_vec) * 0x1p-24F;
    trd_vec magnitude = trd_select(size < 0x400, subnormal, (trd_vec)normal);
    return (trd_vec)((trd_bits)magnitude | (halves & 0x8000) << 16);
}

TRD_INLINE void trd_store_f16(void *to, trd_vec value)
{
    trd_store_halves(to, (trd_bits){trd_to_f16(value[0]), trd_to_f16(value[1]),
                                    trd_to_f16(value[2]), trd_to_f16(value[3])});
}

// A byte in memory for each lane.
TRD_INLINE trd_bits trd_load_bytes(const void *from)
{
    const uint8_t *bytes = from;
    return (trd_bits){bytes[0], bytes[1], bytes[2], bytes[3]};
}

// One of the four bytes of each lane. `byte` should be a constant.
TRD_INLINE trd_ints trd_byte_of(trd_bits value, int byte)
{
    return (trd_ints)(value >> 8 * byte & 255);
}

TRD_INLINE trd_vec trd_look_up(const float *table, trd_ints index)
{
    return (trd_vec){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

// A table of 16 entries, in the form that is quickest to look up in.
typedef const float *trd_book;

TRD_INLINE trd_book trd_book_of(const float *entries)
{
    return entries;
}

// Gives the entries for each of the four bytes of the lanes.
TRD_INLINE void trd_look_up_bytes(trd_vec entries[4], const trd_book *book, trd_bits indices)
{
    TRD_UNROLL
    for (int byte = 0; byte < 4; byte++)
        entries[byte] = trd_look_up(*book, trd_byte_of(indices, byte));
}

TRD_INLINE void trd_transpose_square(trd_vec rows[TRD_LANES])
{
    trd_vec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    TRD_UNROLL
    for (int i = 0; i < TRD_LANES; i++)
        rows[i] = (trd_vec){a[i], b[i], c[i], d[i]};
}

#endif
