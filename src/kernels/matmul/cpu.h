// What the CPU's three ways to multiply share: a group's task, and how its results are written.
#ifndef TRD_KERNELS_MATMUL_CPU_H
#define TRD_KERNELS_MATMUL_CPU_H

#include <math.h>

#include "kernels/matmul/params.h"
#include "kernels/simd/codes.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/line.h"

enum {
    TRD_MAX_OUTPUTS = 384, // in a tile
    TRD_DOT_ROWS = 12,     // above this many, it pays to turn the rows of W into panels
    TRD_CODE_ROWS = 2,     // and above this many, to decode quantized weights into panels
};

typedef struct trd_matmul_task {
    const trd_matmul_params *p;
    trd_matmul_constants c;
    int64_t top, rows;     // of x
    int64_t left, outputs; // rows of W, and of U
} trd_matmul_task;

TRD_INLINE trd_matmul_task trd_find_matmul_task(const trd_group *group)
{
    trd_matmul_task t = {.p = group->params, .c = *(const trd_matmul_constants *)group->constants};
    int64_t width = t.c.gated ? group->tile->n / 2 : group->tile->n;
    int64_t across = trd_ceil_div(t.p->outputs, width);
    t.top = group->index / across * group->tile->m;
    t.rows = trd_min(group->tile->m, t.p->rows - t.top);
    t.left = group->index % across * width;
    t.outputs = trd_min(width, t.p->outputs - t.left);
    return t;
}

// Part of a row of a matrix whose stride and step are in elements.
TRD_INLINE trd_line trd_strided_line(uint64_t address, trd_type type, uint64_t stride,
                                     uint64_t step, int64_t row, int64_t first, int64_t count)
{
    uint64_t size = trd_bytes_of(type);
    return trd_line_at(address + (row * stride + first * step) * size, type, step * size, count);
}

// From here on, rows count from the task's first.
TRD_INLINE trd_line trd_x_line(const trd_matmul_task *t, int64_t row, int64_t first, int64_t count)
{
    return trd_strided_line(t->p->x, t->c.x_type, t->p->x_stride, t->p->x_step, t->top + row, first,
                            count);
}

TRD_INLINE trd_line trd_residual_line(const trd_matmul_task *t, int64_t row)
{
    return trd_strided_line(t->p->residual, t->c.residual_type, t->p->residual_stride,
                            t->p->residual_step, t->top + row, t->left, t->outputs);
}

TRD_INLINE trd_line trd_result_line(const trd_matmul_task *t, int64_t row)
{
    return trd_strided_line(t->p->result, t->c.out_type, t->p->result_stride, t->p->result_step,
                            t->top + row, t->left, t->outputs);
}

// Reads part of a row of x, filled out to whole vectors. A norm's weights are applied here, and its
// factor once the sums are made.
static inline void trd_read_x(float *to, const trd_matmul_task *t, int64_t row, int64_t first,
                              int64_t count)
{
    trd_read_all(to, trd_x_line(t, row, first, count));
    trd_line weights = trd_strided_line(t->p->x_factors, TRD_F32, 0, 1, 0, first, count);
    for (int64_t i = 0; t->c.x_form == TRD_X_NORMED && i < count; i += TRD_LANES)
        trd_store(to + i, trd_load(to + i) * trd_read(weights, i));
}

static inline float trd_norm_factor(const trd_matmul_task *t, int64_t row)
{
    double squares = trd_sum_of_squares(trd_x_line(t, row, 0, t->p->inputs));
    return (float)(1 / sqrt(squares / (double)trd_max(t->p->inputs, 1) + t->p->epsilon));
}

// Finishes a row from its sums with W and with U, which must fill whole vectors.
static inline void trd_write_results(const trd_matmul_task *t, int64_t row, const float *sums,
                                     const float *up_sums)
{
    trd_matmul_constants c = t->c;
    trd_line bias = trd_strided_line(t->p->bias, c.bias_type, 0, 1, 0, t->left, t->outputs);
    trd_line residual = trd_residual_line(t, row), out = trd_result_line(t, row);
    float factor = c.x_form == TRD_X_NORMED ? trd_norm_factor(t, row) : 1;
    for (int64_t i = 0; i < out.count; i += TRD_LANES) {
        trd_vec value = trd_load(sums + i) * factor;
        if (c.bias_type != TRD_NONE)
            value += trd_read(bias, i);
        value = trd_activate(value, c.activation);
        if (c.gated)
            value *= trd_load(up_sums + i) * factor;
        if (c.residual_type != TRD_NONE)
            value += trd_read(residual, i);
        trd_write(out, i, value);
    }
}

// For up to TRD_DOT_ROWS rows of x, and a W whose rows have no gaps.
void TRD_AT_LEVEL(trd_matmul_by_dots)(const trd_matmul_task *t, void *shared);
#define trd_matmul_by_dots TRD_AT_LEVEL(trd_matmul_by_dots)

// For up to TRD_CODE_ROWS rows of x, and a W and a U that are not `ragged`.
void TRD_AT_LEVEL(trd_matmul_by_codes)(const trd_matmul_task *t, const trd_packed packed[2],
                                       void *shared);
#define trd_matmul_by_codes TRD_AT_LEVEL(trd_matmul_by_codes)

#endif
