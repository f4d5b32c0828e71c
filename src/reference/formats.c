// Quantized weights, one at a time, from the bytes of their files. Unlike the rest of the
// reference this computes in f32, since each format prescribes its roundings.
#include <math.h>
#include <string.h>

#include "reference/reference.h"

// The `count` bits of `value` from bit `first` on.
static int bits(unsigned value, int first, int count)
{
    return (int)(value >> first & ((1U << count) - 1));
}

static float half_at(const uint8_t *at)
{
    return (float)trd_reference_decode(TRD_F16, at[0] + 256U * at[1]);
}

static int signed_byte(uint8_t byte)
{
    return byte < 128 ? byte : byte - 256;
}

// The three ways in which weight i's bits lie in an array.
static int nibble(const uint8_t *q, int i)
{
    return bits(q[i % 16], 4 * (i / 16), 4);
}

static int wide_nibble(const uint8_t *q, int i)
{
    return bits(q[32 * (i / 64) + i % 32], 4 * (i / 32 % 2), 4);
}

static int bit_pair(const uint8_t *q, int i)
{
    return bits(q[32 * (i / 128) + i % 32], 2 * (i / 32 % 4), 2);
}

// Q5_0 and Q5_1 end with the fifth bits and then the nibbles.
static int five_bits(const uint8_t *h, int i)
{
    return nibble(h + 4, i) + 16 * bits(h[i / 8], i % 8, 1);
}

static float iq4_level(int code)
{
    static const float levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                   1,    13,   25,  38,  53,  69,  89,  113};
    return levels[code];
}

static float mxfp4(const uint8_t *b, int i)
{
    static const int sizes[] = {0, 1, 2, 3, 4, 6, 8, 12};
    int code = nibble(b + 1, i);
    return ldexpf(1, b[0] - 128) * (float)(code < 8 ? sizes[code] : -sizes[code - 8]);
}

static float q2_k(const uint8_t *b, int i)
{
    return half_at(b + 80) * (float)bits(b[i / 16], 0, 4) * (float)bit_pair(b + 16, i) -
           half_at(b + 82) * (float)bits(b[i / 16], 4, 4);
}

static float q3_k(const uint8_t *b, int i)
{
    const uint8_t *s = b + 96;
    int g = i / 16,
        scale = bits(s[g % 8], 4 * (g / 8), 4) + 16 * bits(s[8 + g % 4], 2 * (g / 4), 2);
    int code = bit_pair(b + 32, i) + 4 * bits(b[i % 32], i / 32, 1);
    return half_at(b + 108) * (float)(scale - 32) * (float)(code - 4);
}

static float q4_or_q5_k(const uint8_t *b, int i, int code)
{
    const uint8_t *s = b + 4;
    int j = i / 32;
    int scale = j < 4 ? s[j] % 64 : s[j + 4] % 16 + 16 * (s[j - 4] / 64);
    int minimum = j < 4 ? s[j + 4] % 64 : s[j + 4] / 16 + 16 * (s[j] / 64);
    return half_at(b) * (float)scale * (float)code - half_at(b + 2) * (float)minimum;
}

static float q6_k(const uint8_t *b, int i)
{
    int code = bits(b[64 * (i / 128) + i % 64], 4 * (i / 64 % 2), 4) + 16 * bit_pair(b + 128, i);
    return half_at(b + 208) * (float)signed_byte(b[192 + i / 16]) * (float)(code - 32);
}

static float iq4_xs(const uint8_t *b, int i)
{
    int j = i / 32;
    int scale = bits(b[4 + j / 2], 4 * (j % 2), 4) + 16 * bits(b[2 + j / 4], 2 * (j % 4), 2);
    return half_at(b) * (float)(scale - 32) * iq4_level(nibble(b + 8 + 16 * j, i % 32));
}

static float gguf_weight(trd_format format, const uint8_t *b, int i)
{
    switch (format) {
    case TRD_FORMAT_Q4_0: return half_at(b) * (float)(nibble(b + 2, i) - 8);
    case TRD_FORMAT_Q4_1: return half_at(b) * (float)nibble(b + 4, i) + half_at(b + 2);
    case TRD_FORMAT_Q5_0: return half_at(b) * (float)(five_bits(b + 2, i) - 16);
    case TRD_FORMAT_Q5_1: return half_at(b) * (float)five_bits(b + 4, i) + half_at(b + 2);
    case TRD_FORMAT_Q8_0: return half_at(b) * (float)signed_byte(b[2 + i]);
    case TRD_FORMAT_IQ4_NL: return half_at(b) * iq4_level(nibble(b + 2, i));
    case TRD_FORMAT_MXFP4: return mxfp4(b, i);
    case TRD_FORMAT_Q2_K: return q2_k(b, i);
    case TRD_FORMAT_Q3_K: return q3_k(b, i);
    case TRD_FORMAT_Q4_K: return q4_or_q5_k(b, i, wide_nibble(b + 16, i));
    case TRD_FORMAT_Q5_K:
        return q4_or_q5_k(b, i, wide_nibble(b + 48, i) + 16 * bits(b[16 + i % 32], i / 32, 1));
    case TRD_FORMAT_Q6_K: return q6_k(b, i);
    case TRD_FORMAT_IQ4_XS: return iq4_xs(b, i);
    default: return NAN;
    }
}

static float entry(const void *array, int64_t index)
{
    float value;
    memcpy(&value, (const char *)array + 4 * index, sizeof value);
    return value;
}

static float bnb_level(const trd_weights_desc *desc, int code)
{
    static const float nf4[] = {-1,           -0.6961928F,  -0.52507305F,  -0.3949175F,
                                -0.28444138F, -0.18477343F, -0.091050036F, 0,
                                0.0795803F,   0.1609302F,   0.2461123F,    0.33791524F,
                                0.44070983F,  0.562617F,    0.72295684F,   1};
    static const float twelfths[] = {0, 0.0625F, 8, 12, 4, 6, 2, 3};
    if (desc->code_book)
        return entry(desc->code_book, code);
    if (desc->format == TRD_FORMAT_NF4)
        return nf4[code];
    return (code <= 8 ? twelfths[code % 8] : -twelfths[code % 8]) / 12;
}

static float bnb_scale(const trd_weights_desc *desc, int64_t block)
{
    if (!desc->nested_scales)
        return entry(desc->scales, block);
    volatile float rounded = entry(desc->nested_code_book, ((const uint8_t *)desc->scales)[block]) *
                             entry(desc->nested_scales, block / desc->nested_block_size);
    return rounded + desc->nested_offset;
}

float trd_reference_weight(const trd_weights_desc *desc, int64_t index)
{
    static const struct {
        int weights, bytes;
    } blocks[] = {
        [TRD_FORMAT_Q4_0] = {32, 18},     [TRD_FORMAT_Q4_1] = {32, 20},
        [TRD_FORMAT_Q5_0] = {32, 22},     [TRD_FORMAT_Q5_1] = {32, 24},
        [TRD_FORMAT_Q8_0] = {32, 34},     [TRD_FORMAT_IQ4_NL] = {32, 18},
        [TRD_FORMAT_MXFP4] = {32, 17},    [TRD_FORMAT_Q2_K] = {256, 84},
        [TRD_FORMAT_Q3_K] = {256, 110},   [TRD_FORMAT_Q4_K] = {256, 144},
        [TRD_FORMAT_Q5_K] = {256, 176},   [TRD_FORMAT_Q6_K] = {256, 210},
        [TRD_FORMAT_IQ4_XS] = {256, 136},
    };
    const uint8_t *data = desc->data;
    switch (desc->format) {
    case TRD_FORMAT_NF4:
    case TRD_FORMAT_FP4:
        return bnb_level(desc, bits(data[index / 2], index % 2 ? 0 : 4, 4)) *
               bnb_scale(desc, index / desc->block_size);
    case TRD_FORMAT_BLOCKWISE8:
        return bnb_level(desc, data[index]) * bnb_scale(desc, index / desc->block_size);
    case TRD_FORMAT_INT8:
        return (float)signed_byte(data[index]) * entry(desc->scales, index / desc->inputs) *
               (1.0F / 127);
    default: break;
    }
    int weights = blocks[desc->format].weights, bytes = blocks[desc->format].bytes;
    if (weights == 0) // plain
        return NAN;
    return gguf_weight(desc->format, data + index / weights * bytes, (int)(index % weights));
}
