// Random quantized weights. Any bits make valid codes, so only the scales are chosen: with random
// signs, which brings the mean to zero, and of a size that a decoded sample calls for.
#include <math.h>
#include <stdlib.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "common/random.h"
#include "core/half.h"
#include "reference/reference.h"
#include "weights/bitsandbytes.h"

static void fill_bits(uint8_t *to, uint64_t size, trd_random *random)
{
    trd_random local = *random; // which `to` cannot alias
    uint64_t at = 0;
    for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t bits = trd_random_bits(&local);
        memcpy(to + at, &bits, sizeof bits);
    }
    for (; at < size; at++)
        to[at] = (uint8_t)trd_random_bits(&local);
    *random = local;
}

// From `least` to twice that, of either sign.
static float random_scale(float least, trd_random *random)
{
    uint32_t bits = (uint32_t)trd_random_bits(random);
    return trd_float_of((trd_bits_of(least) + (bits & 0x7FFFFF)) | (bits & 0x80000000));
}

static void set_factors(const trd_format_info *format, uint8_t *block, float d)
{
    uint32_t scales = TRD_SCALES(format->coding);
    if (scales == TRD_SCALES_POWER)
        block[format->d.at] = (uint8_t)((trd_bits_of(d) >> 23) + 1);
    else
        trd_store_number(block + format->d.at, TRD_F16, d);
    if (format->m.reach) { // half of the range, so that it lies around zero
        float m = d * (float)format->d.reach / (float)format->m.reach / 2;
        trd_store_number(block + format->m.at, TRD_F16, scales == TRD_SCALES_HALF_MIN ? -m : m);
    }
}

// 256 levels from -1 to 1, closer together near zero.
static uint8_t *add_book(uint8_t *to)
{
    for (int i = 0; i < 256; i++, to += sizeof(float)) {
        float even = ((float)i - 127.5F) / 127.5F;
        trd_store_number(to, TRD_F32, even * fabsf(even));
    }
    return to;
}

// Lays the arrays of bitsandbytes out from `to` on.
static void add_bnb_arrays(trd_weights_desc *desc, bool nested, float least, trd_random *random,
                           uint8_t *to)
{
    int64_t count = trd_bnb_scale_count(desc);
    if (desc->format == TRD_FORMAT_BLOCKWISE8) {
        desc->code_book = to;
        to = add_book(to);
    }
    desc->scales = to;
    if (nested) {
        fill_bits(to, (uint64_t)count, random);
        desc->nested_code_book = to + count;
        desc->nested_scales = to = add_book(to + count);
        desc->nested_offset = least / 16;
        count = trd_ceil_div(count, desc->nested_block_size);
    }
    for (int64_t i = 0; i < count; i++, to += sizeof(float))
        trd_store_number(to, TRD_F32, random_scale(least, random));
}

// Everything lies in one allocation, at `data`.
static trd_status make(trd_weights_desc *desc, bool nested, float least, trd_random *random,
                       trd_error *error)
{
    const trd_format_info *format = trd_format_info_of(desc->format);
    uint64_t size;
    TRD_TRY(trd_format_size(desc->format, desc->outputs, desc->inputs, &size, error));
    // Two books, and more than the scales take either way.
    int64_t floats = format->unpack ? 1 : 2 * 256 + trd_bnb_scale_count(desc) + 1;
    uint8_t *data = malloc(size + (size_t)floats * sizeof(float));
    if (!data)
        return TRD_NO_MEMORY(error);
    desc->data = data;
    fill_bits(data, size, random);
    if (!format->unpack)
        add_bnb_arrays(desc, nested, least, random, data + size);
    for (uint64_t at = 0; format->unpack && at < size; at += (uint64_t)format->block_bytes)
        set_factors(format, data + at, random_scale(least, random));
    return TRD_OK;
}

// Gives the deviation of weights whose least scale is 1.
static trd_status measure(trd_format format, bool nested, float *deviation, trd_error *error)
{
    trd_weights_desc sample = {
        .format = format, .outputs = 32, .inputs = 256, .block_size = 32, .nested_block_size = 32};
    TRD_TRY(make(&sample, nested, 1, &(trd_random){0}, error));
    int64_t count = sample.outputs * sample.inputs;
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double weight = trd_reference_weight(&sample, i);
        squares += weight * weight;
    }
    *deviation = (float)sqrt(squares / (double)count);
    trd_random_weights_release(&sample);
    return TRD_OK;
}

trd_status trd_random_weights(trd_weights_desc *desc, bool nested, float deviation, uint64_t seed,
                              trd_error *error)
{
    TRD_REQUIRE(desc, error);
    bool has_blocks = trd_has_block_size(desc->format);
    if (nested && !has_blocks)
        return TRD_FAIL(error, TRD_INVALID,
                        "random weights: only NF4, FP4 and blockwise 8-bit have nested scales");
    if (has_blocks && (desc->block_size < 32 || desc->nested_block_size < 32))
        return TRD_FAIL(error, TRD_INVALID, "random weights: a block size is less than 32");
    float unit;
    TRD_TRY(measure(desc->format, nested, &unit, error));
    return make(desc, nested, deviation / unit, &(trd_random){seed}, error);
}

void trd_random_weights_release(trd_weights_desc *desc)
{
    if (!desc)
        return;
    free((void *)desc->data);
    desc->data = desc->scales = desc->code_book = NULL;
    desc->nested_scales = desc->nested_code_book = NULL;
    desc->nested_offset = 0;
}
