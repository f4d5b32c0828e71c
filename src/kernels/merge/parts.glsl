// Merging four columns of the results of attention over several parts of the keys.

// The weights of a part's keys, each of which is exp(score - top), add up to `total`. `sums` are
// the values by those weights.
struct Part {
    vec4 sums;
    float top, total;
};

#define NO_PART Part(vec4(0), uintBitsToFloat(0xFF7FFFFFu), 0) // the lowest finite top

// A part that has seen no key may hold anything.
Part part_of(vec4 results, float top, float total)
{
    return Part(mix(results * total, vec4(0), bvec4(top == -INFINITY)), top, total);
}

Part joined(Part a, Part b)
{
    float top = max(a.top, b.top);
    vec2 shrink = exp(vec2(below(a.top, top), below(b.top, top)));
    return Part(a.sums * shrink.x + b.sums * shrink.y, top,
                a.total * shrink.x + b.total * shrink.y);
}

vec4 results_of(Part whole)
{
    return whole.total == 0 ? vec4(0) : whole.sums / whole.total;
}

float lse_of(Part whole)
{
    return whole.total == 0 ? -INFINITY : whole.top + log(whole.total);
}
