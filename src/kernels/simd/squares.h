// Products of pairs of bf16, on x86: AVX512-BF16's dot product, and the eight tile registers of
// AMX. They are written as assembly, which needs no compiler flags, and which tells the compiler
// that memory is read: GCC 12's intrinsics for tiles do not.
#ifndef TRD_KERNELS_SIMD_SQUARES_H
#define TRD_KERNELS_SIMD_SQUARES_H

#include "kernels/simd/vector.h"

// What a tile register holds: 16 rows of 16 sums, or of 16 pairs with the first in the low half.
typedef struct trd_square {
    trd_bits rows[16];
} trd_square;

enum { TRD_SQUARE_TERMS = 32 }; // that a product of two squares adds to each sum

// Neighbouring lanes of `a` and then of `b`, rounded, as pairs.
TRD_INLINE trd_bits trd_pairs_along(trd_vec a, trd_vec b)
{
    trd_bits pairs;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs) : "v"(a), "v"(b));
    return pairs;
}

// Each lane of `a`, paired with the same lane of `b`.
TRD_INLINE trd_bits trd_pairs_across(trd_vec a, trd_vec b)
{
    trd_bits order = (trd_bits){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x10001;
    return (trd_bits)_mm512_permutexvar_epi16((__m512i)(order + (16 << 16)),
                                              (__m512i)trd_pairs_along(a, b));
}

// sums + the dot product of each lane's pairs. As in AMX, subnormal numbers count as zero.
TRD_INLINE trd_vec trd_dot_pairs(trd_bits a, trd_bits b, trd_vec sums)
{
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

// Makes each of the thread's tile registers a whole square.
TRD_INLINE void trd_tiles_begin(void)
{
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

// Spares the system from saving them.
TRD_INLINE void trd_tiles_end(void)
{
    __asm__ volatile("tilerelease");
}

// A tile is named by a digit, and strides are in lanes. STREAM leaves the first-level cache be.
#define TRD_TILE_MOVE(operation, at, stride)                                                       \
    __asm__ volatile("tile" operation "\n" : : "r"(at), "r"(4 * (int64_t)(stride)) : "memory")
#define TRD_TILE_LOAD(tile, at, stride) TRD_TILE_MOVE("loadd (%0,%1), %%tmm" #tile, at, stride)
#define TRD_TILE_STREAM(tile, at) TRD_TILE_MOVE("loaddt1 (%0,%1), %%tmm" #tile, at, 16)
#define TRD_TILE_STORE(tile, at, stride) TRD_TILE_MOVE("stored %%tmm" #tile ", (%0,%1)", at, stride)
#define TRD_TILE_ZERO(tile) __asm__ volatile("tilezero %tmm" #tile)

// sums[r][c] += the sum over p of the dot products of a[r][p] and b[p][c].
#define TRD_TILE_MULTIPLY(sums, a, b)                                                              \
    __asm__ volatile("tdpbf16ps %tmm" #b ", %tmm" #a ", %tmm" #sums)

// Tiles 0 to 3 hold two by two squares of sums. In memory, distances between them are in floats.
typedef struct trd_sums {
    float *first;
    int64_t stride, down, across; // to the next row, and to the next square each way
} trd_sums;

TRD_INLINE void trd_sums_zero(void)
{
    TRD_TILE_ZERO(0);
    TRD_TILE_ZERO(1);
    TRD_TILE_ZERO(2);
    TRD_TILE_ZERO(3);
}

TRD_INLINE void trd_sums_load(trd_sums s)
{
    TRD_TILE_LOAD(0, s.first, s.stride);
    TRD_TILE_LOAD(1, s.first + s.across, s.stride);
    TRD_TILE_LOAD(2, s.first + s.down, s.stride);
    TRD_TILE_LOAD(3, s.first + s.down + s.across, s.stride);
}

TRD_INLINE void trd_sums_store(trd_sums s)
{
    TRD_TILE_STORE(0, s.first, s.stride);
    TRD_TILE_STORE(1, s.first + s.across, s.stride);
    TRD_TILE_STORE(2, s.first + s.down, s.stride);
    TRD_TILE_STORE(3, s.first + s.down + s.across, s.stride);
}

// Adds the products of two squares of A, whose rows are `stride` pairs apart, with two of B.
TRD_INLINE void trd_sums_add(const void *upper, const void *lower, int64_t stride, const void *left,
                             const void *right)
{
    TRD_TILE_LOAD(4, upper, stride);
    TRD_TILE_LOAD(6, left, 16);
    TRD_TILE_MULTIPLY(0, 4, 6);
    TRD_TILE_LOAD(7, right, 16);
    TRD_TILE_MULTIPLY(1, 4, 7);
    TRD_TILE_LOAD(5, lower, stride);
    TRD_TILE_MULTIPLY(2, 5, 6);
    TRD_TILE_MULTIPLY(3, 5, 7);
}

#endif
