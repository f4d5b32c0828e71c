// Operators on whole rows: softmax, the norms, gathering and pooling.
#include <math.h>

#include "reference/reference.h"

static void softmax_row(const double *x, int64_t width, double scale, double *out)
{
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < width; i++)
        if (x[i] != -INFINITY)
            largest = fmax(largest, scale * x[i]);
    for (int64_t i = 0; i < width; i++) {
        out[i] = x[i] == -INFINITY ? 0 : exp(scale * x[i] - largest);
        sum += out[i];
    }
    for (int64_t i = 0; i < width; i++)
        out[i] = sum == 0 ? 0 : out[i] / sum;
}

void trd_reference_softmax(const trd_softmax_desc *desc, const double *x, double *out)
{
    int64_t rows = trd_reference_rows(&desc->x), width = trd_reference_width(&desc->x);
    for (int64_t row = 0; row < rows; row++)
        softmax_row(x + row * width, width, desc->scale, out + row * width);
}

void trd_reference_norm(const trd_norm_desc *desc, const double *x, const double *weight,
                        const double *bias, double *out)
{
    int64_t rows = trd_reference_rows(&desc->x), width = trd_reference_width(&desc->x);
    for (int64_t row = 0; row < rows; row++, x += width, out += width) {
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < width; i++)
            sum += x[i];
        double centre = desc->norm == TRD_NORM_LAYER ? sum / (double)width : 0;
        for (int64_t i = 0; i < width; i++)
            squares += (x[i] - centre) * (x[i] - centre);
        double spread = sqrt(squares / (double)width + desc->epsilon);
        for (int64_t i = 0; i < width; i++)
            out[i] = (x[i] - centre) / spread * (weight ? weight[i] : 1) + (bias ? bias[i] : 0);
    }
}

void trd_reference_gather(const trd_gather_desc *desc, const double *table, int64_t table_rows,
                          const double *ids, const double *residual, double *out)
{
    int64_t count = desc->out.shape[0], width = desc->out.shape[1];
    for (int64_t row = 0; row < count; row++) {
        int64_t id = (int64_t)ids[row];
        for (int64_t i = 0; i < width; i++) {
            double entry = id >= 0 && id < table_rows ? table[id * width + i] : 0;
            out[row * width + i] = residual ? entry + residual[row * width + i] : entry;
        }
    }
}

// Pools the tokens from `first` up to `end` of a sequence, whose token j is x[j * stride].
static double pool_column(trd_pooling pooling, const double *x, int64_t stride, int64_t first,
                          int64_t end)
{
    if (first >= end)
        return 0;
    double sum = 0, weighted_sum = 0, weights = 0, largest = -INFINITY;
    for (int64_t j = first; j < end; j++) {
        sum += x[j * stride];
        weighted_sum += x[j * stride] * (double)(j + 1);
        weights += (double)(j + 1);
        largest = fmax(largest, x[j * stride]);
    }
    switch (pooling) {
    case TRD_POOL_MEAN: return sum / (double)(end - first);
    case TRD_POOL_FIRST: return x[first * stride];
    case TRD_POOL_LAST: return x[(end - 1) * stride];
    case TRD_POOL_MAX: return largest;
    case TRD_POOL_MEAN_SQRT: return sum / sqrt((double)(end - first));
    case TRD_POOL_WEIGHTED_MEAN: return weighted_sum / weights;
    }
    return NAN;
}

void trd_reference_pool(const trd_pool_desc *desc, const double *x, const double *starts,
                        const double *skip, double *out)
{
    int64_t sequences = desc->out.shape[0], width = desc->out.shape[1];
    for (int64_t s = 0; s < sequences; s++) {
        int64_t start = (int64_t)starts[s], length = (int64_t)starts[s + 1] - start;
        for (int64_t i = 0; i < width; i++)
            out[s * width + i] = pool_column(desc->pooling, x + start * width + i, width,
                                             skip ? (int64_t)skip[s] : 0, length);
    }
}
