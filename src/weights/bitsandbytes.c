#include "weights/bitsandbytes.h"

#include <inttypes.h>
#include <math.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "core/half.h"

static trd_status check_block_size(const char *name, int64_t size, trd_error *error)
{
    if (size < 32 || size > 4096 || (size & (size - 1)) != 0)
        return TRD_FAIL(error, TRD_INVALID,
                        "%s is %" PRId64 ", and must be a power of two from 32 to 4096", name,
                        size);
    return TRD_OK;
}

static trd_status check_nesting(const trd_weights_desc *desc, trd_error *error)
{
    if (!desc->nested_scales != !desc->nested_code_book)
        return TRD_FAIL(error, TRD_INVALID,
                        "give both or neither of nested_scales and nested_code_book");
    if (!desc->nested_scales && desc->nested_offset != 0)
        return TRD_FAIL(error, TRD_INVALID, "nested_offset is %g, but there are no nested_scales",
                        desc->nested_offset);
    if (!isfinite(desc->nested_offset))
        return TRD_FAIL(error, TRD_INVALID, "nested_offset is %g, and must be finite",
                        desc->nested_offset);
    return desc->nested_scales
               ? check_block_size("nested_block_size", desc->nested_block_size, error)
               : TRD_OK;
}

trd_status trd_bnb_check(const trd_weights_desc *desc, trd_error *error)
{
    const trd_format_info *info = trd_format_info_of(desc->format);
    const char *name = trd_format_name(desc->format);
    bool has_scales = info && !info->unpack;
    bool has_blocks = has_scales && trd_has_block_size(desc->format);
    const char *unused = !has_scales && desc->scales ? "scales"
                         : has_blocks                ? NULL
                         : desc->code_book           ? "code_book"
                         : desc->nested_scales       ? "nested_scales"
                         : desc->nested_code_book    ? "nested_code_book"
                                                     : NULL;
    if (unused)
        return TRD_FAIL(error, TRD_INVALID, "the format %s takes no %s", name, unused);
    if (has_scales && !desc->scales && desc->outputs && desc->inputs)
        return TRD_FAIL(error, TRD_INVALID, "the format %s needs scales", name);
    if (!has_blocks)
        return TRD_OK;
    if (!desc->code_book && !info->book)
        return TRD_FAIL(error, TRD_INVALID, "the format %s needs a code_book", name);
    TRD_TRY(check_block_size("block_size", desc->block_size, error));
    return check_nesting(desc, error);
}

static uint32_t shift_of(int64_t power_of_two)
{
    return (uint32_t)__builtin_ctzll((uint64_t)power_of_two);
}

uint32_t trd_bnb_coding(const trd_weights_desc *desc, uint32_t *shifts)
{
    uint32_t coding = trd_format_info_of(desc->format)->coding;
    *shifts = 0;
    if (TRD_SCALES(coding) == TRD_SCALES_ROW)
        return coding;
    // An f32 for every 32 weights would take a fifth more room than the file's byte does.
    bool nested = desc->nested_scales, empty = desc->outputs == 0 || desc->inputs == 0;
    bool in_panels = desc->inputs % desc->block_size == 0 && (!nested || desc->block_size >= 64);
    uint32_t scales = in_panels || empty ? TRD_SCALES_BLOCK
                      : nested           ? TRD_SCALES_NESTED
                                         : TRD_SCALES_FLAT;
    *shifts = TRD_BLOCK_SHIFTS(shift_of(desc->block_size),
                               scales == TRD_SCALES_NESTED ? shift_of(desc->nested_block_size) : 0);
    return TRD_CODING(TRD_LOW_BITS(coding), 0, 0, scales, 1);
}

int64_t trd_bnb_scale_count(const trd_weights_desc *desc)
{
    if (desc->format == TRD_FORMAT_INT8)
        return desc->inputs ? desc->outputs : 0;
    return trd_ceil_div(desc->outputs * desc->inputs, desc->block_size);
}

static float entry_of(const void *array, int64_t index)
{
    return trd_load_number((const char *)array + index * (int64_t)sizeof(float), TRD_F32);
}

float trd_bnb_scale(const trd_weights_desc *desc, int64_t index)
{
    if (!desc->nested_scales)
        return entry_of(desc->scales, index);
    // Volatile, so that no compiler fuses the two roundings into one.
    volatile float product =
        entry_of(desc->nested_code_book, ((const uint8_t *)desc->scales)[index]) *
        entry_of(desc->nested_scales, index >> shift_of(desc->nested_block_size));
    return product + desc->nested_offset;
}

// A byte holds two neighbours, the first in its high nibble.
static void unpack_nibbles(const uint8_t *restrict from, int64_t count, uint8_t *restrict codes)
{
    for (int64_t i = 0; i < count / 2; i++) {
        codes[2 * i] = from[i] >> 4;
        codes[2 * i + 1] = from[i] & 15;
    }
    if (count % 2)
        codes[count - 1] = from[count / 2] >> 4;
}

void trd_bnb_unpack(const trd_weights_desc *desc, int64_t first, int64_t count,
                    uint8_t *restrict codes)
{
    const uint8_t *data = desc->data;
    uint32_t coding = trd_format_info_of(desc->format)->coding;
    if (TRD_CODE_BITS(coding) == 8) {
        for (int64_t i = 0; i < count; i++)
            codes[i] = data[first + i] ^ TRD_ZERO(coding);
        return;
    }
    int64_t odd = first % 2;
    if (odd)
        codes[0] = data[first / 2] & 15;
    unpack_nibbles(data + first / 2 + odd, count - odd, codes + odd);
}

static float larger_finite(float largest, float value)
{
    return fabsf(value) > largest && isfinite(value) ? fabsf(value) : largest;
}

double trd_bnb_largest(const trd_weights_desc *desc, const void *book)
{
    uint32_t entries = TRD_BOOK_ENTRIES(trd_format_info_of(desc->format)->coding);
    float scale = 0, level = entries ? 0 : 128 * TRD_ROW_FACTOR;
    for (uint32_t i = 0; i < entries; i++)
        level = larger_finite(level, entry_of(book, i));
    for (int64_t i = 0, count = trd_bnb_scale_count(desc); i < count; i++)
        scale = larger_finite(scale, trd_bnb_scale(desc, i));
    return (double)scale * level;
}
