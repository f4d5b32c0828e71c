// Merging four columns of the results of attention over several parts of the keys.
#pragma once

#include <float.h>

#include "kernels/cuda/activations.cuh"

// A row's top score before it has seen a key. It is finite, so that a hidden key weighs 0.
constexpr float LOWEST = -FLT_MAX;

INLINE float weight_of(float score, float top)
{
    return fast_exp2((score - top) * LOG2_E);
}

// `total` is the sum of some keys' weights.
INLINE float lse_of(float top, float total)
{
    return total == 0 ? -INFINITY : top + logf(total);
}

// The weights of a part's keys add up to `total`, and `sums` are the values by those weights.
struct Part {
    Quad sums = 0;
    float top = LOWEST, total = 0;

    INLINE Quad results() const
    {
        return total == 0 ? 0 : sums * fast_inverse(total);
    }
};

// A part that has seen no key may hold anything.
INLINE Part part_of(Quad results, float top, float total)
{
    return {top == -INFINITY ? 0 : results * total, top, total};
}

// Joins the parts part_at(0) to part_at(count - 1) in order. It asks for AT_ONCE of them before it
// uses any, since each is a wait; past the end, that repeats the last.
template <uint32_t AT_ONCE, class PartAt> INLINE Part join_parts(uint32_t count, PartAt part_at)
{
    Part whole;
#pragma unroll 1
    for (uint32_t first = 0; first < count; first += AT_ONCE) {
        Part parts[AT_ONCE];
        float top = whole.top;
        EACH (i, AT_ONCE) {
            parts[i] = part_at(min(first + i, count - 1));
            top = fmaxf(top, parts[i].top);
        }
        float shrink = weight_of(whole.top, top);
        whole = {whole.sums * shrink, top, whole.total * shrink};
        EACH (i, AT_ONCE) {
            shrink = first + i < count ? weight_of(parts[i].top, top) : 0;
            whole.sums += parts[i].sums * shrink;
            whole.total += parts[i].total * shrink;
        }
    }
    return whole;
}
