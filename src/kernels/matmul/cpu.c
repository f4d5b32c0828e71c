// Matrix products on the CPU. A group takes `tile.k` inputs at a time: it copies that block of its
// rows of x as f32, where it stays in the second-level cache, and multiplies it by one panel of W
// after another, each small enough for the first. Meanwhile the next panel is fetched. Sums collect
// in f32, and the bias, activation, gate and residual are applied as they are written.
#include "kernels/matmul/params.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/panel.h"

enum {
    PANEL = TRD_CPU_PANEL,
    MAX_ROWS = 192,
    MAX_COLUMNS = 384,
    MAX_DEPTH = 256,
    // Rows are a cache line longer than they need be, so that they fall in different sets.
    X_STRIDE = MAX_DEPTH + 16,
    SUMS_STRIDE = MAX_COLUMNS + 16,
};

typedef struct workspace {
    float panel[MAX_DEPTH * PANEL];
    float x[MAX_ROWS * X_STRIDE];
    float sums[MAX_ROWS * SUMS_STRIDE]; // those of U follow those of W in each row
} workspace;
TRD_FITS_SHARED(workspace);

// What one group does.
typedef struct task {
    const trd_matmul_params *p;
    trd_matmul_constants c;
    workspace *w;
    int64_t top, rows;     // of x
    int64_t left, outputs; // rows of W
    int64_t panels;        // that cover them
} task;

// A block of inputs of one panel. A group's panels of U are numbered on from those of W.
typedef struct piece {
    int64_t panel, input, depth;
} piece;

static task find_task(const trd_group *group)
{
    task t = {group->params, *(const trd_matmul_constants *)group->constants, .w = group->shared};
    int64_t width = t.c.gated ? group->tile->n / 2 : group->tile->n;
    int64_t across = trd_ceil_div(t.p->outputs, width);
    t.top = group->index / across * group->tile->m;
    t.rows = trd_min(group->tile->m, t.p->rows - t.top);
    t.left = group->index % across * width;
    t.outputs = trd_min(width, t.p->outputs - t.left);
    t.panels = trd_ceil_div(t.outputs, PANEL);
    return t;
}

// Entries from `column` on of one row of a matrix whose stride and step are in elements.
TRD_INLINE trd_line row_line(uint64_t address, trd_type type, uint64_t stride, uint64_t step,
                             int64_t row, int64_t column, int64_t count)
{
    uint64_t size = trd_bytes_of(type);
    return trd_line_at(address + (row * stride + column * step) * size, type, step * size, count);
}

static trd_columns find_piece(const task *t, piece at)
{
    trd_matrix matrix = t->p->w;
    if (at.panel >= t->panels) {
        matrix.address = t->p->up;
        at.panel -= t->panels;
    }
    int64_t output = t->left + at.panel * PANEL;
    trd_line line = trd_matrix_line(&matrix, t->c.w_type, output, t->p->inputs);
    bool packed = matrix.panel > 1;
    return (trd_columns){trd_line_part(line, at.input, at.depth),
                         (packed ? 1 : matrix.stride) * trd_bytes_of(line.type),
                         packed ? PANEL : trd_min(PANEL, t->p->outputs - output)};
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

static void multiply_piece(const task *t, piece at, const trd_columns *columns, uint64_t next)
{
    trd_type type = t->c.w_type;
    int64_t passes = trd_panel_passes(t->rows);
    trd_panel_product product = {
        .a = t->w->x,
        .a_stride = X_STRIDE,
        .a_step = 1,
        .panel = trd_pointer(columns->first.address),
        .panel_step = t->p->w.step,
        .rows = t->rows,
        .depth = at.depth,
        .sums = t->w->sums + at.panel * PANEL,
        .sums_stride = SUMS_STRIDE,
        .add = at.input > 0,
        .ahead = next,
        .ahead_step = trd_ceil_div(columns->first.step, passes),
    };
    // A panel that is read only once or twice is not worth converting first.
    bool in_place =
        is_panel(columns) && (passes <= 2 || (type == TRD_F32 && t->p->w.step == PANEL));
    if (!in_place) {
        copy_panel(t->w->panel, columns);
        product.panel = (const char *)t->w->panel;
        product.panel_step = PANEL;
        type = TRD_F32;
    }
    if (type == TRD_F32 && product.panel_step == PANEL) {
        product.panel_step = PANEL;
        trd_panel_multiply(product, TRD_F32, true);
    } else if (type == TRD_F32)
        trd_panel_multiply(product, TRD_F32, true);
    else if (type == TRD_F16)
        trd_panel_multiply(product, TRD_F16, true);
    else
        trd_panel_multiply(product, TRD_BF16, true);
}

static void write_row(const task *t, int64_t row)
{
    const trd_matmul_params *p = t->p;
    trd_matmul_constants c = t->c;
    trd_line bias = row_line(p->bias, c.bias_type, 0, 1, 0, t->left, t->outputs);
    trd_line residual = row_line(p->residual, c.residual_type, p->residual_stride, p->residual_step,
                                 t->top + row, t->left, t->outputs);
    trd_line out = row_line(p->result, c.out_type, p->result_stride, p->result_step, t->top + row,
                            t->left, t->outputs);
    const float *sums = t->w->sums + row * SUMS_STRIDE, *up = sums + t->panels * PANEL;
    for (int64_t i = 0; i < out.count; i += TRD_LANES) {
        trd_vec value = trd_load(sums + i);
        if (c.bias_type != TRD_NONE)
            value += trd_read(bias, i);
        value = trd_activate(value, c.activation);
        if (c.gated)
            value *= trd_load(up + i);
        if (c.residual_type != TRD_NONE)
            value += trd_read(residual, i);
        trd_write(out, i, value);
    }
}

static void matmul(const trd_group *group)
{
    task t = find_task(group);
    const trd_matmul_params *p = t.p;
    int64_t panels = t.c.gated ? 2 * t.panels : t.panels;
    int64_t input = 0;
    do { // at least once, so that a sum of no terms is set to zero
        int64_t depth = trd_min(group->tile->k, p->inputs - input);
        for (int64_t row = 0; row < t.rows; row++)
            trd_read_all(t.w->x + row * X_STRIDE, row_line(p->x, t.c.x_type, p->x_stride, p->x_step,
                                                           t.top + row, input, depth));
        for (piece at = {0, input, depth}; at.panel < panels; at.panel++) {
            piece next = at.panel + 1 < panels ? (piece){at.panel + 1, input, depth}
                                               : (piece){0, input + depth, depth};
            trd_columns columns = find_piece(&t, at);
            multiply_piece(&t, at, &columns, find_piece(&t, next).first.address);
        }
        input += depth;
    } while (input < p->inputs);
    for (int64_t row = 0; row < t.rows; row++)
        write_row(&t, row);
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("-192x384", matmul, 0, 5.0F, .m = MAX_ROWS, .n = MAX_COLUMNS, .k = MAX_DEPTH),
    TRD_CPU_VARIANT("-96x192", matmul, 0, 4.8F, .m = 96, .n = 192, .k = MAX_DEPTH),
    TRD_CPU_VARIANT("-48x64", matmul, 0, 4.2F, .m = 48, .n = 64, .k = MAX_DEPTH),
};

TRD_DEFINE_CPU_TABLE(trd_matmul, variants);
