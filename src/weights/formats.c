// An unpacker turns a block, as docs/formats.md lays it out, into a byte for each code and the
// fields of its scales. Its loops run over neighbouring bytes, so that compilers vectorize them.
#include "weights/formats.h"

#include <inttypes.h>
#include <string.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "kernels/packed.h"

static inline uint32_t read_field(const uint8_t *at, size_t size)
{
    uint32_t field = 0;
    memcpy(&field, at, size);
    return field;
}

// Codes are handled four at a time, as few processors can shift vectors of bytes.
static inline void write_quad(uint8_t *codes, uint32_t quad)
{
    memcpy(codes, &quad, sizeof quad);
}

static inline uint32_t parts_of(const uint8_t *from, int part, int bits)
{
    return read_field(from, 4) >> part * bits & 0x01010101U * ((1U << bits) - 1);
}

// Each of `count` bytes holds a part of `bits` bits of the codes i, i + count, i + 2 count, ...
// These two set the low parts, and add the high parts at bit `place`.
static inline void set_parts(uint8_t *restrict codes, const uint8_t *restrict from, int count,
                             int bits)
{
    for (int part = 0; part < 8 / bits; part++, codes += count)
        for (int i = 0; i < count; i += 4)
            write_quad(codes + i, parts_of(from + i, part, bits));
}

static inline void add_parts(uint8_t *restrict codes, const uint8_t *restrict from, int count,
                             int bits, int place)
{
    for (int part = 0; part < 8 / bits; part++, codes += count)
        for (int i = 0; i < count; i += 4)
            write_quad(codes + i, read_field(codes + i, 4) | parts_of(from + i, part, bits)
                                                                 << place);
}

// Bit i of a u32 is the fifth of code i. The product spreads four bits over as many bytes.
static inline void add_fifth_bits(uint8_t *codes, uint32_t bits)
{
    for (int i = 0; i < 32; i += 4)
        write_quad(codes + i,
                   read_field(codes + i, 4) | ((bits >> i & 15) * 0x02040810U & 0x10101010U));
}

// d q[16]. IQ4_NL differs only in what its codes stand for.
static void unpack_q4_0(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    to->scales[0] = read_field(block, 2);
    set_parts(to->codes, block + 2, 16, 4);
}

// d m q[16]
static void unpack_q4_1(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    to->scales[0] = read_field(block, 4);
    set_parts(to->codes, block + 4, 16, 4);
}

// d h:u32 q[16]
static void unpack_q5_0(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    to->scales[0] = read_field(block, 2);
    set_parts(to->codes, block + 6, 16, 4);
    add_fifth_bits(to->codes, read_field(block + 2, 4));
}

// d m h:u32 q[16]
static void unpack_q5_1(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    to->scales[0] = read_field(block, 4);
    set_parts(to->codes, block + 8, 16, 4);
    add_fifth_bits(to->codes, read_field(block + 4, 4));
}

// d q:i8[32]
static void unpack_q8_0(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    to->scales[0] = read_field(block, 2);
    for (int i = 0; i < 32; i++)
        to->codes[i] = block[2 + i] ^ 128;
}

// e:u8 q[16]
static void unpack_mxfp4(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    to->scales[0] = block[0];
    set_parts(to->codes, block + 1, 16, 4);
}

// s[16] q[64] d m
static void unpack_q2_k(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    for (int unit = 0; unit < 8; unit++)
        to->scales[unit] = read_field(block + 2 * unit, 2);
    for (int half = 0; half < 2; half++)
        set_parts(to->codes + 128 * half, block + 16 + 32 * half, 32, 2);
    to->super = read_field(block + 80, 4);
}

// h[32] q[64] s[12] d
static void unpack_q3_k(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    for (int half = 0; half < 2; half++)
        set_parts(to->codes + 128 * half, block + 32 + 32 * half, 32, 2);
    add_parts(to->codes, block, 32, 1, 2);
    uint8_t scales[16];
    set_parts(scales, block + 96, 8, 4);
    add_parts(scales, block + 104, 4, 2, 4);
    for (int i = 0; i < 16; i++)
        scales[i] -= 32;
    for (int unit = 0; unit < 8; unit++)
        to->scales[unit] = read_field(scales + 2 * unit, 2);
    to->super = read_field(block + 108, 2);
}

// The d m s[12] that Q4_K and Q5_K begin with, and their q[128].
static inline void unpack_k_nibbles(const uint8_t *restrict block, const uint8_t *restrict q,
                                    trd_unpacked *restrict to)
{
    to->super = read_field(block, 4);
    const uint8_t *s = block + 4;
    for (int j = 0; j < 4; j++) {
        to->scales[j] = (s[j] & 63U) | (s[j + 4] & 63U) << 8;
        to->scales[j + 4] =
            ((s[j + 8] & 15U) | s[j] >> 6 << 4) | (s[j + 8] >> 4 | s[j + 4] >> 6 << 4) << 8;
    }
    for (int quarter = 0; quarter < 4; quarter++)
        set_parts(to->codes + 64 * quarter, q + 32 * quarter, 32, 4);
}

// d m s[12] q[128]
static void unpack_q4_k(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    unpack_k_nibbles(block, block + 16, to);
}

// d m s[12] h[32] q[128]
static void unpack_q5_k(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    unpack_k_nibbles(block, block + 48, to);
    add_parts(to->codes, block + 16, 32, 1, 4);
}

// q[128] h[64] s:i8[16] d
static void unpack_q6_k(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    for (int half = 0; half < 2; half++) {
        set_parts(to->codes + 128 * half, block + 64 * half, 64, 4);
        add_parts(to->codes + 128 * half, block + 128 + 32 * half, 32, 2, 4);
    }
    for (int unit = 0; unit < 8; unit++)
        to->scales[unit] = read_field(block + 192 + 2 * unit, 2);
    to->super = read_field(block + 208, 2);
}

// d h:u16 s:u32 q[128]
static void unpack_iq4_xs(const uint8_t *restrict block, trd_unpacked *restrict to)
{
    to->super = read_field(block, 2);
    uint32_t high = read_field(block + 2, 2), low = read_field(block + 4, 4);
    for (int unit = 0; unit < 8; unit++) {
        to->scales[unit] = (uint8_t)(((low >> 4 * unit & 15) | (high >> 2 * unit & 3) << 4) - 32);
        set_parts(to->codes + 32 * unit, block + 8 + 16 * unit, 16, 4);
    }
}

// clang-format off
static const float iq4_book[] = {
    -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
static const float mxfp4_book[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
static const float nf4_book[] = {
    -1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
    0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1};
static const float fp4_book[] = {
    0, 1.0F / 192,  2.0F / 3,  1,  1.0F / 3,  0.5F,  1.0F / 6,  0.25F,
    0, -1.0F / 192, -2.0F / 3, -1, -1.0F / 3, -0.5F, -1.0F / 6, -0.25F};

#define LINEAR(low, high, zero, scales) .coding = TRD_CODING(low, high, zero, TRD_SCALES_##scales, 0)
#define BOOK(bits, scales, entries) .coding = TRD_CODING(bits, 0, 0, TRD_SCALES_##scales, 1), entries

static const trd_format_info formats[] = {
    // name, coding,
    //     unpacker, weights and bytes in a block, d, m
    [TRD_FORMAT_Q4_0] = {"q4_0", LINEAR(4, 0, 8, HALF),
        .unpack = unpack_q4_0,   32,  18,  {0, 8}},
    [TRD_FORMAT_Q4_1] = {"q4_1", LINEAR(4, 0, 0, HALF_MIN),
        .unpack = unpack_q4_1,   32,  20,  {0, 15},        {2, 1}},
    [TRD_FORMAT_Q5_0] = {"q5_0", LINEAR(4, 1, 16, HALF),
        .unpack = unpack_q5_0,   32,  22,  {0, 16}},
    [TRD_FORMAT_Q5_1] = {"q5_1", LINEAR(4, 1, 0, HALF_MIN),
        .unpack = unpack_q5_1,   32,  24,  {0, 31},        {2, 1}},
    [TRD_FORMAT_Q8_0] = {"q8_0", LINEAR(8, 0, 128, HALF),
        .unpack = unpack_q8_0,   32,  34,  {0, 128}},
    [TRD_FORMAT_IQ4_NL] = {"iq4_nl", BOOK(4, HALF, iq4_book),
        .unpack = unpack_q4_0,   32,  18,  {0, 127}},
    [TRD_FORMAT_MXFP4] = {"mxfp4", BOOK(4, POWER, mxfp4_book),
        .unpack = unpack_mxfp4,  32,  17,  {0, 12}},
    [TRD_FORMAT_Q2_K] = {"q2_k", LINEAR(2, 0, 0, SUB_MIN_HALVES),
        .unpack = unpack_q2_k,   256, 84,  {80, 15 * 3},   {82, 15}},
    [TRD_FORMAT_Q3_K] = {"q3_k", LINEAR(2, 1, 4, SUB_HALVES),
        .unpack = unpack_q3_k,   256, 110, {108, 32 * 4}},
    [TRD_FORMAT_Q4_K] = {"q4_k", LINEAR(4, 0, 0, SUB_MIN),
        .unpack = unpack_q4_k,   256, 144, {0, 63 * 15},   {2, 63}},
    [TRD_FORMAT_Q5_K] = {"q5_k", LINEAR(4, 1, 0, SUB_MIN),
        .unpack = unpack_q5_k,   256, 176, {0, 63 * 31},   {2, 63}},
    [TRD_FORMAT_Q6_K] = {"q6_k", LINEAR(4, 2, 32, SUB_HALVES),
        .unpack = unpack_q6_k,   256, 210, {208, 128 * 32}},
    [TRD_FORMAT_IQ4_XS] = {"iq4_xs", BOOK(4, SUB, iq4_book),
        .unpack = unpack_iq4_xs, 256, 136, {0, 32 * 127}},

    [TRD_FORMAT_NF4] = {"nf4", BOOK(4, BLOCK, nf4_book)},
    [TRD_FORMAT_FP4] = {"fp4", BOOK(4, BLOCK, fp4_book)},
    [TRD_FORMAT_BLOCKWISE8] = {"blockwise8", BOOK(8, BLOCK, NULL)},
    [TRD_FORMAT_INT8] = {"int8", LINEAR(8, 0, 128, ROW)},
};
// clang-format on

const trd_format_info *trd_format_info_of(trd_format format)
{
    return format != TRD_FORMAT_PLAIN && (size_t)format < TRD_COUNT(formats) ? &formats[format]
                                                                             : NULL;
}

bool trd_has_block_size(trd_format format)
{
    const trd_format_info *info = trd_format_info_of(format);
    return info && TRD_SCALES(info->coding) == TRD_SCALES_BLOCK;
}

const char *trd_format_name(trd_format format)
{
    const trd_format_info *info = trd_format_info_of(format);
    return info ? info->name : format == TRD_FORMAT_PLAIN ? "plain" : NULL;
}

trd_status trd_check_weights_shape(int64_t outputs, int64_t inputs, trd_error *error)
{
    enum { MAX_INPUTS = 1 << 26 }; // keeps a panel's stride in 32 bits
    if (outputs < 0 || outputs > INT32_MAX || inputs < 0 || inputs > MAX_INPUTS)
        return TRD_FAIL(error, TRD_INVALID,
                        "the shape is [%" PRId64 ", %" PRId64
                        "], and there may be 0 to 2^31 - 1 outputs and 0 to 2^26 inputs",
                        outputs, inputs);
    return TRD_OK;
}

trd_status trd_format_size(trd_format format, int64_t outputs, int64_t inputs, uint64_t *size,
                           trd_error *error)
{
    TRD_REQUIRE(size, error);
    *size = 0;
    const trd_format_info *info = trd_format_info_of(format);
    if (!info)
        return TRD_FAIL(error, TRD_INVALID, "there is no quantized format %d", (int)format);
    TRD_TRY(trd_check_weights_shape(outputs, inputs, error));
    if (info->unpack && inputs % info->block_weights != 0)
        return TRD_FAIL(error, TRD_INVALID,
                        "the shape is [%" PRId64 ", %" PRId64
                        "], and a row of %s must be a multiple of %d weights",
                        outputs, inputs, info->name, info->block_weights);
    int64_t count = outputs * inputs;
    *size = (uint64_t)(info->unpack ? count / info->block_weights * info->block_bytes
                                    : trd_ceil_div(count * TRD_CODE_BITS(info->coding), 8));
    return TRD_OK;
}
