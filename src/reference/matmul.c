// Matrix products, plain and gated.
#include "reference/reference.h"

static double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void trd_reference_matmul(const trd_matmul_desc *desc, const double *x, const double *w,
                          const double *up, const double *bias, const double *residual, double *out)
{
    int64_t rows = trd_reference_rows(&desc->x);
    int64_t inputs = trd_reference_width(&desc->x), outputs = trd_reference_width(&desc->out);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t o = 0; o < outputs; o++) {
            double y = dot(x + row * inputs, w + o * inputs, inputs);
            if (bias)
                y += bias[o];
            y = trd_reference_activation(desc->activation, y);
            if (up)
                y *= dot(x + row * inputs, up + o * inputs, inputs);
            if (residual)
                y += residual[row * outputs + o];
            out[row * outputs + o] = y;
        }
    }
}
