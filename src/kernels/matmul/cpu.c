// Matrix products on the CPU. A group takes `tile.k` inputs at a time: it copies that block of its
// rows of x as f32, where it stays in the second-level cache, and multiplies it by one strip of W
// after another, each small enough for the first. Meanwhile the next strip is fetched. Sums collect
// in f32, and the bias, activation, gate and residual are applied as they are written.
//
// Quantized weights are decoded into such a panel. A few rows go to cpu_codes.c if W is quantized,
// and to cpu_dots.c if it is row-major.
#include "kernels/matmul/cpu.h"

enum {
    PANEL = TRD_CPU_PANEL,
    STRIP = TRD_STRIP_PANELS,
    MAX_ROWS = 192,
    MAX_COLUMNS = TRD_MAX_OUTPUTS,
    MAX_DEPTH = 384,
    // Rows are a cache line longer than they need be, so that they fall in different sets.
    X_STRIDE = MAX_DEPTH + 16,
    SUMS_STRIDE = MAX_COLUMNS + 16,
};

typedef struct workspace {
    float panels[STRIP][MAX_DEPTH * PANEL];
    float x[MAX_ROWS * X_STRIDE];
    float sums[MAX_ROWS * SUMS_STRIDE]; // those of U follow those of W in each row
} workspace;
TRD_FITS_SHARED(workspace);

// A block of inputs of one panel. A group's panels of U are numbered on from those of W.
typedef struct piece {
    int64_t panel, input, depth;
} piece;

static int64_t count_panels(const trd_matmul_task *t)
{
    return trd_ceil_div(t->outputs, PANEL);
}

static trd_columns find_piece(const trd_matmul_task *t, piece at)
{
    trd_matrix matrix = t->p->w;
    if (at.panel >= count_panels(t)) {
        matrix.address = t->p->up;
        at.panel -= count_panels(t);
    }
    int64_t output = t->left + at.panel * PANEL;
    trd_line line = trd_matrix_line(&matrix, t->c.w_type, output, t->p->inputs);
    bool in_panels = matrix.panel > 1;
    return (trd_columns){trd_line_part(line, at.input, at.depth),
                         (in_panels ? 1 : matrix.stride) * trd_bytes_of(line.type),
                         in_panels ? PANEL : trd_min(PANEL, t->p->outputs - output), NULL};
}

// Whether the columns already form a panel, of some type and with some step between its rows.
static bool is_panel(const trd_columns *columns)
{
    return columns->count == PANEL && (int64_t)columns->stride == trd_bytes_of(columns->first.type);
}

TRD_INLINE void widen_panel(float *to, trd_line first, trd_type type)
{
    for (int64_t k = 0; k < first.count; k++) {
        const char *from = trd_pointer(first.address + k * first.step);
        for (int i = 0; i < PANEL; i += TRD_LANES)
            trd_store(to + k * PANEL + i, trd_load_as(from + i * trd_bytes_of(type), type));
    }
}

static void copy_panel(float *to, const trd_columns *from)
{
    if (!is_panel(from))
        trd_panel_read(to, from);
    else if (from->first.type == TRD_F32)
        widen_panel(to, from->first, TRD_F32);
    else if (from->first.type == TRD_F16)
        widen_panel(to, from->first, TRD_F16);
    else
        widen_panel(to, from->first, TRD_BF16);
}

// The common case, compiled with constant steps.
static void multiply_f32_strip(trd_panel_product product)
{
    product.panel_step = PANEL;
    product.a_stride = X_STRIDE;
    product.a_step = 1;
    trd_panel_multiply(product, (trd_panel_form){TRD_F32, STRIP, true});
}

// The pieces that are multiplied at once, and those that will take their places.
typedef struct strip {
    piece at[STRIP], next[STRIP];
} strip;

// A strip that lacks a panel repeats its last.
static strip strip_at(piece first, int64_t panels)
{
    strip s;
    bool last = first.panel + STRIP >= panels;
    for (int i = 0; i < STRIP; i++) {
        s.at[i] = (piece){trd_min(first.panel + i, panels - 1), first.input, first.depth};
        s.next[i] = (piece){trd_min((last ? 0 : first.panel + STRIP) + i, panels - 1),
                            first.input + (last ? first.depth : 0), 0};
    }
    return s;
}

// The product of the block of x with the workspace's panels.
static trd_panel_product product_for(const trd_matmul_task *t, workspace *w, const strip *s)
{
    trd_panel_product product = {
        .a = w->x,
        .a_stride = X_STRIDE,
        .a_step = 1,
        .rows = t->rows,
        .depth = s->at->depth,
        .sums_stride = SUMS_STRIDE,
        .add = s->at->input > 0,
    };
    for (int i = 0; i < STRIP; i++) {
        product.panels[i] = (const char *)w->panels[i];
        product.sums[i] = w->sums + (s->at->panel + i) * PANEL;
        trd_plan_fetches(&product.by_row[2 * i], t, s->at[i].panel, s->at->input + s->at->depth,
                         s->at->depth);
    }
    return product;
}

static void multiply_quantized_strip(const trd_matmul_task *t, const trd_packed packed[2],
                                     workspace *w, const strip *s)
{
    int64_t panels = count_panels(t), first = t->left / PANEL;
    int64_t input_bytes = trd_codes_offset(t->c.w_coding, 1) / TRD_UNIT;
    trd_panel_product product = product_for(t, w, s);
    for (int i = 0; i < STRIP; i++) {
        piece at = s->at[i], next = s->next[i];
        trd_decode_panel(w->panels[i], &packed[at.panel / panels], first + at.panel % panels,
                         at.input, at.depth);
        product.by_step[i] = (trd_walk){trd_codes_address(&packed[next.panel / panels],
                                                          first + next.panel % panels, next.input),
                                        trd_ceil_div(input_bytes, trd_panel_passes(t->rows))};
    }
    multiply_f32_strip(product);
}

static void multiply_strip(const trd_matmul_task *t, workspace *w, const strip *s)
{
    trd_type type = t->c.w_type;
    int64_t passes = trd_panel_passes(t->rows);
    // A copy pays once it is read three times.
    bool common = type == TRD_F32 && t->p->w.step == PANEL, in_place = common || passes <= 2;
    trd_panel_product product = product_for(t, w, s);
    trd_columns columns[STRIP];
    for (int i = 0; i < STRIP; i++) {
        columns[i] = find_piece(t, s->at[i]);
        in_place = in_place && is_panel(&columns[i]);
        product.by_step[i] = (trd_walk){find_piece(t, s->next[i]).first.address,
                                        trd_ceil_div(columns[i].first.step, passes)};
    }
    for (int i = 0; i < STRIP; i++) {
        if (in_place)
            product.panels[i] = trd_pointer(columns[i].first.address);
        else
            copy_panel(w->panels[i], &columns[i]);
    }
    product.panel_step = t->p->w.step;
    product.a_stride = X_STRIDE;
    product.a_step = 1;
    if (common || !in_place)
        multiply_f32_strip(product);
    else if (type == TRD_F32)
        trd_panel_multiply(product, (trd_panel_form){TRD_F32, STRIP, true});
    else if (type == TRD_F16)
        trd_panel_multiply(product, (trd_panel_form){TRD_F16, STRIP, true});
    else
        trd_panel_multiply(product, (trd_panel_form){TRD_BF16, STRIP, true});
}

// `packed` is NULL for plain weights.
static void matmul_by_panels(const trd_matmul_task *t, const trd_packed *packed, int64_t most_depth,
                             workspace *w)
{
    int64_t panels = count_panels(t) * (t->c.gated ? 2 : 1), inputs = t->p->inputs, input = 0;
    do { // at least once, so that a sum of no terms is set to zero
        int64_t depth = trd_min(most_depth, inputs - input);
        for (int64_t row = 0; row < t->rows; row++)
            trd_read_x(w->x + row * X_STRIDE, t, row, input, depth);
        for (piece first = {0, input, depth}; first.panel < panels; first.panel += STRIP) {
            strip s = strip_at(first, panels);
            if (packed)
                multiply_quantized_strip(t, packed, w, &s);
            else
                multiply_strip(t, w, &s);
        }
        input += depth;
    } while (input < inputs);

    for (int64_t row = 0; row < t->rows; row++) {
        const float *sums = w->sums + row * SUMS_STRIDE;
        trd_write_results(t, row, sums, sums + count_panels(t) * PANEL);
    }
}

static void matmul_quantized(const trd_matmul_task *t, const trd_group *group)
{
    trd_packed w = {t->p->w, t->c.w_coding, t->p->outputs, t->p->inputs, .exact = false};
    trd_packed packed[] = {w, w}; // W and U
    packed[1].matrix.address = t->p->up;
    for (uint32_t i = 0; i <= t->c.gated; i++)
        trd_packed_open(&packed[i]);
    if (t->rows <= TRD_CODE_ROWS && !packed[0].ragged)
        trd_matmul_by_codes(t, packed, group->shared);
    else
        matmul_by_panels(t, packed, group->tile->k, group->shared);
}

static void matmul(const trd_group *group)
{
    trd_matmul_task t = trd_find_matmul_task(group);
    if (t.c.w_coding)
        matmul_quantized(&t, group);
    else if (t.rows <= TRD_DOT_ROWS && t.p->w.panel == 1 && t.p->w.step == 1)
        trd_matmul_by_dots(&t, group->shared);
    else
        matmul_by_panels(&t, NULL, group->tile->k, group->shared);
}

// Speeds are tenths of the GFLOP/s of one Zen 4 core. Smaller tiles read x and W more often, but
// share a small product out among more threads.
static const trd_variant variants[] = {
    TRD_CPU_VARIANT("-192x384", matmul, 0, 9.2F, .m = MAX_ROWS, .n = MAX_COLUMNS, .k = MAX_DEPTH),
    TRD_CPU_VARIANT("-96x384", matmul, 0, 9.1F, .m = 96, .n = 384, .k = MAX_DEPTH),
    TRD_CPU_VARIANT("-96x192", matmul, 0, 9.0F, .m = 96, .n = 192, .k = MAX_DEPTH),
    TRD_CPU_VARIANT("-48x64", matmul, 0, 7.6F, .m = 48, .n = 64, .k = MAX_DEPTH),
};

TRD_DEFINE_CPU_TABLE(trd_matmul, variants);
