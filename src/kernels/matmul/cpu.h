// What the CPU's ways to multiply share: a group's task, and how its results are written.
#ifndef TRD_KERNELS_MATMUL_CPU_H
#define TRD_KERNELS_MATMUL_CPU_H

#include <math.h>

#include "kernels/matmul/params.h"
#include "kernels/simd/codes.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/panel.h"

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

// Groups are dealt to the threads in turn. Counting them down the columns tends to leave each
// thread the same rows, in its own cache, from one product to the next.
TRD_INLINE trd_matmul_task trd_find_matmul_task(const trd_group *group)
{
    trd_matmul_task t = {.p = group->params, .c = *(const trd_matmul_constants *)group->constants};
    int64_t width = t.c.gated ? group->tile->n / 2 : group->tile->n;
    int64_t down = trd_ceil_div(t.p->rows, group->tile->m);
    t.top = group->index % down * group->tile->m;
    t.rows = trd_min(group->tile->m, t.p->rows - t.top);
    t.left = group->index / down * width;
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

// Finds one panel's share of the fetching of what follows a block of inputs: the `depth` inputs of
// x from `next` on or, after the last, the lines that the results will touch.
static inline void trd_plan_fetches(trd_row_walk by_row[2], const trd_matmul_task *t, int64_t panel,
                                    int64_t next, int64_t depth)
{
    const trd_matmul_params *p = t->p;
    if (next < p->inputs) {
        trd_line x = trd_x_line(t, 0, next, depth);
        uint64_t offset = 2 * panel * TRD_CACHE_LINE, stride = p->x_stride * trd_bytes_of(x.type);
        if ((int64_t)offset >= depth * x.step)
            offset = stride = 0;
        by_row[0] = (trd_row_walk){{x.address + offset, stride}, false};
        by_row[1] = (trd_row_walk){{x.address + offset + TRD_CACHE_LINE, stride}, false};
        return;
    }
    int64_t column = panel % trd_ceil_div(t->outputs, TRD_CPU_PANEL) * TRD_CPU_PANEL;
    trd_line out = trd_line_part(trd_result_line(t, 0), column, 0);
    trd_line residual = trd_line_part(trd_residual_line(t, 0), column, 0);
    by_row[0] = (trd_row_walk){{out.address, p->result_stride * trd_bytes_of(out.type)}, true};
    by_row[1] =
        residual.type == TRD_NONE || residual.address == out.address
            ? by_row[0]
            : (trd_row_walk){{residual.address, p->residual_stride * trd_bytes_of(residual.type)},
                             false};
}

// Finishes a row from its sums with W and with U, which must fill whole vectors.
void TRD_AT_LEVEL(trd_write_results)(const trd_matmul_task *t, int64_t row, const float *sums,
                                     const float *up_sums);
#define trd_write_results TRD_AT_LEVEL(trd_write_results)

// For up to TRD_DOT_ROWS rows of x, and a W whose rows have no gaps.
void TRD_AT_LEVEL(trd_matmul_by_dots)(const trd_matmul_task *t, void *shared);
#define trd_matmul_by_dots TRD_AT_LEVEL(trd_matmul_by_dots)

// For up to TRD_CODE_ROWS rows of x, and a W and a U that are not `ragged`.
void TRD_AT_LEVEL(trd_matmul_by_codes)(const trd_matmul_task *t, const trd_packed packed[2],
                                       void *shared);
#define trd_matmul_by_codes TRD_AT_LEVEL(trd_matmul_by_codes)

#endif
