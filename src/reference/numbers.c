// Elements and shapes, worked out from their definitions.
//
// A float is a sign bit, an exponent field e and a fraction field f of `fraction_bits` bits. It
// counts steps of 2^(exponent - fraction_bits), where exponent = max(e, 1) - bias: f steps if e is
// 0, and else 2^fraction_bits more. An e of all ones is infinity, or with any f, NaN; but
// E4M3 has numbers there too, and only an f of all ones is NaN.
// For f32 we take the host's word, which is several times quicker.
#include <math.h>
#include <string.h>

#include "reference/reference.h"

typedef struct format {
    int fraction_bits;
    int bias;
    uint32_t sign;
    uint32_t infinity; // the first pattern that is not finite
    double saturation; // what larger numbers are stored as
} format;

static const format formats[] = {
    [TRD_F32] = {23, 127, 0x80000000, 0x7F800000, INFINITY},
    [TRD_F16] = {10, 15, 0x8000, 0x7C00, INFINITY},
    [TRD_BF16] = {7, 127, 0x8000, 0x7F80, INFINITY},
    [TRD_E4M3] = {3, 7, 0x80, 0x7F, 448},
    [TRD_E5M2] = {2, 15, 0x80, 0x7C, 57344},
};

static double decode_float(trd_type type, uint32_t bits)
{
    if (type == TRD_F32) {
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    const format *f = &formats[type];
    uint32_t rest = bits & (f->sign - 1);
    uint32_t leading_one = 1U << f->fraction_bits;
    uint32_t fraction = rest & (leading_one - 1);
    int e = (int)(rest >> f->fraction_bits);

    double size;
    if (rest >= f->infinity)
        size = fraction ? NAN : INFINITY;
    else if (e == 0)
        size = ldexp(fraction, 1 - f->bias - f->fraction_bits);
    else
        size = ldexp(leading_one + fraction, e - f->bias - f->fraction_bits);
    return copysign(size, bits & f->sign ? -1 : 1);
}

double trd_reference_decode(trd_type type, uint64_t bits)
{
    switch (type) {
    case TRD_I32: return (int32_t)bits;
    case TRD_I64: return (double)(int64_t)bits;
    case TRD_BOOL: return (uint8_t)bits;
    default: return decode_float(type, (uint32_t)bits);
    }
}

static uint32_t encode_float(trd_type type, double value)
{
    const format *f = &formats[type];
    uint32_t sign = signbit(value) ? f->sign : 0;
    // Any NaN would do. These are the two that a careless cast turns into numbers: one has only its
    // last fraction bit set, and the other carries into the sign when rounded up.
    if (isnan(value))
        return sign ? sign | (sign - 1) : f->infinity | 1;
    if (type == TRD_F32) {
        float narrow = (float)value;
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        return bits;
    }
    double size = fmin(fabs(value), f->saturation);
    if (type == TRD_E4M3 || type == TRD_E5M2)
        size = (float)size;
    if (size == 0)
        return sign;
    int exponent = ilogb(size);
    if (exponent > f->bias && isinf(f->saturation))
        return sign | f->infinity;
    if (exponent < 1 - f->bias)
        exponent = 1 - f->bias;
    // The leading one in `steps` adds 1 to the exponent field, as does rounding up past the last.
    uint32_t steps = (uint32_t)rint(ldexp(size, f->fraction_bits - exponent));
    return sign | (((uint32_t)(exponent + f->bias - 1) << f->fraction_bits) + steps);
}

uint64_t trd_reference_encode(trd_type type, double value)
{
    switch (type) {
    case TRD_I32: return (uint32_t)(int32_t)value;
    case TRD_I64: return (uint64_t)(int64_t)value;
    case TRD_BOOL: return (uint8_t)value;
    default: return encode_float(type, value);
    }
}

double trd_reference_round(trd_type type, double value)
{
    return trd_reference_decode(type, trd_reference_encode(type, value));
}

int64_t trd_reference_rows(const trd_tensor *tensor)
{
    int64_t rows = 1;
    for (int axis = 0; axis < tensor->rank - 1; axis++)
        rows *= tensor->shape[axis];
    return rows;
}

int64_t trd_reference_width(const trd_tensor *tensor)
{
    return tensor->shape[tensor->rank - 1];
}
