// Attention for a few rows on the CPU. A block of keys and values is converted once, and then
// serves each row from the first-level cache, with the vectors along a head.
#include "kernels/attention/cpu.h"

enum { KEYS = TRD_DECODE_KEYS };

typedef struct row_state {
    float query[TRD_MAX_HEAD_WIDTH]; // scaled
    float sums[TRD_MAX_HEAD_WIDTH];  // of the values by their weights
    float bias[KEYS];
    float top, total; // the largest score so far, and the sum of exp(score - top)
} row_state;

typedef struct workspace {
    float keys[KEYS * TRD_MAX_HEAD_WIDTH], values[KEYS * TRD_MAX_HEAD_WIDTH];
    row_state rows[TRD_DECODE_ROWS];
} workspace;
TRD_FITS_SHARED(workspace);

// The query's products with TRD_LANES keys, which may run on past those that were read.
TRD_INLINE trd_vec dots(const float *query, const float *keys, int64_t width)
{
    trd_vec sums[TRD_LANES] = {0};
    for (int64_t i = 0; i < width; i += TRD_LANES) {
        TRD_UNROLL
        for (int key = 0; key < TRD_LANES; key++)
            sums[key] = trd_fma(trd_load(query + i), trd_load(keys + key * width + i), sums[key]);
    }
    trd_transpose_square(sums);
    TRD_UNROLL
    for (int i = 1; i < TRD_LANES; i++)
        sums[0] += sums[i];
    return sums[0];
}

// Fills in the weights, and returns the factor that brings the row's earlier sums to its new top.
static float weigh(const trd_task *t, row_state *row, const float *keys, int64_t count,
                   float *weights)
{
    int64_t width = trd_padded(t->c->width);
    trd_vec top = trd_splat(row->top), total = {0};
    for (int64_t key = 0; key < count; key += TRD_LANES) {
        trd_vec scores = dots(row->query, keys + key * width, width);
        if (t->c->capped)
            scores = trd_capped(scores, t->p->softcap);
        scores = trd_select(trd_lanes_before(count - key),
                            trd_biased(scores, trd_load(row->bias + key)), trd_splat(-INFINITY));
        top = trd_at_least(top, scores);
        trd_store(weights + key, scores);
    }
    float new_top = trd_largest_lane(top), fade = expf(row->top - new_top);
    for (int64_t key = 0; key < count; key += TRD_LANES) {
        trd_vec weight = trd_exp2((trd_load(weights + key) - new_top) * TRD_LOG2_E);
        trd_store(weights + key, weight);
        total += weight;
    }
    row->top = new_top;
    row->total = row->total * fade + trd_total(total);
    return fade;
}

// sums = sums * fade + the weighted values, for `vectors` vectors of each head.
TRD_INLINE void add_columns(float *sums, float fade, const float *weights, const float *values,
                            int64_t keys, int64_t width, int vectors)
{
    trd_vec added[8] = {0};
    for (int64_t key = 0; key < keys; key++, values += width) {
        TRD_UNROLL
        for (int v = 0; v < vectors; v++)
            added[v] = trd_fma(trd_splat(weights[key]), trd_load(values + v * TRD_LANES), added[v]);
    }
    TRD_UNROLL
    for (int v = 0; v < vectors; v++)
        trd_store(sums + v * TRD_LANES, trd_load(sums + v * TRD_LANES) * fade + added[v]);
}

static void attend(const trd_task *t, row_state *row, const workspace *w, uint32_t keys)
{
    float weights[KEYS];
    float fade = weigh(t, row, w->keys, keys, weights);
    int64_t width = trd_padded(t->c->value_width), i = 0;
    for (; i + 8 * TRD_LANES <= width; i += 8 * TRD_LANES)
        add_columns(row->sums + i, fade, weights, w->values + i, keys, width, 8);
    for (; i < width; i += TRD_LANES)
        add_columns(row->sums + i, fade, weights, w->values + i, keys, width, 1);
}

// The block is read only if some row sees one of its keys.
static void attend_block(const trd_task *t, workspace *w, trd_span keys)
{
    bool read = false, plain = trd_is_plain(t, (trd_span){0, t->work.rows}, keys);
    for (uint32_t i = 0; i < t->work.rows; i++) {
        row_state *row = &w->rows[i];
        memset(row->bias, 0, sizeof row->bias);
        if (!plain && !trd_find_bias(t, i, keys, row->bias, 1))
            continue;
        if (!read) {
            trd_read_heads(t, keys, w->keys, w->values);
            uint32_t next = keys.first + keys.count;
            trd_fetch_heads(t, (trd_span){next, trd_least(KEYS, t->work.end - next)});
        }
        read = true;
        attend(t, row, w, keys.count);
    }
}

void trd_attend_decode(const trd_group *group)
{
    trd_task t = trd_task_of(group);
    workspace *w = group->shared;
    for (uint32_t i = 0; i < t.work.rows; i++) {
        w->rows[i] = (row_state){.top = -FLT_MAX}; // finite, so hidden keys weigh 0
        trd_line query = trd_query_line(&t, i);
        for (int64_t column = 0; column < query.count; column += TRD_LANES)
            trd_store(w->rows[i].query + column, trd_read(query, column) * t.p->scale);
    }
    for (uint32_t key = t.work.begin; key < t.work.end; key += KEYS)
        attend_block(&t, w, (trd_span){key, trd_least(KEYS, t.work.end - key)});
    for (uint32_t i = 0; i < t.work.rows; i++) {
        const row_state *row = &w->rows[i];
        float factor = row->total == 0 ? 0 : t.p->v_scale / row->total;
        trd_line result = trd_result_line(&t, i);
        for (int64_t column = 0; column < result.count; column += TRD_LANES)
            trd_write(result, column, trd_load(row->sums + column) * factor);
        trd_store_totals(&t, i, row->top, row->total);
    }
}
