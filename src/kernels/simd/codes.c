// The scales of quantized weights, and their exact decoding.
#include "kernels/simd/codes.h"

enum { PANEL = TRD_CPU_PANEL };

#define NO_OFFSET (-0.0F) // adding it changes nothing, not even the sign of a zero

void trd_packed_open(trd_packed *w)
{
    uint32_t kind = TRD_SCALES(w->coding);
    w->ragged = (kind == TRD_SCALES_FLAT || kind == TRD_SCALES_NESTED) && w->inputs % TRD_RUN != 0;
    w->book =
        (const float *)trd_pointer(w->matrix.address + trd_book_offset(w->matrix, w->outputs));
    if (TRD_BOOK_ENTRIES(w->coding) == 16)
        w->small_book = trd_book_of(w->book);
}

// The scale of one weight, where blocks cross rows. Past an edge it is that of the nearest.
static float scale_at(const trd_packed *w, int64_t output, int64_t input)
{
    int64_t index = trd_min(output, w->outputs - 1) * w->inputs + trd_min(input, w->inputs - 1);
    int64_t block = index >> TRD_BLOCK_SHIFT(w->matrix);
    const float *after_book = w->book + TRD_BOOK_ENTRIES(w->coding);
    if (TRD_SCALES(w->coding) == TRD_SCALES_FLAT)
        return after_book[block];
    const uint8_t *bytes = (const uint8_t *)after_book;
    const float *levels = (const float *)(bytes + TRD_NESTED_LEVELS);
    const float *scales =
        (const float *)(bytes + trd_nested_scales_offset(w->matrix, w->outputs, w->inputs));
    // Volatile, so that no compiler fuses the two roundings into one.
    volatile float product =
        levels[bytes[TRD_NESTED_CODES + block]] * scales[block >> TRD_NESTED_SHIFT(w->matrix)];
    return product + *after_book;
}

static void read_flat_scales(trd_span_scales *to, const trd_packed *w, int64_t panel, int64_t first,
                             int64_t count)
{
    int64_t runs = trd_ceil_div(count, TRD_RUN);
    for (int64_t run = 0; run < runs; run++)
        for (int64_t row = 0; row < PANEL; row++)
            to->scales[run][row] =
                w->ragged ? 1 : scale_at(w, panel * PANEL + row, first + run * TRD_RUN);
    for (int64_t run = 0; run < runs; run++)
        for (int64_t row = 0; row < PANEL; row++)
            to->offsets[run][row] = NO_OFFSET;
}

// The f16 in the low half of each lane, which has nothing above it.
TRD_INLINE trd_vec from_f16(trd_bits halves)
{
    uint16_t packed[TRD_LANES];
    trd_store_halves(packed, halves);
    return trd_load_f16(packed);
}

TRD_INLINE trd_vec field_of(trd_bits entry, int first, int bits)
{
    return trd_to_floats((trd_ints)(entry >> first & ((1U << bits) - 1)));
}

TRD_INLINE trd_vec signed_byte_of(trd_bits entry, int byte)
{
    return trd_to_floats((trd_ints)(entry << (24 - 8 * byte)) >> 24);
}

// 2^(e - 128), which below an e of 2 is subnormal.
TRD_INLINE trd_vec power_of(trd_bits e)
{
    return trd_select((trd_ints)e < 2, (trd_vec)((e + 1) << 21), (trd_vec)((e - 1) << 23));
}

TRD_INLINE trd_vec scale_of(trd_bits entry, trd_vec d, int half, uint32_t kind)
{
    switch (kind) {
    case TRD_SCALES_HALF: return from_f16(entry);
    case TRD_SCALES_HALF_MIN: return from_f16(entry & 0xFFFF);
    case TRD_SCALES_POWER: return power_of(entry);
    case TRD_SCALES_SUB: return d * signed_byte_of(entry, 0);
    case TRD_SCALES_SUB_MIN: return d * field_of(entry, 0, 8);
    case TRD_SCALES_SUB_HALVES: return d * signed_byte_of(entry, half);
    case TRD_SCALES_SUB_MIN_HALVES: return d * field_of(entry, 8 * half, 4);
    default: return (trd_vec)entry;
    }
}

TRD_INLINE trd_vec offset_of(trd_bits entry, trd_vec m, int half, uint32_t kind)
{
    switch (kind) {
    case TRD_SCALES_HALF_MIN: return from_f16(entry >> 16);
    case TRD_SCALES_SUB_MIN: return -m * field_of(entry, 8, 8);
    case TRD_SCALES_SUB_MIN_HALVES: return -m * field_of(entry, 8 * half + 4, 4);
    default: return trd_splat(NO_OFFSET);
    }
}

TRD_INLINE void read_scales(trd_span_scales *to, const trd_packed *w, int64_t panel, int64_t first,
                            int64_t count, uint32_t kind)
{
    uint32_t coding = TRD_CODING(TRD_LOW_BITS(w->coding), TRD_HIGH_BITS(w->coding), 0, kind, 0);
    uint32_t size = trd_scale_bytes(kind), inputs = w->inputs, shift = TRD_BLOCK_SHIFT(w->matrix);
    uint32_t begin = (uint32_t)first / TRD_UNIT, end = begin + trd_units_in((uint32_t)count);
    float zero = w->exact ? 0 : (float)TRD_ZERO(w->coding), factor = w->exact ? 1 : TRD_ROW_FACTOR;
    const char *base = trd_pointer(trd_codes_address(w, panel, 0));
    for (uint32_t row = 0; row < PANEL; row += TRD_LANES) {
        trd_vec d = {0}, m = {0};
        for (uint32_t unit = begin; unit < end; unit++) {
            if (trd_has_supers(kind) && (unit == begin || unit % TRD_SUPER_UNITS == 0)) {
                trd_bits super =
                    (trd_bits)trd_load(base + trd_super_offset(coding, inputs, unit) + 4 * row);
                d = from_f16(super & 0xFFFF);
                m = from_f16(super >> 16);
            }
            const char *at = base + trd_scale_offset(coding, inputs, shift, unit) + size * row;
            trd_bits entry = size == 1   ? trd_load_bytes(at)
                             : size == 2 ? trd_load_halves(at)
                                         : (trd_bits)trd_load(at);
            TRD_UNROLL
            for (int half = 0; half < 2; half++) {
                size_t run = 2 * (size_t)(unit - begin) + half;
                trd_vec scale = scale_of(entry, d, half, kind);
                trd_vec offset = offset_of(entry, m, half, kind);
                if (kind == TRD_SCALES_ROW)
                    scale *= factor;
                trd_store(&to->scales[run][row], scale);
                trd_store(&to->offsets[run][row], zero != 0 ? offset - zero * scale : offset);
            }
        }
    }
}

void trd_read_scales(trd_span_scales *to, const trd_packed *w, int64_t panel, int64_t first,
                     int64_t count)
{
#define KIND(kind)                                                                                 \
    case TRD_SCALES_##kind: read_scales(to, w, panel, first, count, TRD_SCALES_##kind); break
    switch (TRD_SCALES(w->coding)) {
        KIND(HALF);
        KIND(HALF_MIN);
        KIND(POWER);
        KIND(SUB);
        KIND(SUB_MIN);
        KIND(SUB_HALVES);
        KIND(SUB_MIN_HALVES);
        KIND(BLOCK);
        KIND(ROW);
    default: read_flat_scales(to, w, panel, first, count);
    }
}

// Wherever there is a minimum the product is exact, so fusing the sum with it changes nothing.
TRD_INLINE void decode_span(float *to, const trd_packed *w, const char *codes,
                            const trd_span_scales *span, uint64_t runs, bool exact, uint32_t shape)
{
    float zero = exact ? (float)TRD_ZERO(w->coding) : 0;
    for (uint64_t run = 0; run < runs; run++) {
        for (int row = 0; row < PANEL; row += TRD_LANES) {
            trd_vec scale = trd_load(&span->scales[run][row]);
            trd_vec offset = trd_load(&span->offsets[run][row]);
            TRD_UNROLL_HOT
            for (uint32_t quad = 0; quad < TRD_RUN / 4; quad++) {
                trd_vec levels[4];
                trd_quad_levels(levels, trd_quad_codes(codes + 4 * row, run, quad, shape), w,
                                shape);
                TRD_UNROLL
                for (int i = 0; i < 4; i++) {
                    trd_store(to + (run * TRD_RUN + 4 * quad + i) * PANEL + row,
                              trd_fma(levels[i] - zero, scale, offset));
                }
            }
        }
    }
}

void trd_decode_panel(float *to, const trd_packed *w, int64_t panel, int64_t first, int64_t count)
{
    for (int64_t done = 0; done < count; done += TRD_SPAN) {
        int64_t length = trd_min(count - done, TRD_SPAN);
        trd_span_scales span;
        trd_read_scales(&span, w, panel, first + done, length);
        const char *codes = trd_pointer(trd_codes_address(w, panel, first + done));
        uint64_t runs = (uint64_t)trd_ceil_div(length, TRD_RUN);
        if (w->exact) {
            TRD_WITH_SHAPE(w->coding, decode_span, to + done * PANEL, w, codes, &span, runs, true)
        } else {
            TRD_WITH_SHAPE(w->coding, decode_span, to + done * PANEL, w, codes, &span, runs, false)
        }
    }
    if (w->exact && TRD_SCALES(w->coding) == TRD_SCALES_ROW)
        for (int64_t i = 0; i < count * PANEL; i += TRD_LANES)
            trd_store(to + i, trd_load(to + i) * TRD_ROW_FACTOR);
    for (int64_t i = 0; w->ragged && i < count * PANEL; i++)
        to[i] *= scale_at(w, panel * PANEL + i % PANEL, first + i / PANEL);
}
