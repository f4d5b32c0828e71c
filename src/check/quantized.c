// The operands of a case that are quantized weights.
#include <string.h>

#include "check/case.h"
#include "weights/formats.h"

void trd_quantized_declare(trd_operand *operand, trd_form form)
{
    trd_weights_desc *desc = &operand->weights;
    desc->type = TRD_NONE;
    desc->format = (trd_format)(form / QUANTIZED % FORM_FIELD);
    trd_form block_size = form / BLOCKS_OF_32 * 32;
    if (block_size)
        desc->block_size = block_size;
    if (form & NESTED) // varied, but alike for the two matrices of a gated product
        desc->nested_block_size = 32 << (desc->outputs + desc->inputs) % 4;
    operand->form = form;
}

// Gives every other block or row a scale from the ends of its range.
static void plant_extremes(const trd_weights_desc *desc)
{
    static const uint16_t halves[] = {0x0001, 0x8000, 0x83FF, 0,     0x0400,
                                      0x7BFF, 0x0155, 0xFBFF, 0x8001};
    static const uint8_t exponents[] = {0, 1, 254, 255, 2, 104, 141};
    static const float floats[] = {0, 1e-30F, -0.0F, 1e30F, 1e-7F};
    const trd_format_info *format = trd_format_info_of(desc->format);
    int64_t weights = format->unpack                    ? format->block_weights
                      : desc->format == TRD_FORMAT_INT8 ? desc->inputs
                                                        : desc->block_size;
    for (size_t i = 0; (int64_t)(2 * i) * weights < desc->outputs * desc->inputs; i++) {
        uint8_t *block = (uint8_t *)desc->data + 2 * i * (size_t)format->block_bytes;
        if (desc->format == TRD_FORMAT_MXFP4)
            block[format->d.at] = exponents[i % TRD_COUNT(exponents)];
        else if (format->unpack)
            trd_element_store(block + format->d.at, TRD_F16, halves[i % TRD_COUNT(halves)]);
        else if (!desc->nested_scales)
            memcpy((char *)desc->scales + 2 * i * sizeof(float), &floats[i % TRD_COUNT(floats)],
                   sizeof(float));
        if (format->m.reach) // in time, each meets each
            trd_element_store(block + format->m.at, TRD_F16,
                              halves[(i + i / TRD_COUNT(halves)) % TRD_COUNT(halves)]);
    }
}

bool trd_quantized_allocate(trd_case *c, trd_operand *operand)
{
    trd_weights_desc *desc = &operand->weights;
    if (trd_random_weights(desc, operand->form & NESTED, (float)operand->deviation,
                           trd_random_bits(&c->random), NULL) != TRD_OK)
        return false;
    if (operand->form & EXTREME)
        plant_extremes(desc);
    for (int64_t i = 0; i < operand->count; i++)
        operand->values[i] = trd_reference_weight(desc, i);
    return true;
}

trd_form trd_case_pick_quantized(trd_case *c, int64_t *inputs)
{
    int64_t last = 1;
    while (trd_format_info_of((trd_format)(last + 1)))
        last++;
    trd_format format = (trd_format)trd_case_pick(c, 1, last);
    trd_form form = FORMAT(format);
    int64_t multiple = trd_format_info_of(format)->block_weights;
    if (trd_has_block_size(format)) {
        multiple = 32 << trd_case_pick(c, 0, 3);
        form |= BLOCKS_OF(multiple) | (trd_case_pick(c, 0, 1) ? NESTED : 0);
        multiple *= trd_case_pick(c, 0, 1);
    }
    *inputs = trd_round_up(*inputs, trd_max(multiple, 1));
    return form;
}
