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

// Two numbers, in the second and fourth bytes of `bits`, as a pair of f16.
uint widen_fp8_pair(uint bits, uint type)
{
    if (type == TRD_E5M2)
        return bits & 0xFF00FF00u;
    uint size = bits >> 1 & 0x3F803F80u;
    uint nan = (size + 0x00800080u) & 0x40004000u; // only all ones carry into the exponent's top
    return size | nan | bits & 0x80008000u;
}

// A word's four numbers as two pairs of f16.
uvec2 widen_fp8(uint bits, uint type)
{
    uint even = widen_fp8_pair(bits << 8, type), odd = widen_fp8_pair(bits, type);
    return uvec2(even & 0xFFFFu | odd << 16, even >> 16 | odd & 0xFFFF0000u);
}

uint to_fp8(float value, uint type)
{
    uint dropped = type == TRD_E4M3 ? 20 : 21, bias = type == TRD_E4M3 ? 7 : 15;
    uint bits = floatBitsToUint(value);
    uint size = min(bits & 0x7FFFFFFFu, floatBitsToUint(type == TRD_E4M3 ? 448.0 : 57344.0));
    uint up = (1u << dropped - 1) - 1 + (size >> dropped & 1);
    uint narrow = (size - ((127 - bias) << 23) + up) >> dropped;
    if (size < (128 - bias) << 23) // subnormal
        narrow = uint(roundEven(uintBitsToFloat(size) * (type == TRD_E4M3 ? 512.0 : 65536.0)));
    return (bits & 0x7FFFFFFFu) > 0x7F800000u ? 0x7Fu : narrow | (bits >> 24 & 0x80u);
}
