// Activation functions. Each reaches its limit, not NaN, for large arguments.

float sigmoid(float x)
{
    return 1 / (1 + exp(min(-x, 87))); // division is inexact by more than 2^126
}

float silu(float x)
{
    return x < -87 ? 0 : x * sigmoid(x);
}

// The normal distribution's tail past |x| is exp(-x^2 / 2) t P(t), with t = 1 / (1 + 0.3 |x|). P is
// a fit of the least greatest relative error on [0, 13], which is 1.2e-7.
float gelu(float x)
{
    const float P[] = {0.0361968216, -0.159386669, 0.210133098, -0.0571811972,
                       0.130423943,  0.0993447979, 0.120845913, 0.119623237};
    float size = min(abs(x), 20), t = 1 / (1 + 0.3 * size), tail = P[0];
    [[unroll]] for (int i = 1; i < P.length(); i++)
        tail = tail * t + P[i];
    tail *= t * exp(-0.5 * size * size);
    return x < -13 ? 0 : x * (x < 0 ? tail : 1 - tail);
}

// (1 + tanh u) / 2 is the sigmoid of 2u.
float gelu_tanh(float x)
{
    return x < -10 ? 0 : x * sigmoid(1.5957691216 * x * (1 + 0.044715 * x * x));
}

float activate(float x, uint activation)
{
    switch (activation) {
    case TRD_ACTIVATION_SILU: return silu(x);
    case TRD_ACTIVATION_GELU: return gelu(x);
    case TRD_ACTIVATION_GELU_TANH: return gelu_tanh(x);
    case TRD_ACTIVATION_RELU: return x < 0 ? 0 : x;
    default: return x;
    }
}

vec4 activate(vec4 x, uint activation)
{
    return vec4(activate(x.x, activation), activate(x.y, activation), activate(x.z, activation),
                activate(x.w, activation));
}
