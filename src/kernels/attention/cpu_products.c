// The two products of cpu_tiled.c, in f32.
#include "kernels/attention/cpu_tiled.h"

enum { PANEL = TRD_CPU_PANEL, STRIP = TRD_STRIP_PANELS };
TRD_FITS_SHARED(trd_tiled_space);

static void prepare_queries(const trd_task *t, float *panel)
{
    for (int column = 0; column < PANEL; column += TRD_LANES)
        trd_scale_columns(panel, t->c->width, column, trd_splat(t->p->scale));
}

static void read_heads(const trd_task *t, trd_span block, trd_tiled_space *w)
{
    trd_read_heads(t, block, w->keys, w->values);
}

TRD_INLINE void multiply(trd_panel_product product, int panels)
{
    product.panel_step = product.sums_stride = PANEL;
    if (STRIP > 1 && panels == 1)
        trd_panel_multiply(product, (trd_panel_form){TRD_F32, 1, false});
    else
        trd_panel_multiply(product, (trd_panel_form){TRD_F32, STRIP, false});
}

static void find_scores(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w)
{
    trd_panel_product product = {.a = w->keys,
                                 .a_stride = TRD_HEAD_STRIDE,
                                 .a_step = 1,
                                 .rows = s->keys.count,
                                 .depth = t->c->width};
    TRD_UNROLL
    for (int p = 0; p < STRIP; p++) {
        product.panels[p] = (const char *)s->panels[trd_min(p, s->count - 1)].queries;
        product.sums[p] = w->scores[p];
    }
    multiply(product, s->count);
}

static void add_values(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w)
{
    trd_panel_product product = {.a = w->values,
                                 .a_stride = 1,
                                 .a_step = TRD_HEAD_STRIDE,
                                 .rows = t->c->value_width,
                                 .depth = s->keys.count,
                                 .add = true};
    TRD_UNROLL
    for (int p = 0; p < STRIP; p++) {
        product.panels[p] = (const char *)w->scores[p];
        product.sums[p] = s->panels[trd_min(p, s->count - 1)].sums;
    }
    multiply(product, s->count);
}

void trd_attend_tiled(const trd_group *group)
{
    trd_attend_panels(group,
                      &(trd_tiled_products){prepare_queries, read_heads, find_scores, add_values});
}
