// Decoding the quantized weights of kernels/packed.h. Lanes are the rows of a panel, so a vector
// holds one input's weights for several outputs, and no code ever moves between lanes.
#ifndef TRD_KERNELS_SIMD_CODES_H
#define TRD_KERNELS_SIMD_CODES_H

#include "kernels/packed.h"
#include "kernels/simd/vector.h"

_Static_assert(TRD_PACKED_PANEL == TRD_CPU_PANEL, "decoded weights must form a CPU panel");

enum {
    TRD_RUN = TRD_UNIT / 2,  // inputs that share a scale, unless they are `ragged`
    TRD_SPAN = 16 * TRD_RUN, // inputs whose scales are read at a time
};

typedef struct trd_packed {
    trd_matrix matrix;
    uint32_t coding, outputs, inputs;
    // Weights must have the very bits that their format prescribes. A product saves a step by doing
    // without the signs of zeros, and the last bit of TRD_SCALES_ROW.
    bool exact;
    // trd_packed_open fills in the rest.
    bool ragged; // blocks end anywhere in a run
    const float *book;
    trd_book small_book; // the same, if it has 16 entries
} trd_packed;

void TRD_AT_LEVEL(trd_packed_open)(trd_packed *w);
#define trd_packed_open TRD_AT_LEVEL(trd_packed_open)

// For each run of a span and each row: a weight is its code, or that entry of the book, times the
// scale plus the offset. With `exact`, that leaves out the zero and TRD_ROW_FACTOR.
typedef struct trd_span_scales {
    float scales[TRD_SPAN / TRD_RUN][TRD_CPU_PANEL], offsets[TRD_SPAN / TRD_RUN][TRD_CPU_PANEL];
} trd_span_scales;

// Reads the scales of up to TRD_SPAN inputs, which begin with a unit. They are all 1 if the weights
// are `ragged`.
void TRD_AT_LEVEL(trd_read_scales)(trd_span_scales *to, const trd_packed *w, int64_t panel,
                                   int64_t first, int64_t count);
#define trd_read_scales TRD_AT_LEVEL(trd_read_scales)

// Decodes inputs that begin with a unit into an f32 panel, which must have room for whole runs.
void TRD_AT_LEVEL(trd_decode_panel)(float *to, const trd_packed *w, int64_t panel, int64_t first,
                                    int64_t count);
#define trd_decode_panel TRD_AT_LEVEL(trd_decode_panel)

TRD_INLINE uint64_t trd_codes_address(const trd_packed *w, int64_t panel, int64_t input)
{
    return w->matrix.address + (uint64_t)panel * w->matrix.stride +
           trd_codes_offset(w->coding, (uint32_t)input / TRD_UNIT);
}

// A code's shape is its coding without the zero and the scales. TRD_WITH_SHAPE(coding, f, a, b)
// calls f(a, b, shape) with a constant shape, and calls nothing for a shape that is not listed.
#define TRD_SHAPE_CASE(low, high, has_book, function, ...)                                         \
    case TRD_CODING(low, high, 0, 0, has_book):                                                    \
        function(__VA_ARGS__, TRD_CODING(low, high, 0, 0, has_book));                              \
        break
#define TRD_WITH_SHAPE(coding, ...)                                                                \
    switch ((coding)&TRD_CODING(15, 15, 0, 0, 1)) {                                                \
        TRD_SHAPE_CASE(2, 0, 0, __VA_ARGS__);                                                      \
        TRD_SHAPE_CASE(2, 1, 0, __VA_ARGS__);                                                      \
        TRD_SHAPE_CASE(4, 0, 0, __VA_ARGS__);                                                      \
        TRD_SHAPE_CASE(4, 1, 0, __VA_ARGS__);                                                      \
        TRD_SHAPE_CASE(4, 2, 0, __VA_ARGS__);                                                      \
        TRD_SHAPE_CASE(8, 0, 0, __VA_ARGS__);                                                      \
        TRD_SHAPE_CASE(4, 0, 1, __VA_ARGS__);                                                      \
        TRD_SHAPE_CASE(8, 0, 1, __VA_ARGS__);                                                      \
    }

// The `bits` bits of each byte from bit `from` on, moved to bit `to`.
TRD_INLINE trd_bits trd_move_parts(trd_bits word, uint32_t bits, uint32_t from, uint32_t to)
{
    word = from > to ? word >> (from - to) : word << (to - from);
    return word & 0x01010101U * (((1U << bits) - 1) << to);
}

// The codes of a quad of a run, one in each byte. `codes` are those of the first run's unit.
TRD_INLINE trd_bits trd_quad_codes(const char *codes, uint64_t run, uint32_t quad, uint32_t shape)
{
    enum { WORDS = sizeof(uint32_t) * TRD_PACKED_PANEL }; // the bytes of one word of each row
    uint32_t low = TRD_LOW_BITS(shape), high = TRD_HIGH_BITS(shape);
    const char *unit = codes + run / 2 * trd_codes_offset(shape, 1);
    trd_bits word = (trd_bits)trd_load(unit + (run % 2 * low / 2 + quad * low / 8) * WORDS);
    trd_bits parts = trd_move_parts(word, low, quad * low % 8, 0);
    if (high == 0)
        return parts;
    word = (trd_bits)trd_load(unit + (low + run % 2 * high / 2) * WORDS);
    if (high == 1)
        word >>= (uint32_t)(run % 2 * 4);
    return parts | trd_move_parts(word, high, quad * high, low);
}

// Gives what the four inputs' codes stand for, before the zero is taken off.
TRD_INLINE void trd_quad_levels(trd_vec levels[4], trd_bits codes, const trd_packed *w,
                                uint32_t shape)
{
    trd_vec bytes[4];
    if (TRD_BOOK_ENTRIES(shape) == 16) {
        trd_look_up_bytes(bytes, &w->small_book, codes);
    } else {
        TRD_UNROLL
        for (int i = 0; i < 4; i++)
            bytes[i] = TRD_BOOK_ENTRIES(shape) ? trd_look_up(w->book, trd_byte_of(codes, i))
                                               : trd_to_floats(trd_byte_of(codes, i));
    }
    levels[0] = bytes[0];
    levels[1] = bytes[2];
    levels[2] = bytes[1];
    levels[3] = bytes[3];
}

#endif
