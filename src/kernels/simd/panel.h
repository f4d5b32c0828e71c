// Products with a panel, the inner loop of both matrix products and attention. A panel is a matrix
// of TRD_CPU_PANEL columns, and the product of a few rows of A with it stays in registers:
//
//     sums[r][c] = sum over k of A[r][k] * panel[k][c]
//
// Each step loads a row of the panel, and multiplies it by one broadcast entry of each row of A.
// Where that row is a single vector, two panels are taken at once, as a strip, so that a broadcast
// serves two multiplications.
#ifndef TRD_KERNELS_SIMD_PANEL_H
#define TRD_KERNELS_SIMD_PANEL_H

#include "kernels/simd/line.h"

enum {
    TRD_PANEL_VECTORS = TRD_CPU_PANEL / TRD_LANES,
    TRD_STRIP_PANELS = TRD_PANEL_VECTORS == 1 ? 2 : 1,
    TRD_STRIP_VECTORS = TRD_STRIP_PANELS * TRD_PANEL_VECTORS,
    // Sums take three quarters of the registers.
    TRD_PANEL_ROWS = TRD_REGISTERS * 3 / 4 / TRD_STRIP_VECTORS,
};

// A step of a strip is long enough as it is.
#if TRD_LANES == 16
#define TRD_UNROLL_PANEL
#else
#define TRD_UNROLL_PANEL TRD_UNROLL_HOT
#endif

// Addresses that will soon be needed, `step` bytes apart. They are never read, so need not exist.
typedef struct trd_walk {
    uint64_t address, step;
} trd_walk;

TRD_INLINE void trd_fetch_next(trd_walk *walk)
{
    trd_fetch(walk->address);
    walk->address += walk->step;
}

// The same, for lines that may be about to be written.
typedef struct trd_row_walk {
    trd_walk walk;
    bool to_write;
} trd_row_walk;

TRD_INLINE void trd_fetch_next_row(trd_row_walk *rows)
{
    if (rows->to_write)
        trd_fetch_to_write(rows->walk.address);
    else
        trd_fetch(rows->walk.address);
    rows->walk.address += rows->walk.step;
}

// Strides and steps are in elements.
typedef struct trd_panel_product {
    const float *a;
    int64_t a_stride, a_step;
    const char *panels[TRD_STRIP_PANELS];
    int64_t panel_step;
    int64_t rows, depth;
    float *sums[TRD_STRIP_PANELS];
    int64_t sums_stride;
    bool add; // to what `sums` hold, in one step: short runs of terms keep a long sum accurate
    // Cache lines to fetch meanwhile, for each panel: one for each step of each pass over it, and
    // two for each row.
    trd_walk by_step[TRD_STRIP_PANELS];
    trd_row_walk by_row[2 * TRD_STRIP_PANELS];
} trd_panel_product;

// What a product is compiled for. These should be constants.
typedef struct trd_panel_form {
    trd_type type; // of the panels
    int panels;
    bool fetch;
} trd_panel_form;

TRD_INLINE int64_t trd_panel_passes(int64_t rows)
{
    return trd_ceil_div(rows, TRD_PANEL_ROWS);
}

// Takes the first `rows` rows off the product.
TRD_INLINE void trd_panel_pass(trd_panel_product *p, int rows, trd_panel_form form)
{
    trd_vec sums[TRD_PANEL_ROWS][TRD_STRIP_VECTORS] = {0};
    int vectors = form.panels * TRD_PANEL_VECTORS;
    for (int r = 0; form.fetch && r < rows; r++) {
        TRD_UNROLL
        for (int i = 0; i < 2 * form.panels; i++)
            trd_fetch_next_row(&p->by_row[i]);
    }
    TRD_UNROLL_PANEL
    for (int64_t k = 0; k < p->depth; k++) {
        trd_vec b[TRD_STRIP_VECTORS];
        TRD_UNROLL
        for (int v = 0; v < vectors; v++) {
            int64_t entry = k * p->panel_step + v % TRD_PANEL_VECTORS * TRD_LANES;
            b[v] = trd_load_as(p->panels[v / TRD_PANEL_VECTORS] + entry * trd_bytes_of(form.type),
                               form.type);
        }
        TRD_UNROLL
        for (int i = 0; i < form.fetch * form.panels; i++)
            trd_fetch_next(&p->by_step[i]);
        TRD_UNROLL
        for (int r = 0; r < rows; r++) {
            trd_vec a = trd_splat(p->a[r * p->a_stride + k * p->a_step]);
            TRD_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[r][v] = trd_fma(a, b[v], sums[r][v]);
        }
    }
    TRD_UNROLL
    for (int r = 0; r < rows; r++) {
        TRD_UNROLL
        for (int v = 0; v < vectors; v++) {
            float *to = p->sums[v / TRD_PANEL_VECTORS] + r * p->sums_stride +
                        v % TRD_PANEL_VECTORS * TRD_LANES;
            trd_store(to, p->add ? trd_load(to) + sums[r][v] : sums[r][v]);
        }
    }
    p->rows -= rows;
    if (p->rows > 0) {
        p->a += rows * p->a_stride;
        for (int i = 0; i < form.panels; i++)
            p->sums[i] += rows * p->sums_stride;
    }
}

TRD_INLINE void trd_panel_multiply(trd_panel_product p, trd_panel_form form)
{
    enum { MOST = TRD_PANEL_ROWS, MANY = MOST * 2 / 3, SOME = MOST / 3 };
    while (p.rows > 0) {
        // Too few sums leave the multipliers waiting, so the last two passes share their rows.
        if (p.rows >= MOST && p.rows != 2 * MANY)
            trd_panel_pass(&p, MOST, form);
        else if (p.rows >= MANY)
            trd_panel_pass(&p, MANY, form);
        else if (SOME > 3 && p.rows >= SOME)
            trd_panel_pass(&p, SOME, form);
        else if (MANY > 3 && p.rows == 3)
            trd_panel_pass(&p, 3, form);
        else if (MANY > 2 && p.rows == 2)
            trd_panel_pass(&p, 2, form);
        else
            trd_panel_pass(&p, 1, form);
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
