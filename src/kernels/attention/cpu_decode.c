// Attention for a few rows on the CPU, with the vectors along a head. Up to four rows share each
// load of a key or a value. Heads of whole vectors are read where they lie, while those of the next
// block are fetched; any others are first copied as f32.
#include "kernels/attention/cpu.h"

enum {
    KEYS = TRD_DECODE_KEYS,
    ROWS = 4,                 // that are multiplied at once
    SUMS = TRD_REGISTERS / 2, // vectors that they add to
    MOST_COLUMNS = 64, // of the values at once, so that a head of that width has no slow tail
};

typedef struct row_state {
    alignas(TRD_CACHE_LINE) float query[TRD_HEAD_STRIDE]; // scaled
    float sums[TRD_HEAD_STRIDE];                          // of the values by their weights
    float bias[KEYS];
    float weights[KEYS]; // and before that, the scores
    float top, total;    // the largest score so far, and the sum of exp(score - top)
    float fade;          // brings the sums to the last block's top
} row_state;

typedef struct workspace {
    float keys[KEYS * TRD_HEAD_STRIDE], values[KEYS * TRD_HEAD_STRIDE];
    row_state rows[TRD_DECODE_ROWS];
} workspace;
TRD_FITS_SHARED(workspace);

// Where a block's heads lie. The places past `count` repeat the last.
typedef struct block {
    trd_places at, ahead;
    trd_type type;
    int64_t count, width, value_width; // the widths are whole vectors
} block;

// The products of `count` rows with the TRD_LANES / `count` keys from `first` on.
TRD_INLINE void score_keys(row_state *rows, int count, const block *b, int64_t first, trd_type type)
{
    int keys = TRD_LANES / count;
    trd_vec sums[TRD_LANES] = {0};
    for (int64_t i = 0; i < b->width; i += TRD_LANES) {
        TRD_UNROLL
        for (int key = 0; key < keys; key++) {
            int64_t offset = i * trd_bytes_of(type);
            trd_vec k = trd_load_as(trd_pointer(b->at.k[first + key] + offset), type);
            trd_fetch(b->ahead.k[first + key] + offset);
            TRD_UNROLL
            for (int r = 0; r < count; r++)
                sums[r * keys + key] =
                    trd_fma(trd_load(rows[r].query + i), k, sums[r * keys + key]);
        }
    }
    float scores[TRD_LANES];
    trd_store(scores, trd_totals(sums));
    TRD_UNROLL
    for (int r = 0; r < count; r++)
        memcpy(rows[r].weights + first, scores + r * keys, keys * sizeof *scores);
}

// Turns a row's scores into weights.
static void weigh(const trd_task *t, row_state *row, int64_t count)
{
    trd_vec top = trd_splat(row->top), total = {0};
    for (int64_t key = 0; key < count; key += TRD_LANES) {
        trd_vec scores = trd_load(row->weights + key);
        if (t->c->capped)
            scores = trd_capped(scores, t->p->softcap);
        scores = trd_select(trd_lanes_before(count - key),
                            trd_biased(scores, trd_load(row->bias + key)), trd_splat(-INFINITY));
        top = trd_at_least(top, scores);
        trd_store(row->weights + key, scores);
    }
    float new_top = trd_largest_lane(top);
    for (int64_t key = 0; key < count; key += TRD_LANES) {
        trd_vec weight = trd_exp2((trd_load(row->weights + key) - new_top) * TRD_LOG2_E);
        trd_store(row->weights + key, weight);
        total += weight;
    }
    row->fade = new_top == row->top ? 1 : expf(row->top - new_top);
    row->top = new_top;
    row->total = row->total * row->fade + trd_total(total);
}

// sums = sums * fade + the weighted values, for `vectors` vectors from `column` on.
TRD_INLINE void add_values(row_state *rows, int count, const block *b, int64_t column, int vectors,
                           trd_type type)
{
    trd_vec added[SUMS] = {0};
    for (int64_t key = 0; key < b->count; key++) {
        TRD_UNROLL
        for (int v = 0; v < vectors; v++) {
            int64_t offset = (column + v * TRD_LANES) * trd_bytes_of(type);
            trd_vec value = trd_load_as(trd_pointer(b->at.v[key] + offset), type);
            if (v * TRD_LANES * trd_bytes_of(type) % TRD_CACHE_LINE == 0)
                trd_fetch(b->ahead.v[key] + offset);
            TRD_UNROLL
            for (int r = 0; r < count; r++)
                added[r * vectors + v] =
                    trd_fma(trd_splat(rows[r].weights[key]), value, added[r * vectors + v]);
        }
    }
    TRD_UNROLL
    for (int i = 0; i < count * vectors; i++) {
        row_state *row = &rows[i / vectors];
        float *sums = row->sums + column + i % vectors * TRD_LANES;
        trd_store(sums, trd_fma(trd_load(sums), trd_splat(row->fade), added[i]));
    }
}

TRD_INLINE void attend_as(const trd_task *t, row_state *rows, int count, const block *b,
                          trd_type type)
{
    for (int64_t key = 0; key < b->count; key += TRD_LANES / count)
        score_keys(rows, count, b, key, type);
    for (int r = 0; r < count; r++)
        weigh(t, &rows[r], b->count);
    int vectors = (int)trd_min(SUMS / count, MOST_COLUMNS / TRD_LANES);
    int64_t column = 0;
    for (; column + vectors * TRD_LANES <= b->value_width; column += vectors * TRD_LANES)
        add_values(rows, count, b, column, vectors, type);
    for (; column < b->value_width; column += TRD_LANES)
        add_values(rows, count, b, column, 1, type);
}

TRD_INLINE void attend_rows(const trd_task *t, row_state *rows, int count, const block *b)
{
    if (b->type == TRD_F32)
        attend_as(t, rows, count, b, TRD_F32);
    else if (b->type == TRD_F16)
        attend_as(t, rows, count, b, TRD_F16);
    else
        attend_as(t, rows, count, b, TRD_BF16);
}

// `seeing` has a bit for each row that sees one of the keys, and those go by fours, twos or ones.
// The others are left out, since even a weight of 0 would let a NaN through.
static void attend(const trd_task *t, row_state *rows, uint32_t seeing, const block *b)
{
    for (int count = 1; seeing; seeing >>= count, rows += count) {
        count = (seeing & 15) == 15 ? ROWS : (seeing & 3) == 3 ? 2 : 1;
        if (count == ROWS)
            attend_rows(t, rows, ROWS, b);
        else if (count == 2)
            attend_rows(t, rows, 2, b);
        else if (seeing & 1)
            attend_rows(t, rows, 1, b);
    }
}

static void copy_heads(const trd_task *t, workspace *w, trd_span keys, block *b)
{
    trd_read_heads(t, keys, w->keys, w->values);
    uint32_t next = keys.first + keys.count;
    trd_fetch_heads(t, (trd_span){next, trd_least(KEYS, t->work.end - next)});
    for (uint32_t i = 0; i < KEYS; i++) {
        size_t first = (size_t)trd_least(i, keys.count - 1) * TRD_HEAD_STRIDE;
        b->at.k[i] = b->ahead.k[i] = (uintptr_t)(w->keys + first);
        b->at.v[i] = b->ahead.v[i] = (uintptr_t)(w->values + first);
    }
    b->type = TRD_F32;
}

// Gives a bit for each row that sees one of the keys.
static uint32_t find_biases(const trd_task *t, workspace *w, trd_span keys)
{
    uint32_t seeing = 0;
    bool plain = trd_is_plain(t, (trd_span){0, t->work.rows}, keys);
    for (uint32_t i = 0; i < t->work.rows; i++) {
        memset(w->rows[i].bias, 0, sizeof w->rows[i].bias);
        seeing |= (uint32_t)(plain || trd_find_bias(t, i, keys, w->rows[i].bias, 1)) << i;
    }
    return seeing;
}

static trd_span block_at(const trd_task *t, uint32_t key)
{
    return (trd_span){key, key < t->work.end ? trd_least(KEYS, t->work.end - key) : 0};
}

// A block is read only if some row sees one of its keys.
static void attend_blocks(const trd_task *t, workspace *w)
{
    block b = {.width = trd_padded(t->c->width), .value_width = trd_padded(t->c->value_width)};
    trd_places next = {0};
    bool next_in_place = trd_find_places(t, block_at(t, t->work.begin), &next);
    for (uint32_t key = t->work.begin; key < t->work.end; key += KEYS) {
        trd_span keys = block_at(t, key);
        bool in_place = next_in_place;
        b.at = next;
        next_in_place = trd_find_places(t, block_at(t, key + KEYS), &next);
        b.ahead = next;
        b.type = t->c->kv_type;
        b.count = keys.count;
        uint32_t seeing = find_biases(t, w, keys);
        if (seeing && !in_place)
            copy_heads(t, w, keys, &b);
        attend(t, w->rows, seeing, &b);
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
    attend_blocks(&t, w);
    for (uint32_t i = 0; i < t.work.rows; i++) {
        const row_state *row = &w->rows[i];
        float factor = row->total == 0 ? 0 : t.p->v_scale / row->total;
        trd_line result = trd_result_line(&t, i);
        for (int64_t column = 0; column < result.count; column += TRD_LANES)
            trd_write(result, column, trd_load(row->sums + column) * factor);
        trd_store_totals(&t, i, row->top, row->total);
    }
}
