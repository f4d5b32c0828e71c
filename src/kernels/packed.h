// Quantized weights as every back end holds them. This file is C, CUDA and GLSL.
//
// Whatever its format, a weight is a code of 2 to 8 bits, which stands for
//
//     level(code) * scale - minimum          level(code) = code - zero, or book[code]
//
// So a format is unpacked into codes and scales when it is loaded, and kernels know only a coding:
// how many bits there are, and how the scales are kept.
//
// Outputs go in panels of 16 rows, filled out with zero bytes, and inputs in units of 32. Each
// entry of a panel is a run of 16 values, one for each row, so a vector load serves several rows.
//
//     panel     codes    [units][low + high][16] words
//               scales   [units, or blocks][16] of trd_scale_bytes
//               supers   [units / 8][16] words: f16 d, and f16 m above it
//     matrix    panels, then book [16 or 256] f32, then what TRD_SCALES_FLAT and _NESTED keep
//
// A code is split into its `low` low bits and `high` high bits, and a row's unit takes that many
// words of each. A word of b-bit parts holds 8 / b quads of inputs, the jth at bit b * j of each
// byte. A quad's inputs are in bytes 0, 2, 1 and 3, so one mask gives two neighbours as halves.
#ifndef TRD_KERNELS_PACKED_H
#define TRD_KERNELS_PACKED_H

#include "kernels/blocks.h"

#define TRD_PACKED_PANEL 16U
#define TRD_UNIT 32U
#define TRD_SUPER_UNITS 8U

// How scales are kept. The first three have an entry for each unit, and no supers.
#define TRD_SCALES_HALF 1U     // f16 scale
#define TRD_SCALES_HALF_MIN 2U // f16 scale, and above it the f16 negative of the minimum
#define TRD_SCALES_POWER 3U    // u8 e: the scale is 2^(e - 128)
// These multiply their super's d for the scale, and its m for the minimum.
#define TRD_SCALES_SUB 4U            // i8 for the scale
#define TRD_SCALES_SUB_MIN 5U        // u8 for the scale, and u8 for the minimum
#define TRD_SCALES_SUB_HALVES 6U     // i8 for the scale of each half of the unit
#define TRD_SCALES_SUB_MIN_HALVES 7U // a byte for each half: the scale's nibble, and the minimum's
// One f32 for each block, where blocks end with their rows; or one for each row, with which the
// weight is also multiplied by TRD_ROW_FACTOR.
#define TRD_SCALES_BLOCK 8U
#define TRD_SCALES_ROW 9U
// Blocks run on from row to row, and the panels hold no scales. After the book come f32 scales. Or
// there come an f32 offset, 256 f32 levels, a u8 code for each block, and at the next multiple of 4
// the f32 scales of those codes: a block's scale is level * scale + offset, rounded twice.
#define TRD_SCALES_FLAT 10U
#define TRD_SCALES_NESTED 11U

#define TRD_ROW_FACTOR (1.0F / 127)

// A coding is one constant, and 0 for weights that are not quantized. With a book, `zero` is 0.
#define TRD_CODING(low, high, zero, scales, has_book)                                              \
    ((low) | (high) << 4 | (zero) << 8 | (scales) << 16 | (has_book) << 20)
#define TRD_LOW_BITS(coding) ((coding)&15U)
#define TRD_HIGH_BITS(coding) ((coding) >> 4 & 15U)
#define TRD_CODE_BITS(coding) (TRD_LOW_BITS(coding) + TRD_HIGH_BITS(coding))
#define TRD_ZERO(coding) ((coding) >> 8 & 255U)
#define TRD_SCALES(coding) ((coding) >> 16 & 15U)
#define TRD_BOOK_ENTRIES(coding) (((coding) >> 20 & 1U) << TRD_CODE_BITS(coding))

// In the trd_matrix of quantized weights, `stride` is the bytes in a panel, and `step` holds the
// logarithms of the sizes of a block and of a nested block.
#define TRD_BLOCK_SHIFTS(block, nested) ((block) | (nested) << 8)
#define TRD_BLOCK_SHIFT(matrix) ((matrix).step & 255U)
#define TRD_NESTED_SHIFT(matrix) ((matrix).step >> 8)

TRD_SHARED uint32_t trd_scale_bytes(uint32_t scales)
{
    if (scales == TRD_SCALES_POWER || scales == TRD_SCALES_SUB)
        return 1;
    if (scales == TRD_SCALES_HALF_MIN || scales == TRD_SCALES_BLOCK || scales == TRD_SCALES_ROW)
        return 4;
    return scales < TRD_SCALES_BLOCK ? 2 : 0;
}

TRD_SHARED bool trd_has_supers(uint32_t scales)
{
    return scales >= TRD_SCALES_SUB && scales <= TRD_SCALES_SUB_MIN_HALVES;
}

// GGUF's books hold signed bytes, and those of bitsandbytes hold fractions.
TRD_SHARED bool trd_has_integer_levels(uint32_t coding)
{
    return TRD_BOOK_ENTRIES(coding) == 0 || TRD_SCALES(coding) < TRD_SCALES_BLOCK;
}

TRD_SHARED uint32_t trd_units_in(uint32_t inputs)
{
    return (inputs + TRD_UNIT - 1) / TRD_UNIT;
}

// These three give the offset in a panel of row 0's part of a unit.
TRD_SHARED uint32_t trd_codes_offset(uint32_t coding, uint32_t unit)
{
    return unit * TRD_CODE_BITS(coding) * 4 * TRD_PACKED_PANEL;
}

TRD_SHARED uint32_t trd_scale_offset(uint32_t coding, uint32_t inputs, uint32_t block_shift,
                                     uint32_t unit)
{
    uint32_t scales = TRD_SCALES(coding);
    uint32_t entry = scales == TRD_SCALES_ROW     ? 0
                     : scales == TRD_SCALES_BLOCK ? unit * TRD_UNIT >> block_shift
                                                  : unit;
    return trd_codes_offset(coding, trd_units_in(inputs)) +
           entry * trd_scale_bytes(scales) * TRD_PACKED_PANEL;
}

TRD_SHARED uint32_t trd_super_offset(uint32_t coding, uint32_t inputs, uint32_t unit)
{
    return trd_scale_offset(coding, inputs, 0, trd_units_in(inputs)) +
           unit / TRD_SUPER_UNITS * 4 * TRD_PACKED_PANEL;
}

// From the matrix's address.
TRD_SHARED uint64_t trd_book_offset(trd_matrix matrix, uint32_t outputs)
{
    return TRD_AS(uint64_t, (outputs + TRD_PACKED_PANEL - 1) / TRD_PACKED_PANEL) * matrix.stride;
}

// From the end of the book, with TRD_SCALES_NESTED.
#define TRD_NESTED_LEVELS 4U
#define TRD_NESTED_CODES (TRD_NESTED_LEVELS + 256U * 4)

TRD_SHARED uint64_t trd_nested_scales_offset(trd_matrix matrix, uint32_t outputs, uint32_t inputs)
{
    uint64_t blocks = ((TRD_AS(uint64_t, outputs) * inputs - 1) >> TRD_BLOCK_SHIFT(matrix)) + 1;
    return TRD_NESTED_CODES + (blocks + 3) / 4 * 4;
}

#endif
