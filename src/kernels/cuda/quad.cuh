// Four floats, with arithmetic entry by entry.
#pragma once

#include "kernels/cuda/late.cuh"

struct Quad {
    float entries[4];

    Quad() = default;
    INLINE Quad(float all) : entries{all, all, all, all}
    {
    }
    INLINE Quad(float a, float b, float c, float d) : entries{a, b, c, d}
    {
    }
    INLINE float &operator[](uint32_t i)
    {
        return entries[i];
    }
    INLINE float operator[](uint32_t i) const
    {
        return entries[i];
    }
};

// The quad of function(0) to function(3).
template <class Function> INLINE Quad quad_of(Function function)
{
    return Quad(function(0), function(1), function(2), function(3));
}

#define TRD_QUAD_OPERATOR(op)                                                                      \
    INLINE Quad operator op(Quad a, Quad b)                                                        \
    {                                                                                              \
        return Quad(a[0] op b[0], a[1] op b[1], a[2] op b[2], a[3] op b[3]);                       \
    }                                                                                              \
    INLINE void operator op##=(Quad &a, Quad b)                                                    \
    {                                                                                              \
        a = a op b;                                                                                \
    }
TRD_QUAD_OPERATOR(+)
TRD_QUAD_OPERATOR(-)
TRD_QUAD_OPERATOR(*)
TRD_QUAD_OPERATOR(/)

INLINE float sum_of(Quad quad)
{
    return (quad[0] + quad[1]) + (quad[2] + quad[3]);
}

INLINE float max_of(Quad quad)
{
    return fmaxf(fmaxf(quad[0], quad[1]), fmaxf(quad[2], quad[3]));
}
