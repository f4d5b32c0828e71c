// The two 8-bit formats of src/core/fp8.h, by way of f16 and with no need for FP8 hardware.

bool is_fp8(uint type)
{
    return type == TRD_E4M3 || type == TRD_E5M2;
}

// What the f16 numbers that `widen_fp8` gives must be multiplied by.
float widened_scale(uint type)
{
    return type == TRD_E4M3 ? 256 : 1;
}

// A word's four numbers as two pairs of f16, in the order 0, 2, 1, 3, which is the cheapest.
uvec2 widen_fp8(uint bits, uint type)
{
    uvec2 tops = uvec2(bits << 8, bits);
    if (type == TRD_E5M2)
        return tops & 0xFF00FF00u;
    // In place of its sign, each byte gets a fifth bit of exponent. Only NaN's ones carry into it.
    uint sizes = bits & 0x7F7F7F7Fu;
    sizes |= sizes + 0x01010101u & 0x80808080u;
    return uvec2(sizes << 7, sizes >> 1) & 0x7F807F80u | tops & 0x80008000u;
}

// As uint(roundEven(size)), whose ties lavapipe (26.2) gets wrong with 512-bit vectors.
uint nearest_whole(float size)
{
    uint whole = uint(size);
    float rest = size - float(whole);
    return whole + uint(rest > 0.5 || rest == 0.5 && whole % 2 == 1);
}

uint to_fp8(float value, uint type)
{
    uint dropped = type == TRD_E4M3 ? 20 : 21, bias = type == TRD_E4M3 ? 7 : 15;
    uint bits = floatBitsToUint(value);
    uint size = min(bits & 0x7FFFFFFFu, floatBitsToUint(type == TRD_E4M3 ? 448.0 : 57344.0));
    uint up = (1u << dropped - 1) - 1 + (size >> dropped & 1);
    uint narrow = (size - ((127 - bias) << 23) + up) >> dropped;
    if (size < (128 - bias) << 23) // subnormal
        narrow = nearest_whole(uintBitsToFloat(size) * (type == TRD_E4M3 ? 512.0 : 65536.0));
    return (bits & 0x7FFFFFFFu) > 0x7F800000u ? 0x7Fu : narrow | (bits >> 24 & 0x80u);
}
