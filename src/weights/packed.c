// Quantized weights, in the layout of kernels/packed.h. A block of each of a panel's rows is
// unpacked, and then their codes and scales are interleaved.
#include <float.h>
#include <math.h>

#include "common/numbers.h"
#include "core/half.h"
#include "weights/bitsandbytes.h"
#include "weights/store.h"

enum { PANEL = TRD_PACKED_PANEL };

typedef struct packer {
    const trd_weights_desc *desc;
    const trd_format_info *format;
    const trd_weights *weights;
    uint32_t largest_d, largest_m; // as bits, which are ordered like the magnitudes
    trd_unpacked rows[PANEL];
} packer;

// A unit of each row, turned so that loops over the rows are vectorized.
typedef struct unit_quads {
    uint32_t of[TRD_UNIT / 4][PANEL];
} unit_quads;

static void read_quads(unit_quads *restrict quads, const trd_unpacked *restrict rows, uint32_t unit)
{
    uint32_t by_row[PANEL][TRD_UNIT / 4];
    for (int row = 0; row < PANEL; row++)
        memcpy(by_row[row], rows[row].codes + unit * TRD_UNIT, TRD_UNIT);
#pragma GCC unroll 1
    for (int row = 0; row < PANEL; row++)
        for (uint32_t quad = 0; quad < TRD_UNIT / 4; quad++)
            quads->of[quad][row] = by_row[row][quad];
}

// Writes the `bits` words of each row that hold the parts of its codes from bit `place` on.
static inline void pack_parts(char *restrict to, const unit_quads *restrict quads, int bits,
                              int place)
{
    uint32_t mask = 0x01010101U * ((1U << bits) - 1);
    for (int word = 0; word < bits; word++) {
        for (int row = 0; row < PANEL; row++, to += sizeof(uint32_t)) {
            uint32_t parts = 0;
            for (int j = 0; j < 8 / bits; j++)
                parts |= (quads->of[word * (8 / bits) + j][row] >> place & mask) << bits * j;
            uint32_t middle = (parts ^ parts >> 8) & 0xFF00; // these two bytes change places
            parts ^= middle | middle << 8;
            memcpy(to, &parts, sizeof parts);
        }
    }
}

static void pack_codes(char *to, const trd_unpacked *rows, uint32_t unit, uint32_t coding)
{
    unit_quads quads;
    read_quads(&quads, rows, unit);
    int low = (int)TRD_LOW_BITS(coding);
    if (low == 8)
        pack_parts(to, &quads, 8, 0);
    else if (low == 4)
        pack_parts(to, &quads, 4, 0);
    else
        pack_parts(to, &quads, 2, 0);
    to += sizeof(uint32_t) * PANEL * TRD_LOW_BITS(coding);
    if (TRD_HIGH_BITS(coding) == 2)
        pack_parts(to, &quads, 2, low);
    else if (TRD_HIGH_BITS(coding) == 1)
        pack_parts(to, &quads, 1, low);
}

static inline void pack_scales(char *to, const trd_unpacked *rows, uint32_t unit, size_t size)
{
    for (size_t row = 0; row < PANEL; row++)
        memcpy(to + row * size, &rows[row].scales[unit], size);
}

static uint32_t larger_finite_half(uint32_t largest, const uint8_t *half)
{
    uint32_t size = half[0] | (half[1] & 0x7FU) << 8;
    return size > largest && size < 0x7C00 ? size : largest;
}

static void note_factors(packer *self, const uint8_t *block)
{
    const trd_format_info *format = self->format;
    if (TRD_SCALES(format->coding) == TRD_SCALES_POWER)
        self->largest_d = (uint32_t)trd_max(self->largest_d, block[format->d.at]);
    else
        self->largest_d = larger_finite_half(self->largest_d, block + format->d.at);
    if (format->m.reach)
        self->largest_m = larger_finite_half(self->largest_m, block + format->m.at);
}

static double largest_in_blocks(const packer *self)
{
    const trd_format_info *format = self->format;
    double d = TRD_SCALES(format->coding) == TRD_SCALES_POWER
                   ? ldexp(1, (int)self->largest_d - 128)
                   : trd_from_f16((uint16_t)self->largest_d);
    return d * format->d.reach + (double)trd_from_f16((uint16_t)self->largest_m) * format->m.reach;
}

// Interleaves the unpacked blocks, which begin at unit `first`.
static void pack_blocks(const packer *self, uint32_t first, char *panel)
{
    uint32_t coding = self->weights->coding, inputs = (uint32_t)self->desc->inputs;
    uint32_t size = trd_scale_bytes(TRD_SCALES(coding));
    for (uint32_t unit = 0; unit < self->format->block_weights / TRD_UNIT; unit++) {
        pack_codes(panel + trd_codes_offset(coding, first + unit), self->rows, unit, coding);
        char *scales = panel + trd_scale_offset(coding, inputs, 0, first + unit);
        if (size == 1)
            pack_scales(scales, self->rows, unit, 1);
        else if (size == 2)
            pack_scales(scales, self->rows, unit, 2);
        else
            pack_scales(scales, self->rows, unit, 4);
    }
    char *supers = panel + trd_super_offset(coding, inputs, first);
    for (size_t row = 0; trd_has_supers(TRD_SCALES(coding)) && row < PANEL; row++)
        memcpy(supers + row * sizeof(uint32_t), &self->rows[row].super, sizeof(uint32_t));
}

static void pack_gguf_panel(void *context, int64_t panel, char *to)
{
    packer *self = context;
    const trd_format_info *format = self->format;
    int64_t rows = trd_min(self->desc->outputs - panel * PANEL, PANEL);
    int64_t blocks = self->desc->inputs / format->block_weights;
    memset(self->rows + rows, 0, (size_t)(PANEL - rows) * sizeof *self->rows);
    for (int64_t column = 0; column < blocks; column++) {
        for (int64_t row = 0; row < rows; row++) {
            int64_t index = (panel * PANEL + row) * blocks + column;
            const uint8_t *block = (const uint8_t *)self->desc->data + index * format->block_bytes;
            format->unpack(block, &self->rows[row]);
            note_factors(self, block);
        }
        pack_blocks(self, (uint32_t)(column * format->block_weights / TRD_UNIT), to);
    }
}

// How many f32 scales a row of bitsandbytes has in its panel.
static int64_t scales_in_row(const trd_weights *weights)
{
    uint32_t scales = TRD_SCALES(weights->coding);
    return scales == TRD_SCALES_BLOCK ? weights->inputs >> TRD_BLOCK_SHIFT(weights->matrix)
                                      : scales == TRD_SCALES_ROW;
}

static void pack_bnb_panel(void *context, int64_t panel, char *to)
{
    packer *self = context;
    uint32_t coding = self->weights->coding;
    int64_t top = panel * PANEL, inputs = self->desc->inputs;
    int64_t rows = trd_min(self->desc->outputs - top, PANEL);
    for (int64_t input = 0; input < inputs; input += TRD_BLOCK_WEIGHTS) {
        int64_t count = trd_min(inputs - input, TRD_BLOCK_WEIGHTS);
        if (rows < PANEL || count % TRD_UNIT != 0)
            memset(self->rows, 0, sizeof self->rows);
        for (int64_t row = 0; row < rows; row++)
            trd_bnb_unpack(self->desc, (top + row) * inputs + input, count, self->rows[row].codes);
        for (uint32_t unit = 0; unit < trd_units_in((uint32_t)count);
             unit++, to += trd_codes_offset(coding, 1))
            pack_codes(to, self->rows, unit, coding);
    }
    for (int64_t i = 0, count = scales_in_row(self->weights); i < count; i++) {
        for (int64_t row = 0; row < PANEL; row++, to += sizeof(float)) {
            bool present = row < rows && inputs > 0;
            trd_store_number(to, TRD_F32,
                             present ? trd_bnb_scale(self->desc, (top + row) * count + i) : 0);
        }
    }
}

static uint32_t panel_bytes(const trd_weights *weights, bool is_gguf)
{
    uint32_t coding = weights->coding, inputs = (uint32_t)weights->inputs;
    uint32_t units = trd_units_in(inputs);
    if (!is_gguf)
        return trd_codes_offset(coding, units) +
               (uint32_t)(scales_in_row(weights) * PANEL * (int64_t)sizeof(float));
    return trd_has_supers(TRD_SCALES(coding)) ? trd_super_offset(coding, inputs, units)
                                              : trd_scale_offset(coding, inputs, 0, units);
}

// An array that goes after the panels as it is.
typedef struct appendix {
    const void *data;
    uint64_t offset, size;
} appendix;

enum { MAX_APPENDICES = 5 };

// Returns how many there are. The first is the book, and the last ends the buffer.
static size_t list_appendices(const packer *self, appendix *list)
{
    const trd_weights_desc *desc = self->desc;
    trd_matrix matrix = self->weights->matrix;
    uint32_t coding = self->weights->coding, outputs = (uint32_t)desc->outputs;
    list[0] =
        (appendix){desc->code_book ? desc->code_book : self->format->book,
                   trd_book_offset(matrix, outputs), TRD_BOOK_ENTRIES(coding) * sizeof(float)};
    if (TRD_SCALES(coding) != TRD_SCALES_FLAT && TRD_SCALES(coding) != TRD_SCALES_NESTED)
        return 1;
    uint64_t end = list[0].offset + list[0].size, blocks = (uint64_t)trd_bnb_scale_count(desc);
    if (TRD_SCALES(coding) == TRD_SCALES_FLAT) {
        list[1] = (appendix){desc->scales, end, blocks * sizeof(float)};
        return 2;
    }
    list[1] = (appendix){&desc->nested_offset, end, sizeof(float)};
    list[2] = (appendix){desc->nested_code_book, end + TRD_NESTED_LEVELS, 256 * sizeof(float)};
    list[3] = (appendix){desc->scales, end + TRD_NESTED_CODES, blocks};
    list[4] = (appendix){desc->nested_scales,
                         end + trd_nested_scales_offset(matrix, outputs, (uint32_t)desc->inputs),
                         (((blocks - 1) >> TRD_NESTED_SHIFT(matrix)) + 1) * sizeof(float)};
    return MAX_APPENDICES;
}

trd_status trd_store_packed(trd_device *device, const trd_weights_desc *desc, trd_weights *weights,
                            trd_error *error)
{
    packer self = {.desc = desc, .format = trd_format_info_of(desc->format), .weights = weights};
    bool is_gguf = self.format->unpack;
    trd_matrix *matrix = &weights->matrix;
    *matrix = (trd_matrix){.panel = PANEL};
    weights->coding = is_gguf ? self.format->coding : trd_bnb_coding(desc, &matrix->step);
    matrix->stride = panel_bytes(weights, is_gguf);

    appendix list[MAX_APPENDICES];
    size_t count = list_appendices(&self, list);
    TRD_TRY(trd_buffer_create(device, list[count - 1].offset + list[count - 1].size,
                              TRD_MEMORY_DEVICE, &weights->buffer, error));
    matrix->address = weights->buffer->address;
    TRD_TRY(trd_upload_panels(weights->buffer, trd_ceil_div(desc->outputs, PANEL), matrix->stride,
                              is_gguf ? pack_gguf_panel : pack_bnb_panel, &self, error));
    for (size_t i = 0; i < count; i++)
        TRD_TRY(
            trd_buffer_write(weights->buffer, list[i].offset, list[i].data, list[i].size, error));

    double largest = is_gguf ? largest_in_blocks(&self) : trd_bnb_largest(desc, list[0].data);
    matrix->f16_scale = trd_f16_scale_for((float)fmin(largest, FLT_MAX));
    return TRD_OK;
}
