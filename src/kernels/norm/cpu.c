// RMSNorm and LayerNorm on the CPU: one pass over a row for its moments, in double precision, and
// one to write it.
#include <math.h>

#include "kernels/norm/params.h"
#include "kernels/simd/line.h"

typedef struct moments {
    double mean, variance;
} moments;

// Sums are of distances from the first entry, so that a large mean does not swamp the variance.
TRD_INLINE moments central_moments(trd_line x)
{
    float first = trd_read(x, 0)[0];
    trd_wide_vec shift = trd_widen(trd_splat(-first)), sums = {0}, squares = {0};
    for (int64_t i = 0; i < x.count; i += TRD_LANES) {
        trd_vec value = trd_read(x, i);
        if (i + TRD_LANES > x.count)
            value = trd_select(trd_lanes_before(x.count - i), value, trd_splat(first));
        trd_wide_vec distance = trd_wide_add(trd_widen(value), shift);
        sums = trd_wide_add(sums, distance);
        squares = trd_wide_add(squares, trd_wide_mul(distance, distance));
    }
    double offset = trd_wide_total(sums) / (double)x.count;
    return (moments){first + offset, trd_wide_total(squares) / (double)x.count - offset * offset};
}

static void norm_row(const trd_norm_params *p, trd_norm_constants c, uint32_t row)
{
    trd_line x = trd_row_line(&p->x, c.x_type, &p->space, row);
    trd_line out = trd_row_line(&p->result, c.out_type, &p->space, row);
    trd_line copy = trd_row_line(&p->copy, c.copy_type, &p->space, row);
    trd_line weight = trd_dense_line(p->weight, c.weight_type, x.count);
    trd_line bias = trd_dense_line(p->bias, c.bias_type, x.count);

    trd_claim(out);
    moments m =
        c.centred ? central_moments(x) : (moments){0, trd_sum_of_squares(x) / (double)x.count};
    float mean = (float)m.mean, rest_of_mean = (float)(m.mean - mean);
    float factor = (float)(1 / sqrt(m.variance + p->epsilon));

    for (int64_t i = 0; i < x.count; i += TRD_LANES) {
        trd_vec value = (trd_read(x, i) - mean - rest_of_mean) * factor;
        if (c.weight_type != TRD_NONE)
            value *= trd_read(weight, i);
        if (c.bias_type != TRD_NONE)
            value += trd_read(bias, i);
        trd_write(out, i, value);
        if (c.copy_type != TRD_NONE)
            trd_write(copy, i, value);
    }
}

static void norm(const trd_group *group)
{
    const trd_norm_params *p = group->params;
    const trd_norm_constants *c = group->constants;
    uint32_t top = group->index * group->tile->m;
    for (uint32_t row = top; row < trd_min(top + group->tile->m, p->space.count); row++)
        norm_row(p, *c, row);
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", norm, 0, 1, .m = 16),
};

TRD_DEFINE_CPU_TABLE(trd_norm, variants);
