// The arithmetic of matvec_packed.cu: a unit of x times that unit of four lines of weights.
#pragma once

#include "kernels/cuda/packed.cuh"
#include "kernels/matmul/params.h"

INLINE Coding coding()
{
    return {w_coding};
}

// The last index is the line. There is room for the widest codes, and the compiler drops the rest.
struct LaneWeights {
    uint32_t words[8][4], entries[4], supers[4];

    // Registers cannot be indexed by a late value, so each width is spelled out.
    INLINE uint32_t codes(uint32_t line, uint32_t quad) const
    {
        auto word = [&](uint32_t i) { return words[i][line]; };
        uint32_t low = coding().low(), high = coding().high();
        return coding().codes(low == 8   ? word(quad)
                              : low == 4 ? word(quad / 2)
                                         : word(quad / 4),
                              low == 2    ? word(2)
                              : high == 2 ? word(4 + quad / 4)
                                          : word(4),
                              quad);
    }
};

INLINE void spread(uint4 bits, uint32_t (&words)[4])
{
    words[0] = bits.x, words[1] = bits.y, words[2] = bits.z, words[3] = bits.w;
}

// Four neighbouring lanes make a unit together, from eight inputs each, and each holds all of it.
class Unit
{
  public:
    INLINE explicit Unit(const Quad (&eight)[2])
    {
        Number mine[QUAD * 2], sum = prepare(eight, mine);
        EACH (i, 8 * QUAD)
            x[i] = __shfl_sync(ALL_LANES, mine[i % (2 * QUAD)], i / (2 * QUAD), 4);
        sum += __shfl_xor_sync(ALL_LANES, sum, 1);
        sums[0] = __shfl_sync(ALL_LANES, sum, 0, 4);
        sums[1] = __shfl_sync(ALL_LANES, sum, 2, 4);
        if (!coding().in_halves())
            sums[0] += sums[1];
    }

    INLINE Quad times(const LaneWeights &w, const float *book) const
    {
        Quad totals = 0;
        Number dots[4];
        EACH (half, 2) {
            Number sum = coding().in_halves() ? sums[half] : sums[0];
            EACH (line, 4) {
                if (half == 0 || coding().in_halves())
                    dots[line] = INTEGERS ? -int32_t(TRD_ZERO(w_coding)) * sum : 0;
#pragma unroll
                for (uint32_t quad = 4 * half; quad < 4 * half + 4; quad++)
                    dots[line] = add_dot(dots[line], w.codes(line, quad), &x[QUAD * quad], book);
            }
            if (half == 0 && !coding().in_halves())
                continue;
            EACH (line, 4) {
                Scale scale = coding().scale(w.entries[line], w.supers[line], half);
                totals[line] += scale.factor * float(dots[line]);
                if (coding().has_minimum())
                    totals[line] -= scale.minimum * float(sum);
            }
        }
        return INTEGERS ? totals * step : totals;
    }

  private:
#if INTEGERS
    using Number = int32_t;
    static constexpr uint32_t QUAD = 2; // words: inputs 0 and 2, and then 1 and 3, as codes lie

    // The step is the power of two that leaves the unit's largest input below 2^14 of them, or NaN
    // if an input is not finite.
    INLINE int32_t prepare(const Quad (&eight)[2], int32_t (&words)[4])
    {
        uint32_t largest = 0;
        EACH (i, 8)
            largest = max(largest, __float_as_uint(eight[i / 4][i % 4]) & 0x7FFFFFFF);
        largest = max(largest, __shfl_xor_sync(ALL_LANES, largest, 1));
        largest = max(largest, __shfl_xor_sync(ALL_LANES, largest, 2));
        uint32_t exponent = max(largest >> 23, 14U) - 13;
        step = fmaf(__uint_as_float(largest), 0, __uint_as_float(exponent << 23));
        auto rounded = [&](float value) { // in the low bits of 1.5 * 2^23
            return __float_as_uint(fmaf(value, __uint_as_float((254 - exponent) << 23), 12582912));
        };
        int32_t sum = 0;
        EACH (i, 4) {
            const Quad &quad = eight[i / 2];
            words[i] = int32_t(__byte_perm(rounded(quad[i % 2]), rounded(quad[i % 2 + 2]), 0x5410));
            sum = __dp2a_lo(words[i], 0x0101, sum);
        }
        return sum;
    }

    static INLINE int32_t add_dot(int32_t sum, uint32_t codes, const int32_t *quad, const float *)
    {
        asm("dp2a.lo.s32.u32 %0, %1, %3, %0; dp2a.hi.s32.u32 %0, %2, %3, %0;"
            : "+r"(sum)
            : "r"(quad[0]), "r"(quad[1]), "r"(codes));
        return sum;
    }
#else
    using Number = float;
    static constexpr uint32_t QUAD = 4;

    static INLINE float prepare(const Quad (&eight)[2], float (&words)[8])
    {
        EACH (i, 8)
            words[i] = eight[i / 4][i % 4];
        return sum_of(eight[0] + eight[1]);
    }

    static INLINE float add_dot(float sum, uint32_t codes, const float *quad, const float *book)
    {
        Quad levels = coding().levels(codes, book);
        EACH (i, 4)
            sum += levels[i] * quad[i];
        return sum;
    }
#endif

    Number x[8 * QUAD], sums[2]; // of each half, or of both in the first if they share a scale
    float step = 1;
};
