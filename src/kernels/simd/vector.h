// The vector layer that the CPU kernels are written over: the level of instructions that this copy
// is compiled for, and what is the same at every level.
#ifndef TRD_KERNELS_SIMD_VECTOR_H
#define TRD_KERNELS_SIMD_VECTOR_H

#include <string.h>

#include "drivers/cpu/host.h"
#include "kernels/cpu_levels.h"

#if defined(TRD_LEVEL_AVX512)
#include "kernels/simd/avx512.h"
#elif defined(TRD_LEVEL_AVX2)
#include "kernels/simd/avx2.h"
#elif defined(TRD_LEVEL_NEON)
#include "kernels/simd/neon.h"
#else
#include "kernels/simd/portable.h"
#endif

// A table row for this level, named by the level and `suffix`. The last arguments are its tile.
#define TRD_CPU_VARIANT(suffix, kernel, properties, relative_speed, ...)                           \
    {                                                                                              \
        .name = TRD_LEVEL_NAME suffix, .needs = TRD_LEVEL_NEEDS, .expects = (properties),          \
        .host = (kernel), .tile = {__VA_ARGS__}, .speed = TRD_LEVEL_SPEED * (relative_speed)       \
    }

#define TRD_DEFINE_CPU_TABLE(op, rows)                                                             \
    const trd_variant_table TRD_AT_LEVEL(op) = {rows, TRD_COUNT(rows)}

// States that a kernel's working memory, of this type, fits in trd_group.shared.
#define TRD_FITS_SHARED(type)                                                                      \
    _Static_assert(sizeof(type) <= TRD_CPU_SHARED_BYTES, #type " is too large")

TRD_INLINE char *trd_pointer(uint64_t address)
{
    return (char *)(uintptr_t)address;
}

enum { TRD_CACHE_LINE = 64 };

// Starts to bring a line into the second-level cache. Any address will do.
TRD_INLINE void trd_fetch(uint64_t address)
{
    __builtin_prefetch(trd_pointer(address), 0, 2);
}

// The same, and takes it from the other cores that hold it, which a write would have to wait for.
TRD_INLINE void trd_fetch_to_write(uint64_t address)
{
#if defined(TRD_LEVEL_AVX2) || defined(TRD_LEVEL_AVX512)
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(trd_pointer(address), 1, 2);
#endif
}

TRD_INLINE int64_t trd_bytes_of(trd_type type)
{
    return type == TRD_F16 || type == TRD_BF16 ? 2 : type >= TRD_BOOL ? 1 : type == TRD_I64 ? 8 : 4;
}

// Loads and stores take any alignment.
TRD_INLINE trd_vec trd_load(const void *from)
{
    trd_vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

TRD_INLINE void trd_store(void *to, trd_vec value)
{
    memcpy(to, &value, sizeof value);
}

TRD_INLINE trd_vec trd_load_as(const void *from, trd_type type)
{
    if (type == TRD_F32)
        return trd_load(from);
    return type == TRD_F16 ? trd_load_f16(from) : (trd_vec)(trd_load_halves(from) << 16);
}

// Has a sum computed here. Otherwise GCC leaves a chain of them to the end of an unrolled loop, and
// keeps all their terms on the stack until then.
TRD_INLINE trd_vec trd_settled(trd_vec sum)
{
#ifdef __x86_64__
    __asm__ volatile("" : "+v"(sum));
#endif
    return sum;
}

TRD_INLINE trd_vec trd_to_floats(trd_ints integers)
{
    return __builtin_convertvector(integers, trd_vec);
}

// As trd_to_bf16.
TRD_INLINE void trd_store_bf16(void *to, trd_vec value)
{
    trd_bits bits = (trd_bits)value;
    trd_bits rounded = bits + 0x7FFF + (bits >> 16 & 1);
    trd_ints is_nan = (trd_ints)(bits & 0x7FFFFFFF) > 0x7F800000;
    trd_vec chosen = trd_select(is_nan, (trd_vec)(bits | 0x400000), (trd_vec)rounded);
    trd_store_halves(to, (trd_bits)chosen >> 16);
}

TRD_INLINE void trd_store_as(void *to, trd_type type, trd_vec value)
{
    if (type == TRD_F32)
        trd_store(to, value);
    else if (type == TRD_F16)
        trd_store_f16(to, value);
    else
        trd_store_bf16(to, value);
}

// The mask of the lanes before lane `count`, which may lie beyond either end.
TRD_INLINE trd_ints trd_lanes_before(int64_t count)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (trd_ints)trd_load(numbers) < (int32_t)trd_clamp(count, 0, TRD_LANES);
}

TRD_INLINE trd_vec trd_zero_unless(trd_ints mask, trd_vec value)
{
    return (trd_vec)(mask & (trd_ints)value);
}

TRD_INLINE trd_vec trd_abs(trd_vec value)
{
    return (trd_vec)((trd_bits)value & 0x7FFFFFFF);
}

TRD_INLINE float trd_largest_lane(trd_vec value)
{
    float largest = value[0];
    for (int i = 1; i < TRD_LANES; i++)
        largest = value[i] > largest ? value[i] : largest;
    return largest;
}

// The total of each vector, in that lane. It uses the vectors up.
TRD_INLINE trd_vec trd_totals(trd_vec vectors[TRD_LANES])
{
    TRD_UNROLL
    for (int count = TRD_LANES / 2; count > 0; count /= 2) {
        TRD_UNROLL
        for (int i = 0; i < count; i++)
            vectors[i] = trd_add_neighbours(vectors[2 * i], vectors[2 * i + 1]);
    }
    return vectors[0];
}

TRD_INLINE trd_wide_vec trd_wide_add(trd_wide_vec a, trd_wide_vec b)
{
    return (trd_wide_vec){a.low + b.low, a.high + b.high};
}

TRD_INLINE trd_wide_vec trd_wide_mul(trd_wide_vec a, trd_wide_vec b)
{
    return (trd_wide_vec){a.low * b.low, a.high * b.high};
}

// value * scale, back in f32.
TRD_INLINE trd_vec trd_narrow(trd_wide_vec value, double scale)
{
    trd_vec narrow = {0};
    for (int i = 0; i < TRD_LANES / 2; i++) {
        narrow[i] = (float)(value.low[i] * scale);
        narrow[i + TRD_LANES / 2] = (float)(value.high[i] * scale);
    }
    return narrow;
}

TRD_INLINE double trd_wide_total(trd_wide_vec value)
{
    trd_doubles pairs = value.low + value.high;
    double total = pairs[0];
    for (int i = 1; i < TRD_LANES / 2; i++)
        total += pairs[i];
    return total;
}

#endif
