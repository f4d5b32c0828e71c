// Division by a scale. Vulkan's own may be 2.5 ULP off, which beside a tie would give another FP8
// number than the CPU stores, and it may flush subnormals. So doubtful quotients are worked out on
// integers.

// The 24 bits from the leading one of a finite number that is not 0, and the exponent field that
// goes with them, which is below 1 for a subnormal.
uint mantissa_of(float value, out int exponent)
{
    uint field = floatBitsToUint(value) >> 23 & 0xFFu;
    uint mantissa = floatBitsToUint(value) & 0x7FFFFFu | min(field, 1) << 23;
    int shift = 23 - findMSB(mantissa);
    exponent = int(max(field, 1)) - shift;
    return mantissa << shift;
}

// a / b as IEEE 754 rounds it, for a `b` that is finite and not 0.
float exact_quotient(float a, float b)
{
    uint size = floatBitsToUint(a) & 0x7FFFFFFFu;
    uint sign = (floatBitsToUint(a) ^ floatBitsToUint(b)) & 0x80000000u;
    if (size == 0 || size >= 0x7F800000u)
        return uintBitsToFloat(sign | size);

    int a_exponent, b_exponent;
    uint top = mantissa_of(a, a_exponent), bottom = mantissa_of(b, b_exponent);
    int shift = int(top < bottom); // brings top / bottom to between 1 and 2
    int exponent = a_exponent - b_exponent + 127 - shift;
    // A subnormal has fewer than 23 bits after the point. From -2 down, all round to 0.
    int places = clamp(22 + exponent, -2, 23);
    uint64_t dividend = uint64_t(top) << shift + places + 2;
    uint divisor = bottom << 2;
    uint steps = uint(dividend / divisor), rest = uint(dividend) - steps * divisor;
    steps += uint(2 * rest + (steps & 1) > divisor);
    // The leading one in `steps` adds 1 to the exponent field, as does rounding up past the last.
    return uintBitsToFloat(sign | min((clamp(exponent, 1, 255) - 1 << 23) + steps, 0x7F800000u));
}

// Whether an estimate that is a few ULP off could be on the wrong side of a tie. Every tie of both
// FP8 formats, subnormal or not, is an f32 whose low 19 bits are zeros.
bool near_fp8_tie(float estimate)
{
    const uint MARGIN = 16; // ULP; the reciprocal is good for 5 of them, and two roundings for 2
    return (floatBitsToUint(estimate) + MARGIN & 0x7FFFFu) <= 2 * MARGIN && estimate != 0;
}

// a / scale, to be stored as `type`. An FP8 type then gets the bits that the correctly rounded
// quotient would give it. The scale is finite and not 0.
vec4 divide(vec4 a, float scale, uint type)
{
    if (scale == 1)
        return a;
    // Past these, the reciprocal could leave f32's range, or a subnormal `a` give a large quotient.
    bool extreme = abs(scale) < 1e-30 || abs(scale) > 1e30;
    // A power of two has an exact reciprocal. That matters, as 16-bit inputs then often hit a tie.
    uint bits = floatBitsToUint(scale);
    bool power_of_two = (bits & 0x7FFFFFu) == 0;
    vec4 quotient = a * (power_of_two ? uintBitsToFloat((254u << 23) - bits) : 1 / scale);

    bool doubtful = false;
    [[unroll]] for (uint i = 0; i < 4; i++)
        doubtful = doubtful || near_fp8_tie(quotient[i]);
    if (extreme || is_fp8(type) && !power_of_two && doubtful)
        [[dont_unroll]] for (uint i = 0; i < 4; i++)
            quotient[i] = exact_quotient(a[i], scale);
    return quotient;
}
