// The exponential and the activations, lane by lane. All keep a NaN, and reach their limits.
#ifndef TRD_KERNELS_SIMD_FUNCTIONS_H
#define TRD_KERNELS_SIMD_FUNCTIONS_H

#include <float.h>
#include <math.h>

#include "kernels/simd/vector.h"
#include "treadle/operators.h"

#define TRD_LOG2_E 1.44269504F

// The polynomial with these coefficients, the constant one first.
#define TRD_POLYNOMIAL(x, ...)                                                                     \
    trd_horner(x, (const float[]){__VA_ARGS__}, TRD_COUNT(((const float[]){__VA_ARGS__})))

TRD_INLINE trd_vec trd_horner(trd_vec x, const float *coefficients, int count)
{
    trd_vec sum = trd_splat(coefficients[count - 1]);
    TRD_UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = trd_fma(sum, x, trd_splat(coefficients[i]));
    return sum;
}

// 2^x for x <= 0, and zero below -126.5. The polynomial is a minimax fit on [-1/2, 1/2], within a
// relative 1e-7.
TRD_INLINE trd_vec trd_exp2(trd_vec x)
{
    const float rounder = 0x1.8p23F + 127; // a sum with this ends in a biased, whole exponent
    x = trd_at_least(x, trd_splat(-127));
    trd_vec whole = x + rounder;
    trd_vec rest = x - (whole - rounder);
    return (trd_vec)((trd_bits)whole << 23) * TRD_POLYNOMIAL(rest, 1, 0.693147004F, 0.240222424F,
                                                             0.0555073358F, 0.00967151765F,
                                                             0.00132647424F);
}

// x / (1 + 2^-t), where t has the sign of x.
TRD_INLINE trd_vec trd_times_logistic(trd_vec x, trd_vec t)
{
    trd_vec small = trd_exp2(-trd_abs(t));
    trd_vec if_negative = trd_at_least(x, trd_splat(-FLT_MAX)) * small;
    return trd_select(x < 0, if_negative, x) / (small + 1);
}

TRD_INLINE trd_vec trd_silu(trd_vec x)
{
    return trd_times_logistic(x, x * TRD_LOG2_E);
}

// (1 + tanh(u)) / 2 is the logistic function of 2u.
TRD_INLINE trd_vec trd_gelu_tanh(trd_vec x)
{
    const float slope = 2.30220820F; // 2 sqrt(2 / pi) log2(e)
    return trd_times_logistic(x, x * TRD_POLYNOMIAL(x * x, slope, slope * 0.044715F));
}

// Near 0, the quotient would lose its digits, so there it is the Taylor series.
TRD_INLINE trd_vec trd_tanh(trd_vec x)
{
    trd_vec small = trd_exp2(trd_abs(x) * (-2 * TRD_LOG2_E)), size = (1 - small) / (1 + small);
    trd_vec series = TRD_POLYNOMIAL(x * x, 1, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835,
                                    -1382.0F / 155925);
    return trd_select(trd_abs(x) < 0.4F, x * series, trd_select(x < 0, -size, size));
}

TRD_INLINE trd_vec trd_relu(trd_vec x)
{
    return trd_at_least(x, trd_splat(0));
}

// GELU is relu(x) - a Q(a), with a = |x| and Q the upper tail of the normal distribution. Unlike
// 1 + erf, that does not cancel for negative x. The quotient is a minimax fit of Q(a) exp(a^2 / 2),
// within a relative 4e-7 up to 7 and 2e-6 up to 14, where Q leaves the range of f32.
TRD_INLINE trd_vec trd_gelu(trd_vec x)
{
    trd_vec a = trd_at_most(trd_abs(x), trd_splat(14));
    trd_vec above = TRD_POLYNOMIAL(a, 0.5F, 0.35684523F, 0.116555221F, 0.0163297486F);
    trd_vec below = TRD_POLYNOMIAL(a, 1, 1.51156473F, 0.93926543F, 0.291915894F, 0.0409390554F);
    trd_vec bell = trd_exp2(a * a * (-TRD_LOG2_E / 2));
    return trd_fma(-(a * above / below), bell, trd_relu(x));
}

TRD_INLINE trd_vec trd_activate(trd_vec x, trd_activation activation)
{
    switch (activation) {
    case TRD_ACTIVATION_SILU: return trd_silu(x);
    case TRD_ACTIVATION_GELU: return trd_gelu(x);
    case TRD_ACTIVATION_GELU_TANH: return trd_gelu_tanh(x);
    case TRD_ACTIVATION_RELU: return trd_relu(x);
    default: return x;
    }
}

#endif
