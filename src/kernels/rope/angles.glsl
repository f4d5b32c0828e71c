// Angles as fixed-point fractions of a turn. An f32 angle is off by 0.004 at position 131,071, and
// Vulkan's own sine and cosine need only be right to 2^-11.

// The top half of the 128-bit product, less than 3 too low.
uint64_t multiply_fractions(uint64_t a, uint64_t b)
{
    uint64_t a_high = a >> 32, a_low = uint(a), b_high = b >> 32, b_low = uint(b);
    return a_high * b_high + (a_high * b_low >> 32) + (a_low * b_high >> 32);
}

// first * ratio^pair.
uint64_t frequency_of(uint64_t first, uint64_t ratio, uint pair)
{
    for (; pair != 0; pair /= 2, ratio = multiply_fractions(ratio, ratio))
        if (pair % 2 == 1)
            first = multiply_fractions(first, ratio);
    return first;
}

// The cosine and sine of phase / 2^32 turns: Taylor series within an eighth of a turn, rotated to
// the nearest quarter.
vec2 cos_sin(uint phase)
{
    uint quarter = (phase + (1u << 29)) >> 30;
    float x = float(int(phase - (quarter << 30))) * (6.283185307179586 / 4294967296.0), xx = x * x;
    float c = 1 + xx * (-1.0 / 2 + xx * (1.0 / 24 + xx * (-1.0 / 720 + xx * (1.0 / 40320))));
    float s = x + x * xx * (-1.0 / 6 + xx * (1.0 / 120 + xx * (-1.0 / 5040 + xx * (1.0 / 362880))));
    vec2 turned = quarter % 2 == 1 ? vec2(-s, c) : vec2(c, s);
    return quarter >= 2 ? -turned : turned;
}

// An entry of a list of frequencies, in the form of those above.
uint64_t listed_frequency(uint64_t list, uint pair)
{
    return load_index(list, TRD_I64, pair) >> 64 - TRD_FREQUENCY_BITS;
}

vec2 angle_at(uint64_t frequency, int position)
{
    return cos_sin(uint(frequency * uint64_t(int64_t(position)) >> TRD_FREQUENCY_BITS - 32));
}

// Turns four pairs by the angles with cosines `c` and sines `s`. Neighbours lie through `low` and
// then `high`; other pairs have one entry in each.
void turn_pairs(inout vec4 low, inout vec4 high, vec4 c, vec4 s)
{
    vec4 a = neighbours != 0 ? vec4(low.xz, high.xz) : low;
    vec4 b = neighbours != 0 ? vec4(low.yw, high.yw) : high;
    vec4 new_a = a * c - b * s, new_b = a * s + b * c;
    low = neighbours != 0 ? vec4(new_a.xy, new_b.xy).xzyw : new_a;
    high = neighbours != 0 ? vec4(new_a.zw, new_b.zw).xzyw : new_b;
}
