// What follows the sums of a product: the norm's factor, bias, activation, gate and residual.
#include "kernels/matmul/cpu.h"

typedef struct results {
    const float *sums, *up_sums; // the second is NULL without a gate
    trd_line bias, residual, out;
    float factor;
} results;

// With `whole`, the lines are whole vectors with no gaps, and only `out` may be other than f32.
TRD_INLINE void finish(results r, trd_activation activation, bool whole)
{
    for (int64_t i = 0; i < r.out.count; i += TRD_LANES) {
        trd_vec value = trd_load(r.sums + i) * r.factor;
        if (r.bias.type != TRD_NONE)
            value += whole ? trd_load(trd_pointer(r.bias.address + 4 * i)) : trd_read(r.bias, i);
        value = trd_activate(value, activation);
        if (r.up_sums)
            value *= trd_load(r.up_sums + i) * r.factor;
        if (r.residual.type != TRD_NONE)
            value +=
                whole ? trd_load(trd_pointer(r.residual.address + 4 * i)) : trd_read(r.residual, i);
        if (whole)
            trd_store_as(trd_pointer(r.out.address + i * r.out.step), r.out.type, value);
        else
            trd_write(r.out, i, value);
    }
}

static bool is_f32_or_none(trd_line line)
{
    return line.type == TRD_NONE || (line.type == TRD_F32 && line.step == sizeof(float));
}

static float norm_factor(const trd_matmul_task *t, int64_t row)
{
    double squares = trd_sum_of_squares(trd_x_line(t, row, 0, t->p->inputs));
    return (float)(1 / sqrt(squares / (double)trd_max(t->p->inputs, 1) + t->p->epsilon));
}

void trd_write_results(const trd_matmul_task *t, int64_t row, const float *sums,
                       const float *up_sums)
{
    results r = {
        .sums = sums,
        .up_sums = t->c.gated ? up_sums : NULL,
        .bias = trd_strided_line(t->p->bias, t->c.bias_type, 0, 1, 0, t->left, t->outputs),
        .residual = trd_residual_line(t, row),
        .out = trd_result_line(t, row),
        .factor = t->c.x_form == TRD_X_NORMED ? norm_factor(t, row) : 1,
    };
    // A loop that calls nothing and has one activation keeps its constants in registers.
    bool whole = t->outputs % TRD_LANES == 0 && r.out.direct > 0 && is_f32_or_none(r.bias) &&
                 is_f32_or_none(r.residual);
    if (whole && t->c.activation == TRD_ACTIVATION_NONE)
        finish(r, TRD_ACTIVATION_NONE, true);
    else if (whole && t->c.activation == TRD_ACTIVATION_SILU)
        finish(r, TRD_ACTIVATION_SILU, true);
    else if (whole && t->c.activation == TRD_ACTIVATION_GELU)
        finish(r, TRD_ACTIVATION_GELU, true);
    else
        finish(r, t->c.activation, false);
}
