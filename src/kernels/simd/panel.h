// Products with a panel, the inner loop of both matrix products and attention. A panel is a matrix
// of TRD_CPU_PANEL columns, and the product of a few rows of A with it stays in registers:
//
//     sums[r][c] = sum over k of A[r][k] * panel[k][c]
//
// Each step loads a row of the panel, and multiplies it by one broadcast entry of each row of A.
#ifndef TRD_KERNELS_SIMD_PANEL_H
#define TRD_KERNELS_SIMD_PANEL_H

#include "kernels/simd/line.h"

enum {
    TRD_PANEL_VECTORS = TRD_CPU_PANEL / TRD_LANES,
    // Sums take up to three quarters of the registers.
    TRD_PANEL_ROWS = TRD_LANES == 16 ? 6 : TRD_REGISTERS * 3 / 4 / TRD_PANEL_VECTORS,
};

// Addresses that will soon be needed, `step` bytes apart. They are never read, so need not exist.
typedef struct trd_walk {
    uint64_t address, step;
} trd_walk;

TRD_INLINE void trd_fetch_next(trd_walk *walk)
{
    trd_fetch(walk->address);
    walk->address += walk->step;
}

// Strides and steps are in elements.
typedef struct trd_panel_product {
    const float *a;
    int64_t a_stride, a_step;
    const char *panel;
    int64_t panel_step;
    int64_t rows, depth;
    float *sums;
    int64_t sums_stride;
    bool add; // to what `sums` holds, in one step: short runs of terms keep a long sum accurate
    // Cache lines to fetch meanwhile: one for each step of each pass over the panel, and two for
    // each row.
    trd_walk by_step, by_row[2];
} trd_panel_product;

TRD_INLINE int64_t trd_panel_passes(int64_t rows)
{
    return trd_ceil_div(rows, TRD_PANEL_ROWS);
}

// Takes the first `rows` rows off the product.
TRD_INLINE void trd_panel_pass(trd_panel_product *p, int rows, trd_type type, bool fetch)
{
    trd_vec sums[TRD_PANEL_ROWS][TRD_PANEL_VECTORS] = {0};
    int64_t size = trd_bytes_of(type);
    for (int r = 0; fetch && r < rows; r++) {
        trd_fetch_next(&p->by_row[0]);
        trd_fetch_next(&p->by_row[1]);
    }
    TRD_UNROLL_HOT
    for (int64_t k = 0; k < p->depth; k++) {
        trd_vec b[TRD_PANEL_VECTORS];
        TRD_UNROLL
        for (int v = 0; v < TRD_PANEL_VECTORS; v++)
            b[v] = trd_load_as(p->panel + (k * p->panel_step + v * TRD_LANES) * size, type);
        if (fetch)
            trd_fetch_next(&p->by_step);
        TRD_UNROLL
        for (int r = 0; r < rows; r++) {
            trd_vec a = trd_splat(p->a[r * p->a_stride + k * p->a_step]);
            TRD_UNROLL
            for (int v = 0; v < TRD_PANEL_VECTORS; v++)
                sums[r][v] = trd_fma(a, b[v], sums[r][v]);
        }
    }
    TRD_UNROLL
    for (int r = 0; r < rows; r++) {
        TRD_UNROLL
        for (int v = 0; v < TRD_PANEL_VECTORS; v++) {
            float *to = p->sums + r * p->sums_stride + v * TRD_LANES;
            trd_store(to, p->add ? trd_load(to) + sums[r][v] : sums[r][v]);
        }
    }
    p->rows -= rows;
    if (p->rows > 0) {
        p->a += rows * p->a_stride;
        p->sums += rows * p->sums_stride;
    }
}

// `type` is the panel's; it and `fetch` should be constants.
TRD_INLINE void trd_panel_multiply(trd_panel_product p, trd_type type, bool fetch)
{
    _Static_assert(TRD_PANEL_ROWS == 3 || TRD_PANEL_ROWS == 6, "a size of pass is missing");
    while (p.rows > 0) {
        // The last two passes share their rows evenly: too few sums leave the multipliers waiting.
        int64_t rows = p.rows <= TRD_PANEL_ROWS      ? p.rows
                       : p.rows < 2 * TRD_PANEL_ROWS ? (p.rows + 1) / 2
                                                     : TRD_PANEL_ROWS;
        if (rows == TRD_PANEL_ROWS)
            trd_panel_pass(&p, TRD_PANEL_ROWS, type, fetch);
        else if (rows == 1)
            trd_panel_pass(&p, 1, type, fetch);
        else if (rows == 2 || TRD_PANEL_ROWS == 3)
            trd_panel_pass(&p, 2, type, fetch);
        else if (rows == 3)
            trd_panel_pass(&p, 3, type, fetch);
        else if (rows == 4)
            trd_panel_pass(&p, 4, type, fetch);
        else
            trd_panel_pass(&p, 5, type, fetch);
    }
}

// A panel's columns as `count` lines, `stride` bytes apart; there are at most TRD_CPU_PANEL.
typedef struct trd_columns {
    trd_line first;
    uint64_t stride;
    int64_t count;
    const uint64_t *addresses; // optional: where each lies, in place of a stride
} trd_columns;

// Fills an f32 panel, with zeros for the columns that are missing. Here and below, the panel must
// have room for a multiple of TRD_LANES rows.
void TRD_AT_LEVEL(trd_panel_read)(float *panel, const trd_columns *from);
#define trd_panel_read TRD_AT_LEVEL(trd_panel_read)

void TRD_AT_LEVEL(trd_panel_write)(const trd_columns *to, const float *panel);
#define trd_panel_write TRD_AT_LEVEL(trd_panel_write)

#endif
