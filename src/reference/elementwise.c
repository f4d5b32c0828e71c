// Activations, and functions applied element by element.
#include <math.h>

#include "reference/reference.h"

double trd_reference_activation(trd_activation activation, double a)
{
    switch (activation) {
    case TRD_ACTIVATION_NONE: return a;
    case TRD_ACTIVATION_SILU: return a / (1 + exp(-a));
    case TRD_ACTIVATION_GELU: return a * (1 + erf(a / sqrt(2))) / 2;
    case TRD_ACTIVATION_GELU_TANH:
        return a * (1 + tanh(sqrt(2 / M_PI) * (a + 0.044715 * a * a * a))) / 2;
    case TRD_ACTIVATION_RELU: return a > 0 ? a : 0;
    }
    return NAN;
}

static double apply(const trd_elementwise_desc *desc, double a, double b)
{
    switch (desc->function) {
    case TRD_FUNCTION_COPY: return a;
    case TRD_FUNCTION_ADD: return a + b;
    case TRD_FUNCTION_MUL: return a * b;
    case TRD_FUNCTION_SCALE: return a * desc->scale;
    case TRD_FUNCTION_UNSCALE: return a / desc->scale;
    case TRD_FUNCTION_SILU: return trd_reference_activation(TRD_ACTIVATION_SILU, a);
    case TRD_FUNCTION_GELU: return trd_reference_activation(TRD_ACTIVATION_GELU, a);
    case TRD_FUNCTION_GELU_TANH: return trd_reference_activation(TRD_ACTIVATION_GELU_TANH, a);
    case TRD_FUNCTION_SILU_MUL: return trd_reference_activation(TRD_ACTIVATION_SILU, a) * b;
    }
    return NAN;
}

// The element of `input` that element `index` of `out` reads. Axes pair up from the last, and one
// that the input lacks or that has one entry repeats.
static int64_t broadcast(const trd_tensor *input, const trd_tensor *out, int64_t index)
{
    int64_t result = 0, stride = 1;
    for (int back = 1; back <= input->rank; back++) {
        int64_t entries = input->shape[input->rank - back];
        int64_t out_entries = out->shape[out->rank - back];
        if (entries > 1)
            result += index % out_entries * stride;
        index /= out_entries;
        stride *= entries;
    }
    return result;
}

void trd_reference_elementwise(const trd_elementwise_desc *desc, const double *a, const double *b,
                               double *out)
{
    int64_t count = trd_reference_rows(&desc->out) * trd_reference_width(&desc->out);
    for (int64_t i = 0; i < count; i++)
        out[i] = apply(desc, a[broadcast(&desc->a, &desc->out, i)],
                       b ? b[broadcast(&desc->b, &desc->out, i)] : 0);
}
