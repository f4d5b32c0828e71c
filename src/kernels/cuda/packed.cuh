// Decoding quantized weights, which kernels/packed.h lays out, to f32. fragments.cuh builds on this
// for matrix instructions. The coding is a late value, so only its own branches are compiled.
#pragma once

#include "kernels/cuda/memory.cuh"
#include "kernels/packed.h"

constexpr uint32_t RUN_BYTES = 4 * TRD_PACKED_PANEL; // from one of a row's words to the next

// What a weight's level is multiplied by, and what is then taken off.
struct Scale {
    float factor, minimum;
};

struct Coding {
    uint32_t bits;

    INLINE uint32_t low() const
    {
        return TRD_LOW_BITS(bits);
    }
    INLINE uint32_t high() const
    {
        return TRD_HIGH_BITS(bits);
    }
    INLINE uint32_t scales() const
    {
        return TRD_SCALES(bits);
    }
    INLINE uint32_t book_entries() const
    {
        return TRD_BOOK_ENTRIES(bits);
    }
    INLINE bool crosses_rows() const
    {
        return scales() >= TRD_SCALES_FLAT;
    }
    INLINE bool in_halves() const
    {
        return scales() == TRD_SCALES_SUB_HALVES || scales() == TRD_SCALES_SUB_MIN_HALVES;
    }
    INLINE bool has_minimum() const
    {
        return scales() == TRD_SCALES_HALF_MIN || scales() == TRD_SCALES_SUB_MIN ||
               scales() == TRD_SCALES_SUB_MIN_HALVES;
    }

    // Which of a unit's words hold the low and the high bits of one of its eight quads.
    INLINE uint32_t low_word(uint32_t quad) const
    {
        return quad * low() / 8;
    }
    INLINE uint32_t high_word(uint32_t quad) const
    {
        return low() + quad * high() / 8;
    }

    // From those words, the quad's codes in bytes 0, 2, 1 and 3.
    INLINE uint32_t codes(uint32_t low_bits, uint32_t high_bits, uint32_t quad) const
    {
        uint32_t lows = ((1 << low()) - 1) * 0x01010101U, highs = ((1 << high()) - 1) * 0x01010101U;
        high_bits = __funnelshift_r(high_bits, high_bits, quad * high() % 8 - low());
        return (low_bits >> quad * low() % 8 & lows) | (high_bits & highs << low());
    }

    // The level of the code in byte `byte`.
    INLINE float level(uint32_t codes, uint32_t byte, const float *book) const
    {
        if (book_entries())
            return book[__byte_perm(codes, 0, 0x4440 + byte)];
        return number(codes, byte, TRD_ZERO(bits));
    }

    INLINE Quad levels(uint32_t codes, const float *book) const
    {
        return quad_of([&](uint32_t i) { return level(codes, i / 2 + i % 2 * 2, book); });
    }

    // The scale of one half of a unit, from the unit's entry, which may have other bits above it,
    // and its super. It lacks TRD_ROW_FACTOR.
    INLINE Scale scale(uint32_t entry, uint32_t super, uint32_t half) const
    {
        uint32_t kind = scales(), byte = (in_halves() ? entry >> 8 * half : entry) & 0xFF;
        if (kind >= TRD_SCALES_BLOCK)
            return {__uint_as_float(entry), 0};
        if (kind == TRD_SCALES_POWER)
            return {__uint_as_float(byte < 2 ? 0x200000 << byte : (byte - 1) << 23), 0};
        float2 pair = unpack_pair(trd_has_supers(kind) ? super : entry, TRD_F16);
        if (!trd_has_supers(kind))
            return {pair.x, has_minimum() ? -pair.y : 0};
        if (!has_minimum())
            return {pair.x * number(entry ^ 0x8080, in_halves() ? half : 0, 0x80), 0};
        return {pair.x * number(in_halves() ? byte & 15 : entry, 0),
                pair.y * (in_halves() ? number(byte >> 4, 0) : number(entry, 1))};
    }

    // What all the sums of a product are multiplied by, if it takes its scales from `scale`.
    INLINE float common_factor() const
    {
        return scales() == TRD_SCALES_ROW ? TRD_ROW_FACTOR : 1;
    }

  private:
    // A byte of a word, less `zero`. It goes by way of the bits of 2^23, as converting is slow.
    static INLINE float number(uint32_t word, uint32_t byte, uint32_t zero = 0)
    {
        return __uint_as_float(__byte_perm(word, 0x4B000000, 0x7440 + byte)) -
               __uint_as_float(0x4B000000 + zero);
    }
};

// A quantized matrix in device memory.
struct Packed {
    Coding coding;
    trd_matrix matrix;
    uint32_t outputs, inputs;

    INLINE uint64_t panel(uint32_t index) const
    {
        return matrix.address + uint64_t(index) * matrix.stride;
    }

    // Where in a panel the runs of a unit's codes, of its entries and of its supers begin.
    INLINE uint32_t codes_offset(uint32_t unit) const
    {
        return trd_codes_offset(coding.bits, unit);
    }
    INLINE uint32_t entries_offset(uint32_t unit) const
    {
        return trd_scale_offset(coding.bits, inputs, TRD_BLOCK_SHIFT(matrix), unit);
    }
    INLINE uint32_t supers_offset(uint32_t unit) const
    {
        return trd_super_offset(coding.bits, inputs, unit);
    }

    // The group copies the book, if there is one, to shared memory. A barrier must follow.
    INLINE void load_book(float *book) const
    {
        if (!coding.book_entries())
            return;
#pragma unroll 1
        for (uint32_t i = threadIdx.x; i < coding.book_entries(); i += tile_threads)
            book[i] = at<float>(element(book_address(), TRD_F32, i));
    }

    // The four weights of a row from input `first` on, a multiple of 4, with every bit right. Those
    // past the row's end are finite if the others are.
    INLINE Quad load_quad(uint32_t row, uint32_t first, const float *book) const
    {
        uint32_t unit = first / TRD_UNIT, quad = first % TRD_UNIT / 4;
        uint32_t place = row % TRD_PACKED_PANEL, size = trd_scale_bytes(coding.scales());
        uint64_t base = panel(row / TRD_PACKED_PANEL),
                 words = base + codes_offset(unit) + 4 * place;
        uint32_t low = at<uint32_t>(words + coding.low_word(quad) * RUN_BYTES), high = 0, super = 0;
        if (coding.high())
            high = at<uint32_t>(words + coding.high_word(quad) * RUN_BYTES);
        Quad levels = coding.levels(coding.codes(low, high, quad), book);
        if (coding.crosses_rows())
            return crossing_weights(levels, row, first);

        if (trd_has_supers(coding.scales()))
            super = at<uint32_t>(base + supers_offset(unit) + 4 * place);
        uint32_t entry = load_sized(base + entries_offset(unit) + size * place, size);
        Scale scale = coding.scale(entry, super, quad / 4);
        return quad_of([&](uint32_t i) {
            float weight = __fmul_rn(levels[i], scale.factor);
            return coding.scales() == TRD_SCALES_ROW ? __fmul_rn(weight, TRD_ROW_FACTOR)
                   : coding.has_minimum()            ? __fsub_rn(weight, scale.minimum)
                                                     : weight;
        });
    }

  private:
    INLINE uint64_t book_address() const
    {
        return matrix.address + trd_book_offset(matrix, outputs);
    }

    // The scale of a block, where blocks cross rows.
    INLINE float block_scale(uint64_t block) const
    {
        uint64_t tail = element(book_address(), TRD_F32, coding.book_entries());
        if (coding.scales() == TRD_SCALES_FLAT)
            return at<float>(element(tail, TRD_F32, block));
        uint32_t code = at<uint8_t>(tail + TRD_NESTED_CODES + block);
        uint64_t scales = tail + trd_nested_scales_offset(matrix, outputs, inputs);
        float level = at<float>(element(tail + TRD_NESTED_LEVELS, TRD_F32, code));
        float scale = at<float>(element(scales, TRD_F32, block >> TRD_NESTED_SHIFT(matrix)));
        return __fadd_rn(__fmul_rn(level, scale), at<float>(tail));
    }

    // A quad is in the block of its first weight, or in that of its last.
    INLINE Quad crossing_weights(Quad levels, uint32_t row, uint32_t first) const
    {
        uint64_t start = uint64_t(row) * inputs;
        uint32_t shift = TRD_BLOCK_SHIFT(matrix);
        uint64_t block = (start + min(first, inputs - 1)) >> shift;
        float early = block_scale(block);
        float late = block_scale((start + min(first + 3, inputs - 1)) >> shift);
        uint32_t within = uint32_t(start + first - (block << shift));
        return quad_of(
            [&](uint32_t i) { return __fmul_rn(levels[i], (within + i) >> shift ? late : early); });
    }
};
