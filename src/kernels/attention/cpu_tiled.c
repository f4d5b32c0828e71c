// Attention for many rows on the CPU, with the softmax taken a block of keys at a time.
//
// Everything is held transposed, in panels with a column for each row:
//
//     scores [keys][rows]        = K [keys][width]         * queries [width][rows]
//     sums [value width][rows]  += V' [value width][keys]  * weights [keys][rows]
//
// So keys and values are read head by head, as they lie, and a row's softmax stays in its own lane.
#include "kernels/attention/cpu_tiled.h"

enum { PANEL = TRD_CPU_PANEL, STRIP = TRD_STRIP_PANELS, KEYS = TRD_TILED_KEYS };

typedef trd_line line_finder(const trd_task *t, uint32_t row);

static trd_columns columns_of(const trd_task *t, trd_span rows, line_finder *line_of,
                              uint64_t *addresses)
{
    for (uint32_t i = 0; i < rows.count; i++)
        addresses[i] = line_of(t, rows.first + i).address;
    return (trd_columns){line_of(t, rows.first), .count = rows.count, .addresses = addresses};
}

// Turns scores into weights, and brings what came before to the new top.
static void weigh_scores(trd_row_panel *panel, float *scores, int64_t keys, int64_t value_width)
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
        if (trd_total(trd_abs(fade - 1)) != 0) // after some blocks, a new top is rare
            trd_scale_columns(panel->sums, value_width, column, fade);
    }
}

// Hides the keys that lie after a row's position, or before its window.
static void hide_unseen(const trd_row_panel *panel, trd_span keys, float *scores)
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

static void weigh_strip(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w)
{
    const trd_attention_constants *c = t->c;
    int64_t keys = s->keys.count;
    bool biased = trd_has_biases(t);
    for (int p = 0; p < s->count; p++) {
        float *own = w->scores[p];
        for (int64_t i = 0; c->capped && i < keys * PANEL; i += TRD_LANES)
            trd_store(own + i, trd_capped(trd_load(own + i), t->p->softcap));
        for (int64_t i = 0; biased && i < keys * PANEL; i += TRD_LANES)
            trd_store(own + i, trd_biased(trd_load(own + i), trd_load(w->bias[p] + i)));
        if (!biased)
            hide_unseen(&s->panels[p], s->keys, own);
        weigh_scores(&s->panels[p], own, keys, c->value_width);
    }
}

static bool find_biases(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w)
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
static void attend_block(const trd_task *t, trd_row_panel *panels, trd_tiled_space *w,
                         trd_span block, const trd_tiled_products *products)
{
    bool read = false;
    int count = (int)trd_pieces(t->work.rows, PANEL);
    for (int first = 0; first < count; first += STRIP) {
        trd_row_strip s = {panels + first, (int)trd_min(STRIP, count - first), block};
        uint32_t end = trd_least(s.panels[s.count - 1].end[PANEL - 1], block.first + block.count);
        if (end <= trd_max(block.first, s.panels->begin[0]))
            continue;
        s.keys.count = end - block.first;
        if (trd_has_biases(t) && !find_biases(t, &s, w))
            continue;
        if (!read)
            products->read_heads(t, block, w);
        read = true;
        products->find_scores(t, &s, w);
        weigh_strip(t, &s, w);
        products->add_values(t, &s, w);
    }
}

static void begin_panel(const trd_task *t, trd_row_panel *panel, trd_tiled_space *w, uint32_t first)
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
    panel->results = columns_of(t, panel->rows, trd_result_line, panel->result_addresses);
    for (int64_t i = 0; i < queries.count; i++) {
        for (int64_t byte = 0; byte < t->c->width * queries.first.step; byte += TRD_CACHE_LINE)
            trd_fetch(addresses[i] + byte);
        trd_line result = panel->results.first;
        result.address = panel->result_addresses[i];
        trd_claim(result);
    }
    trd_panel_read(panel->queries, &queries);
    memset(panel->sums, 0, PANEL * value_width * sizeof(float));
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        trd_store(panel->top + column, trd_splat(-FLT_MAX)); // finite, so hidden keys weigh 0
        trd_store(panel->total + column, trd_splat(0));
    }
}

static void end_panel(const trd_task *t, trd_row_panel *panel)
{
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        trd_vec total = trd_load(panel->total + column);
        trd_scale_columns(panel->sums, t->c->value_width, column,
                          trd_zero_unless(total != 0, t->p->v_scale / total));
    }
    trd_panel_write(&panel->results, panel->sums);
    for (uint32_t i = 0; (t->work.is_partial || t->c->with_lse) && i < panel->rows.count; i++)
        trd_store_totals(t, panel->rows.first + i, panel->top[i], panel->total[i]);
}

void trd_attend_panels(const trd_group *group, const trd_tiled_products *products)
{
    trd_task t = trd_task_of(group);
    uint32_t begin = t.work.begin, end = t.work.end;
    trd_row_panel panels[TRD_TILED_ROWS / PANEL];
    trd_fetch_heads(&t, (trd_span){begin, trd_least(KEYS, end - begin)});
    for (uint32_t row = 0; row < t.work.rows; row += PANEL) {
        begin_panel(&t, &panels[row / PANEL], group->shared, row);
        products->prepare_queries(&t, panels[row / PANEL].queries);
    }
    for (uint32_t key = begin; key < end; key += KEYS)
        attend_block(&t, panels, group->shared, (trd_span){key, trd_least(KEYS, end - key)},
                     products);
    for (uint32_t row = 0; row < t.work.rows; row += PANEL)
        end_panel(&t, &panels[row / PANEL]);
}
