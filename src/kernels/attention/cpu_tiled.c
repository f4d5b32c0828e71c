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

enum { PANEL = TRD_CPU_PANEL, STRIP = TRD_STRIP_PANELS, KEYS = TRD_TILED_KEYS };

// The running state of a panel of rows.
typedef struct row_panel {
    trd_span rows;
    // A row sees the keys from its `begin` up to its `end`. Both rise with the rows.
    int32_t begin[PANEL], end[PANEL];
    float top[PANEL];   // the largest score so far
    float total[PANEL]; // of the weights, which are exp(score - top)
    float *queries;     // scaled
    float *sums;        // of the values by their weights
} row_panel;

// Keys and values are copied here. In place, their strides would crowd them into few cache sets.
typedef struct workspace {
    float scores[STRIP][KEYS * PANEL], bias[STRIP][KEYS * PANEL];
    float keys[KEYS * TRD_HEAD_STRIDE], values[KEYS * TRD_HEAD_STRIDE];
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

// The panels of rows that are multiplied at once, and the keys that they may see.
typedef struct strip {
    row_panel *panels;
    int count;
    trd_span keys;
    bool biased; // by the workspace's biases, and not only by where the keys lie
} strip;

TRD_INLINE void multiply(trd_panel_product product, int panels)
{
    if (panels == STRIP)
        trd_panel_multiply(product, (trd_panel_form){TRD_F32, STRIP, false});
    else
        trd_panel_multiply(product, (trd_panel_form){TRD_F32, 1, false});
}

// Hides the keys that lie after a row's position, or before its window.
static void hide_unseen(const row_panel *panel, trd_span keys, float *scores)
{
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        trd_ints begin = (trd_ints)trd_load(panel->begin + column);
        trd_ints end = (trd_ints)trd_load(panel->end + column);
        for (uint32_t i = 0; i < keys.count; i++) {
            int32_t key = (int32_t)(keys.first + i);
            float *at = scores + i * PANEL + column;
            if (key < panel->begin[PANEL - 1] || key >= panel->end[0])
                trd_store(at, trd_select((key >= begin) & (key < end), trd_load(at),
                                         trd_splat(-INFINITY)));
        }
    }
}

static void attend(const trd_task *t, const strip *s, workspace *w)
{
    const trd_attention_constants *c = t->c;
    int64_t keys = s->keys.count;
    trd_panel_product scores = {
        .a = w->keys,
        .a_stride = TRD_HEAD_STRIDE,
        .a_step = 1,
        .panel_step = PANEL,
        .rows = keys,
        .depth = c->width,
        .sums_stride = PANEL,
    };
    trd_panel_product sums = {
        .a = w->values,
        .a_stride = 1,
        .a_step = TRD_HEAD_STRIDE,
        .panel_step = PANEL,
        .rows = c->value_width,
        .depth = keys,
        .sums_stride = PANEL,
        .add = true,
    };
    TRD_UNROLL
    for (int p = 0; p < STRIP; p++) {
        const row_panel *panel = &s->panels[trd_min(p, s->count - 1)];
        scores.panels[p] = (const char *)panel->queries;
        scores.sums[p] = w->scores[p];
        sums.panels[p] = (const char *)w->scores[p];
        sums.sums[p] = panel->sums;
    }
    multiply(scores, s->count);
    for (int p = 0; p < s->count; p++) {
        float *own = w->scores[p];
        for (int64_t i = 0; c->capped && i < keys * PANEL; i += TRD_LANES)
            trd_store(own + i, trd_capped(trd_load(own + i), t->p->softcap));
        for (int64_t i = 0; s->biased && i < keys * PANEL; i += TRD_LANES)
            trd_store(own + i, trd_biased(trd_load(own + i), trd_load(w->bias[p] + i)));
        if (!s->biased)
            hide_unseen(&s->panels[p], s->keys, own);
        weigh_scores(&s->panels[p], own, keys, c->value_width);
    }
    multiply(sums, s->count);
}

static bool find_biases(const trd_task *t, const strip *s, workspace *w)
{
    bool any = false;
    for (int p = 0; p < s->count; p++) {
        trd_span rows = s->panels[p].rows;
        if (rows.count < PANEL)
            memset(w->bias[p], 0, (size_t)s->keys.count * PANEL * sizeof(float));
        for (uint32_t i = 0; i < rows.count; i++)
            any = trd_find_bias(t, rows.first + i, s->keys, w->bias[p] + i, PANEL) || any;
    }
    return any;
}

// The block is read only if some row sees one of its keys.
static void attend_block(const trd_task *t, row_panel *panels, workspace *w, trd_span block)
{
    bool read = false;
    int count = (int)trd_pieces(t->work.rows, PANEL);
    for (int first = 0; first < count; first += STRIP) {
        strip s = {panels + first, (int)trd_min(STRIP, count - first), block, trd_has_biases(t)};
        uint32_t end = trd_least(s.panels[s.count - 1].end[PANEL - 1], block.first + block.count);
        if (end <= trd_max(block.first, s.panels->begin[0]))
            continue;
        s.keys.count = end - block.first;
        if (s.biased && !find_biases(t, &s, w))
            continue;
        if (!read)
            trd_read_heads(t, block, w->keys, w->values);
        read = true;
        attend(t, &s, w);
    }
}

static void begin_panel(const trd_task *t, row_panel *panel, workspace *w, uint32_t first)
{
    int64_t width = trd_padded(t->c->width), value_width = trd_padded(t->c->value_width);
    panel->rows = (trd_span){first, trd_least(PANEL, t->work.rows - first)};
    panel->queries = w->panels + first * (width + value_width);
    panel->sums = panel->queries + PANEL * width;
    for (uint32_t i = 0; i < PANEL; i++) { // spare columns repeat the last row
        uint32_t row = first + trd_least(i, panel->rows.count - 1);
        int32_t position = trd_position_of(t->p->batch, t->work, row);
        panel->begin[i] = (int32_t)trd_first_seen(t->p->batch, position, t->work.end);
        panel->end[i] = (int32_t)trd_end_seen(t->p->batch, position, t->work.end);
    }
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
