// Merging four columns of the results of attention over several parts of the keys.

// The weights of a part's keys, each of which is exp(score - top), add up to `total`.
struct Part {
    vec4 quad;
    float top, total;
};

// The kernel defines this.
Part part_at(uint part, uint column);

// Parts are loaded this many at a time, since the wait for each is most of the work.
const uint PARTS_AT_ONCE = EMULATED != 0 ? 2 : 16;

Part merge_parts(uint count, uint column)
{
    Part whole = Part(vec4(0), uintBitsToFloat(0xFF7FFFFFu), 0); // the lowest finite top
    for (uint first = 0; first < count; first += PARTS_AT_ONCE) {
        Part parts[PARTS_AT_ONCE];
        float old_top = whole.top;
        [[unroll]] for (uint i = 0; i < PARTS_AT_ONCE; i++) {
            parts[i] = part_at(min(first + i, count - 1), column);
            whole.top = max(whole.top, parts[i].top);
        }
        float shrink = exp(old_top - whole.top);
        whole.quad *= shrink;
        whole.total *= shrink;
        [[unroll]] for (uint i = 0; i < PARTS_AT_ONCE; i++) {
            bool counts = first + i < count && parts[i].top != -INFINITY;
            float weight = counts ? parts[i].total * exp(parts[i].top - whole.top) : 0;
            whole.quad += weight * mix(vec4(0), parts[i].quad, bvec4(counts));
            whole.total += weight;
        }
    }
    whole.quad = whole.total == 0 ? vec4(0) : whole.quad / whole.total;
    return whole;
}

float lse_of(Part whole)
{
    return whole.total == 0 ? -INFINITY : whole.top + log(whole.total);
}
