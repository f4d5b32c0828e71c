// Attention for many rows on the CPU, with the softmax taken a block of keys at a time.
//
// Everything is held transposed, in panels with a column for each row:
//
//     scores [keys][rows]        = K [keys][width]         * queries [width][rows]
//     sums [value width][rows]  += V' [value width][keys]  * weights [keys][rows]
//
// So keys and values are read head by head, as they lie, and a row's softmax stays in its own lane.
#include "kernels/attention/cpu.h"
#include "kernels/simd/panel.h"

enum { PANEL = TRD_CPU_PANEL, KEYS = TRD_TILED_KEYS };

// The running state of a panel of rows.
typedef struct row_panel {
    trd_span rows;
    float top[PANEL];   // the largest score so far
    float total[PANEL]; // of the weights, which are exp(score - top)
    float *queries;     // scaled
    float *sums;        // of the values by their weights
} row_panel;

// Keys and values are copied here. In place, their strides would crowd them into few cache sets.
typedef struct workspace {
    float scores[KEYS * PANEL], bias[KEYS * PANEL];
    float keys[KEYS * TRD_MAX_HEAD_WIDTH], values[KEYS * TRD_MAX_HEAD_WIDTH];
    float panels[2 * TRD_TILED_ROWS * TRD_MAX_HEAD_WIDTH];
} workspace;
TRD_FITS_SHARED(workspace);

typedef trd_line line_finder(const trd_task *t, uint32_t row);

static trd_columns columns_of(const trd_task *t, trd_span rows, line_finder *line_of,
                              uint64_t *addresses)
{
    for (uint32_t i = 0; i < rows.count; i++)
        addresses[i] = line_of(t, rows.first + i).address;
    return (trd_columns){line_of(t, rows.first), .count = rows.count, .addresses = addresses};
}

TRD_INLINE void scale_columns(float *panel, int64_t rows, int column, trd_vec factors)
{
    for (int64_t i = 0; i < rows; i++) {
        float *at = panel + i * PANEL + column;
        trd_store(at, trd_load(at) * factors);
    }
}

// Turns scores into weights, and brings what came before to the new top.
static void weigh_scores(row_panel *panel, float *scores, int64_t keys, int64_t value_width)
{
    trd_vec tops[TRD_PANEL_VECTORS];
    memcpy(tops, panel->top, sizeof tops);
    for (int64_t key = 0; key < keys; key++) {
        TRD_UNROLL
        for (int v = 0; v < TRD_PANEL_VECTORS; v++)
            tops[v] = trd_at_least(tops[v], trd_load(scores + key * PANEL + v * TRD_LANES));
    }
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        trd_vec top = tops[column / TRD_LANES], total = {0};
        for (int64_t key = 0; key < keys; key++) {
            float *at = scores + key * PANEL + column;
            trd_vec weight = trd_exp2((trd_load(at) - top) * TRD_LOG2_E);
            trd_store(at, weight);
            total += weight;
        }
        trd_vec fade = trd_exp2((trd_load(panel->top + column) - top) * TRD_LOG2_E);
        trd_store(panel->top + column, top);
        trd_store(panel->total + column, trd_fma(trd_load(panel->total + column), fade, total));
        scale_columns(panel->sums, value_width, column, fade);
    }
}

// Adds the first `keys` keys of the workspace to a panel.
static void attend(const trd_task *t, row_panel *panel, workspace *w, int64_t keys, bool plain)
{
    const trd_attention_constants *c = t->c;
    trd_panel_product scores = {
        .a = w->keys,
        .a_stride = trd_padded(c->width),
        .a_step = 1,
        .panel = (const char *)panel->queries,
        .panel_step = PANEL,
        .rows = keys,
        .depth = c->width,
        .sums = w->scores,
        .sums_stride = PANEL,
    };
    trd_panel_multiply(scores, TRD_F32, false);
    for (int64_t i = 0; c->capped && i < keys * PANEL; i += TRD_LANES)
        trd_store(w->scores + i, trd_capped(trd_load(w->scores + i), t->p->softcap));
    for (int64_t i = 0; !plain && i < keys * PANEL; i += TRD_LANES)
        trd_store(w->scores + i, trd_biased(trd_load(w->scores + i), trd_load(w->bias + i)));
    weigh_scores(panel, w->scores, keys, c->value_width);
    trd_panel_product sums = {
        .a = w->values,
        .a_stride = 1,
        .a_step = trd_padded(c->value_width),
        .panel = (const char *)w->scores,
        .panel_step = PANEL,
        .rows = c->value_width,
        .depth = keys,
        .sums = panel->sums,
        .sums_stride = PANEL,
        .add = true,
    };
    trd_panel_multiply(sums, TRD_F32, false);
}

static bool find_biases(const trd_task *t, trd_span rows, trd_span keys, float *bias)
{
    bool any = false;
    if (rows.count < PANEL)
        memset(bias, 0, (size_t)keys.count * PANEL * sizeof *bias);
    for (uint32_t i = 0; i < rows.count; i++)
        any = trd_find_bias(t, rows.first + i, keys, bias + i, PANEL) || any;
    return any;
}

// The block is read only if some row sees one of its keys.
static void attend_block(const trd_task *t, row_panel *panels, workspace *w, trd_span block)
{
    bool read = false;
    for (row_panel *panel = panels; panel < panels + trd_pieces(t->work.rows, PANEL); panel++) {
        trd_span rows = panel->rows;
        int32_t last = trd_position_of(t->p->batch, t->work, rows.first + rows.count - 1);
        uint32_t end = trd_end_seen(t->p->batch, last, block.first + block.count);
        if (end <= block.first)
            continue;
        trd_span keys = {block.first, end - block.first};
        bool plain = trd_is_plain(t, rows, keys);
        if (!plain && !find_biases(t, rows, keys, w->bias))
            continue;
        if (!read)
            trd_read_heads(t, block, w->keys, w->values);
        read = true;
        attend(t, panel, w, keys.count, plain);
    }
}

static void begin_panel(const trd_task *t, row_panel *panel, workspace *w, uint32_t first)
{
    int64_t width = trd_padded(t->c->width), value_width = trd_padded(t->c->value_width);
    panel->rows = (trd_span){first, trd_least(PANEL, t->work.rows - first)};
    panel->queries = w->panels + first * (width + value_width);
    panel->sums = panel->queries + PANEL * width;
    uint64_t addresses[PANEL];
    trd_columns queries = columns_of(t, panel->rows, trd_query_line, addresses);
    for (int64_t i = 0; i < queries.count; i++)
        for (int64_t byte = 0; byte < t->c->width * queries.first.step; byte += TRD_CACHE_LINE)
            trd_fetch(addresses[i] + byte);
    trd_panel_read(panel->queries, &queries);
    memset(panel->sums, 0, PANEL * value_width * sizeof(float));
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        scale_columns(panel->queries, t->c->width, column, trd_splat(t->p->scale));
        trd_store(panel->top + column, trd_splat(-FLT_MAX)); // finite, so hidden keys weigh 0
        trd_store(panel->total + column, trd_splat(0));
    }
}

static void end_panel(const trd_task *t, row_panel *panel)
{
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        trd_vec total = trd_load(panel->total + column);
        scale_columns(panel->sums, t->c->value_width, column,
                      trd_zero_unless(total != 0, t->p->v_scale / total));
    }
    uint64_t addresses[PANEL];
    trd_columns results = columns_of(t, panel->rows, trd_result_line, addresses);
    trd_panel_write(&results, panel->sums);
    for (uint32_t i = 0; i < panel->rows.count; i++)
        trd_store_totals(t, panel->rows.first + i, panel->top[i], panel->total[i]);
}

void trd_attend_tiled(const trd_group *group)
{
    trd_task t = trd_task_of(group);
    uint32_t begin = t.work.begin, end = t.work.end;
    row_panel panels[TRD_TILED_ROWS / PANEL];
    trd_fetch_heads(&t, (trd_span){begin, trd_least(KEYS, end - begin)});
    for (uint32_t row = 0; row < t.work.rows; row += PANEL)
        begin_panel(&t, &panels[row / PANEL], group->shared, row);
    for (uint32_t key = begin; key < end; key += KEYS)
        attend_block(&t, panels, group->shared, (trd_span){key, trd_least(KEYS, end - key)});
    for (uint32_t row = 0; row < t.work.rows; row += PANEL)
        end_panel(&t, &panels[row / PANEL]);
}
