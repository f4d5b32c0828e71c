// Decoding quantized weights to the `a` of mma.cuh and wgmma.cuh, for codings whose blocks end with
// their rows. A warp turns one unit of one panel into two fragments of 16 x 16.
//
// Rows g and g + 8 of a fragment are rows 2g and 2g + 1 of the panel, so that one load serves both,
// and a lane's sums are of neighbouring outputs. A lane has four pairs of inputs from each row:
//
//     IN_ORDER     pair i is inputs 8i + 2t and the next, as the instructions number them
//     BY_EIGHTS    pair i is inputs 8t + 2i and the next. This takes fewer loads and shifts, and
//                  suits a `b` whose lanes hold x's inputs 8t to 8t + 7 as they lie in memory.
//
// Scales are rounded to the operands' type, so a weight may be off by two roundings.
#pragma once

#include "kernels/cuda/packed.cuh"

enum Order { IN_ORDER, BY_EIGHTS };

// A lane's words for each of its pairs. `x` is from the first row and `y` from the second.
struct LaneCodes {
    uint2 low[4], high[4];
};

// A Scale in both halves of words of the operands' type; or as f32, where that type cannot hold the
// levels.
struct PairScale {
    uint32_t factor, offset;
};

// ID is that of the late value that names the operands' type: Decoder<BY_EIGHTS, 0>{{w_coding}}.
template <Order ORDER, uint32_t ID> struct Decoder {
    Coding coding;

    // `read(offset)` gives the uint2 at that many bytes from the start of the unit's codes.
    template <class Read> INLINE LaneCodes load_codes(Read read) const
    {
        uint32_t rows = threadIdx.x % WARP / 4 * 8;
        LaneCodes codes = {};
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t low = coding.low_word(quad_step(i)), high = quad_step(i) * coding.high() / 8;
            uint32_t before = i ? i - 1 : 0;
            if (i && low == coding.low_word(quad_step(before)))
                codes.low[i] = codes.low[before];
            else
                codes.low[i] =
                    read(rows + coding.low_word(first_quad()) * RUN_BYTES + low * RUN_BYTES);
            if (!coding.high() || (i && high == quad_step(before) * coding.high() / 8))
                codes.high[i] = codes.high[before];
            else
                codes.high[i] =
                    read(rows + coding.high_word(first_quad()) * RUN_BYTES + high * RUN_BYTES);
        }
        return codes;
    }

    // The entries of the lane's two rows, from the unit's run of them in any memory. Its supers are
    // the uint2 at 8g in their run.
    INLINE uint2 load_entries(const void *run) const
    {
        uint32_t g = threadIdx.x % WARP / 4, size = trd_scale_bytes(coding.scales());
        if (size == 4)
            return static_cast<const uint2 *>(run)[g];
        uint32_t both = size == 2 ? static_cast<const uint32_t *>(run)[g]
                                  : static_cast<const uint16_t *>(run)[g];
        return {both, both >> 8 * size};
    }

    // For one half of a unit. Weights come out `gain` times as large: give f16 the f16_scale.
    INLINE PairScale pair_scale(uint32_t entry, uint32_t super, uint32_t half, float gain) const
    {
        Scale scale = coding.scale(entry, super, half);
        float factor = scale.factor * (gain * coding.common_factor());
        if (in_floats())
            return {__float_as_uint(factor), 0};
        float offset = fmaf(float(middle()), factor, scale.minimum * -gain);
        return {pack_pair(factor, factor, type()), pack_pair(offset, offset, type())};
    }

    // A PairScale as one word, to pass between lanes, and the reverse.
    INLINE uint32_t joined(PairScale scale) const
    {
        return coding.has_minimum() ? __byte_perm(scale.factor, scale.offset, 0x5410)
                                    : scale.factor;
    }
    INLINE PairScale parted(uint32_t word) const
    {
        if (!coding.has_minimum())
            return {word, 0};
        PairScale scale; // in this form, it takes no instructions
        asm("{.reg .b16 a, b; mov.b32 {a, b}, %2; mov.b32 %0, {a, a}; mov.b32 %1, {b, b};}"
            : "=r"(scale.factor), "=r"(scale.offset)
            : "r"(word));
        return scale;
    }

    // The half of the unit in which the lane's part of a fragment lies.
    INLINE uint32_t half_of(uint32_t fragment) const
    {
        return ORDER == IN_ORDER ? fragment : threadIdx.x % 4 / 2;
    }

    // Fragment 0 or 1, given the scales of the lane's two rows.
    INLINE uint4 fragment(const LaneCodes &codes, uint32_t index, PairScale first, PairScale second,
                          const float *book) const
    {
        uint32_t i = 2 * index, j = i + 1;
        return {pair(codes.low[i].x, codes.high[i].x, i, first, book),
                pair(codes.low[i].y, codes.high[i].y, i, second, book),
                pair(codes.low[j].x, codes.high[j].x, j, first, book),
                pair(codes.low[j].y, codes.high[j].y, j, second, book)};
    }

    // The same from entries and supers.
    INLINE uint4 fragment(const LaneCodes &codes, uint32_t index, uint2 entries, uint2 supers,
                          float gain, const float *book) const
    {
        uint32_t half = coding.in_halves() ? half_of(index) : 0;
        return fragment(codes, index, pair_scale(entries.x, supers.x, half, gain),
                        pair_scale(entries.y, supers.y, half, gain), book);
    }

  private:
    static INLINE uint32_t type()
    {
        return Late<ID>();
    }

    // Pair i is in the unit's quad first_quad() + quad_step(i).
    static INLINE uint32_t first_quad()
    {
        return ORDER == IN_ORDER ? threadIdx.x % 4 / 2 : threadIdx.x % 4 * 2;
    }
    static INLINE uint32_t quad_step(uint32_t i)
    {
        return ORDER == IN_ORDER ? 2 * i : i / 2;
    }

    // How far up its bytes the lane's first quad lies, in a word of parts of `bits` bits.
    static INLINE uint32_t first_shift(uint32_t bits)
    {
        return bits >= (ORDER == IN_ORDER ? 8 : 4) ? 0 : first_quad() * bits % 8;
    }

    INLINE bool in_floats() const
    {
        return coding.book_entries() || (coding.low() == 8 && type() == TRD_BF16);
    }

    // Levels are taken from the middle code, so that a rounded scale and minimum do not cancel.
    INLINE uint32_t middle() const
    {
        return coding.has_minimum() ? 1 << (coding.low() + coding.high() - 1) : 0;
    }

    static INLINE uint32_t multiply_add_pairs(uint32_t a, uint32_t b, uint32_t c)
    {
        asm("fma.rn.TRD_TYPE_%3x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c), "n"(ID));
        return a;
    }

    INLINE uint32_t pair(uint32_t low, uint32_t high, uint32_t i, PairScale scale,
                         const float *book) const
    {
        uint32_t second = ORDER == IN_ORDER ? threadIdx.x % 2 : i % 2; // of the quad's two pairs
        uint32_t low_shift = first_shift(coding.low());
        uint32_t codes =
            coding.codes(low >> low_shift, high >> first_shift(coding.high()), quad_step(i));
        if (in_floats()) {
            float factor = __uint_as_float(scale.factor);
            return pack_pair(coding.level(codes, second, book) * factor,
                             coding.level(codes, second + 2, book) * factor, type());
        }

        // In the mantissa of 128 as a bf16, or of 1024 as an f16, a code adds itself.
        uint32_t bases = type() == TRD_BF16 ? 0x43004300 : 0x64006400, raised;
        if (coding.high() || coding.low() == 8)
            raised = __byte_perm(codes, bases, 0x7250 + 0x101 * second);
        else
            asm("lop3.b32 %0, %1, %2, %3, 0xEA;" // (a & b) | c
                : "=r"(raised)
                : "r"(low >> (low_shift + quad_step(i) * coding.low() % 8 + 8 * second)),
                  "r"(((1 << coding.low()) - 1) * 0x10001), "r"(bases));
        uint32_t ones = type() == TRD_BF16 ? 0x3F803F80 : 0x3C003C00;
        uint32_t drop = (bases | 0x80008000) + (TRD_ZERO(coding.bits) + middle()) * 0x10001;
        return multiply_add_pairs(multiply_add_pairs(raised, ones, drop), scale.factor,
                                  coding.has_minimum() ? scale.offset : 0);
    }
};
