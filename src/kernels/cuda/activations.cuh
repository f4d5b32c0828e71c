// Activation functions. Each reaches its limit, not NaN, for large arguments.
#pragma once

#include "kernels/cuda/kernel.cuh"
#include "kernels/cuda/quad.cuh"

constexpr float LOG2_E = 1.44269504F;

// Both are one instruction, good to about 2 ULP, and flush subnormals.
INLINE float fast_exp2(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE float fast_inverse(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE float sigmoid(float x)
{
    return fast_inverse(1 + fast_exp2(-LOG2_E * x));
}

INLINE float silu(float x)
{
    return fmaxf(x, -128) * sigmoid(x); // which is 0 there
}

// The normal distribution's tail past |x| is exp(-x^2 / 2) t P(t): see glsl/activations.glsl.
INLINE float gelu(float x)
{
    const float P[] = {0.0361968216F, -0.159386669F, 0.210133098F, -0.0571811972F,
                       0.130423943F,  0.0993447979F, 0.120845913F, 0.119623237F};
    float size = fminf(fabsf(x), 20), t = fast_inverse(1 + 0.3F * size), tail = P[0];
#pragma unroll
    for (int i = 1; i < 8; i++)
        tail = tail * t + P[i];
    tail *= t * fast_exp2(-0.5F * LOG2_E * size * size);
    return x < -13 ? 0 : x * (x < 0 ? tail : 1 - tail);
}

// (1 + tanh u) / 2 is the sigmoid of 2u.
INLINE float gelu_tanh(float x)
{
    return x < -10 ? 0 : x * sigmoid(1.5957691216F * x * (1 + 0.044715F * x * x));
}

// Not a switch: nvcc can make one a jump table, which a late value does not fold.
INLINE float activate(float x, uint32_t kind)
{
    float relu = kind == TRD_ACTIVATION_RELU && x < 0 ? 0 : x;
    float smooth = kind == TRD_ACTIVATION_GELU ? gelu(x) : relu;
    smooth = kind == TRD_ACTIVATION_GELU_TANH ? gelu_tanh(x) : smooth;
    return kind == TRD_ACTIVATION_SILU ? silu(x) : smooth;
}

INLINE Quad activate(Quad x, uint32_t kind)
{
    return quad_of([&](uint32_t i) { return activate(x[i], kind); });
}
