// Rounding x to 8 bits, with a scale for each unit of 32 inputs.
#ifndef TRD_KERNELS_MATMUL_CPU_ROUND_H
#define TRD_KERNELS_MATMUL_CPU_ROUND_H

#include "kernels/matmul/cpu.h"

enum { TRD_UNIT_QUADS = TRD_UNIT / 4 };

// A unit of one row, in a cache line.
typedef struct trd_rounded {
    alignas(TRD_CACHE_LINE) uint32_t quads[TRD_UNIT_QUADS]; // signed bytes, in the order of codes
    float scale;
    float run_sums[2], sum; // of the bytes; NaN unless all the inputs are finite
} trd_rounded;

// Rounds TRD_LANES units. They are turned so that each has a lane, and back again at the end.
TRD_INLINE void trd_round_units(trd_rounded *to, int64_t stride, const float *x, int64_t count)
{
    enum { WORDS = sizeof(trd_rounded) / sizeof(float) };
    static const int bytes[] = {0, 2, 1, 3};
    const float rounder = 0x1.8p23F; // adding it leaves the nearest integer in the low bits
    trd_vec inputs[TRD_UNIT], largest = trd_splat(1e-30F); // whose inverse is finite
    for (int first = 0; first < (int)TRD_UNIT; first += TRD_LANES) {
        trd_vec square[TRD_LANES];
        TRD_UNROLL
        for (int i = 0; i < TRD_LANES; i++)
            square[i] = trd_load(x + i * TRD_UNIT + first);
        trd_transpose_square(square);
        TRD_UNROLL
        for (int i = 0; i < TRD_LANES; i++) {
            inputs[first + i] = square[i];
            largest = trd_at_least(largest, trd_abs(square[i]));
        }
    }

    trd_vec words[WORDS] = {[TRD_UNIT_QUADS] = largest * (1.0F / 127)}, inverse = 127 / largest;
    trd_vec *sums = &words[offsetof(trd_rounded, run_sums) / sizeof(float)];
    TRD_UNROLL
    for (int quad = 0; quad < TRD_UNIT_QUADS; quad++) {
        TRD_UNROLL
        for (int i = 0; i < 4; i++) {
            trd_vec value = trd_fma(inputs[4 * quad + i], inverse, trd_splat(rounder));
            words[quad] =
                (trd_vec)((trd_bits)words[quad] | ((trd_bits)value & 255) << 8 * bytes[i]);
            sums[4 * quad / TRD_RUN] += value - rounder;
        }
    }
    sums[2] = sums[0] + sums[1];

    TRD_UNROLL
    for (int first = 0; first < WORDS; first += TRD_LANES) {
        trd_transpose_square(words + first);
        TRD_UNROLL
        for (int i = 0; i < TRD_LANES; i++)
            if (i < count)
                trd_store((float *)&to[i * stride] + first, words[first + i]);
    }
}

// Rounds some inputs of a task's rows into [units][rows].
static inline void trd_round_x(trd_rounded *to, const trd_matmul_task *t, int64_t first,
                               int64_t count)
{
    enum { MOST = TRD_LANES * TRD_UNIT };
    alignas(TRD_CACHE_LINE) float x[MOST];
    for (int64_t row = 0; row < t->rows; row++) {
        for (int64_t done = 0; done < count; done += MOST) {
            int64_t length = trd_min(count - done, MOST);
            if (length < MOST)
                memset(x, 0, sizeof x);
            trd_read_x(x, t, row, first + done, length);
            trd_round_units(to + done / TRD_UNIT * t->rows + row, t->rows, x,
                            trd_ceil_div(length, TRD_UNIT));
        }
    }
}

#endif
