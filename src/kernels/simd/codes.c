// The scales of quantized weights, and their exact decoding.
#include "kernels/simd/codes.h"

enum { PANEL = TRD_CPU_PANEL };

static bool blocks_cross_rows(uint32_t coding)
{
    return TRD_SCALES(coding) == TRD_SCALES_FLAT || TRD_SCALES(coding) == TRD_SCALES_NESTED;
}

void trd_packed_open(trd_packed *w, trd_matrix matrix, uint32_t coding, uint32_t outputs,
                     uint32_t inputs)
{
    *w = (trd_packed){
        .matrix = matrix,
        .coding = coding,
        .outputs = outputs,
        .inputs = inputs,
        .ragged = blocks_cross_rows(coding) && inputs % TRD_RUN != 0,
        .book = (const float *)trd_pointer(matrix.address + trd_book_offset(matrix, outputs)),
    };
    if (TRD_BOOK_ENTRIES(coding) == 16)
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
    memset(to->minimums, 0, (size_t)runs * sizeof to->minimums[0]);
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

TRD_INLINE trd_vec minimum_of(trd_bits entry, trd_vec m, int half, uint32_t kind)
{
    switch (kind) {
    case TRD_SCALES_HALF_MIN: return -from_f16(entry >> 16);
    case TRD_SCALES_SUB_MIN: return m * field_of(entry, 8, 8);
    case TRD_SCALES_SUB_MIN_HALVES: return m * field_of(entry, 8 * half + 4, 4);
    default: return trd_splat(0);
    }
}

TRD_INLINE void read_scales(trd_span_scales *to, const trd_packed *w, int64_t panel, int64_t first,
                            int64_t count, uint32_t kind)
{
    uint32_t coding = TRD_CODING(TRD_LOW_BITS(w->coding), TRD_HIGH_BITS(w->coding), 0, kind, 0);
    uint32_t size = trd_scale_bytes(kind), inputs = w->inputs, shift = TRD_BLOCK_SHIFT(w->matrix);
    uint32_t begin = (uint32_t)first / TRD_UNIT, end = begin + trd_units_in((uint32_t)count);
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
                trd_store(&to->scales[run][row], scale_of(entry, d, half, kind));
                trd_store(&to->minimums[run][row], minimum_of(entry, m, half, kind));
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

// Wherever there is a minimum the product is exact, so it makes no odds if the two are fused.
TRD_INLINE void decode_span(float *to, const trd_packed *w, const char *codes,
                            const trd_span_scales *span, uint64_t runs, uint32_t shape)
{
    trd_vec zero = trd_splat((float)TRD_ZERO(w->coding));
    for (uint64_t run = 0; run < runs; run++) {
        for (int row = 0; row < PANEL; row += TRD_LANES) {
            trd_vec scale = trd_load(&span->scales[run][row]);
            trd_vec minimum = trd_load(&span->minimums[run][row]);
            TRD_UNROLL_HOT
            for (uint32_t quad = 0; quad < TRD_RUN / 4; quad++) {
                trd_vec levels[4];
                trd_quad_levels(levels, trd_quad_codes(codes + 4 * row, run, quad, shape), w,
                                shape);
                TRD_UNROLL
                for (int i = 0; i < 4; i++) {
                    trd_vec level = TRD_BOOK_ENTRIES(shape) ? levels[i] : levels[i] - zero;
                    trd_store(to + (run * TRD_RUN + 4 * quad + i) * PANEL + row,
                              trd_fma(level, scale, -minimum));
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
        TRD_WITH_SHAPE(w->coding, decode_span, to + done * PANEL, w,
                       trd_pointer(trd_codes_address(w, panel, first + done)), &span,
                       (uint64_t)trd_ceil_div(length, TRD_RUN))
    }
    if (TRD_SCALES(w->coding) == TRD_SCALES_ROW)
        for (int64_t i = 0; i < count * PANEL; i += TRD_LANES)
            trd_store(to + i, trd_load(to + i) * TRD_ROW_FACTOR);
    for (int64_t i = 0; w->ragged && i < count * PANEL; i++)
        to[i] *= scale_at(w, panel * PANEL + i % PANEL, first + i / PANEL);
}
