// Attention on the CPU, with the softmax taken a block of keys at a time.
//
// Everything is held transposed, in panels with a column for each query:
//
//     scores [keys][queries]        = K [keys][width]         * queries [width][queries]
//     sums [value width][queries]  += V' [value width][keys]  * weights [keys][queries]
//
// So keys and values are read row by row, as they lie, and a query's softmax stays in its own lane.
#include "kernels/attention/params.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/panel.h"

enum { PANEL = TRD_CPU_PANEL, MAX_QUERIES = 128, KEYS = 96 };

// The running state of a panel of queries.
typedef struct query_panel {
    float peak[PANEL];  // the largest score so far
    float total[PANEL]; // of the weights, which are exp(score - peak)
    float *queries;     // scaled
    float *sums;        // of the values by their weights
} query_panel;

typedef struct workspace {
    float scores[KEYS * PANEL];
    float keys[KEYS * TRD_MAX_HEAD_WIDTH], values[KEYS * TRD_MAX_HEAD_WIDTH];
    float panels[2 * MAX_QUERIES * TRD_MAX_HEAD_WIDTH];
} workspace;
TRD_FITS_SHARED(workspace);

typedef struct span {
    int64_t first, count;
} span;

// What one group does.
typedef struct task {
    uint32_t head;
    span queries, keys;
    int64_t reach; // query i of the group sees the keys of its sequence up to i + reach
} task;

static span sequence_at(uint64_t starts, uint32_t index, uint32_t tokens)
{
    if (!starts)
        return (span){0, tokens};
    const int32_t *start = (const int32_t *)trd_pointer(starts) + index;
    int64_t first = trd_clamp(start[0], 0, tokens);
    return (span){first, trd_clamp(start[1], first, tokens) - first};
}

static int64_t first_slot(const trd_attention_params *p, uint32_t sequence, uint32_t tile)
{
    return (uint32_t)sequence_at(p->q_starts, sequence, p->queries).first / tile + sequence;
}

// Returns false for a slot that no queries need.
static bool find_task(const trd_group *group, task *t)
{
    const trd_attention_params *p = group->params;
    uint32_t tile = group->tile->m, slot = p->slots - 1 - group->index / p->heads;
    uint32_t sequence = 0;
    for (uint32_t end = p->sequences; end - sequence > 1;) {
        uint32_t middle = sequence + (end - sequence) / 2;
        if (first_slot(p, middle, tile) <= slot)
            sequence = middle;
        else
            end = middle;
    }
    span queries = sequence_at(p->q_starts, sequence, p->queries);
    int64_t before = (slot - first_slot(p, sequence, tile)) * tile;
    t->head = group->index % p->heads;
    t->queries = (span){queries.first + before, trd_min(tile, queries.count - before)};
    t->keys = sequence_at(p->kv_starts, sequence, p->keys);
    t->reach = p->causal == TRD_CAUSAL_NONE  ? t->keys.count
               : p->causal == TRD_CAUSAL_END ? before + t->keys.count - queries.count
                                             : before;
    return before >= 0 && t->queries.count > 0;
}

// The heads of the panel of queries that begins with the group's query `first`.
static trd_columns panel_columns(const trd_heads *heads, trd_type type, int64_t width,
                                 const task *t, int64_t first)
{
    uint64_t address = trd_head_address(heads, t->queries.first + first, t->head);
    return (trd_columns){trd_dense_line(address, type, width), heads->token_stride,
                         trd_min(PANEL, t->queries.count - first)};
}

TRD_INLINE int64_t padded(int64_t width)
{
    return trd_round_up(width, TRD_LANES);
}

// Copies heads side by side as f32. In place, their strides would crowd them into few cache sets.
static void read_heads(float *to, const trd_heads *heads, trd_type type, int64_t width, span tokens,
                       uint32_t head)
{
    for (int64_t i = 0; i < tokens.count; i++) {
        uint64_t address = trd_head_address(heads, tokens.first + i, head);
        trd_read_all(to + i * padded(width), trd_dense_line(address, type, width));
    }
}

// Heads are short runs far apart, which no processor foresees. Asking for all of them at once
// doubles the speed on sequences of 20 tokens (Zen 4).
static void fetch_heads(const trd_heads *heads, trd_type type, int64_t width, span tokens,
                        uint32_t head)
{
    for (int64_t i = 0; i < tokens.count; i++)
        for (int64_t byte = 0; byte < width * trd_bytes_of(type); byte += TRD_CACHE_LINE)
            trd_fetch(trd_head_address(heads, tokens.first + i, head) + byte);
}

TRD_INLINE void scale_columns(float *panel, int64_t rows, int column, trd_vec factors)
{
    for (int64_t i = 0; i < rows; i++) {
        float *at = panel + i * PANEL + column;
        trd_store(at, trd_load(at) * factors);
    }
}

// The query in column c sees the keys up to c + reach.
static void hide_scores(float *scores, int64_t keys, int64_t reach)
{
    for (int64_t key = trd_max(reach + 1, 0); key < keys; key++) {
        for (int column = 0; column < PANEL; column += TRD_LANES) {
            float *at = scores + key * PANEL + column;
            trd_ints hidden = trd_lanes_before(key - reach - column);
            trd_store(at, trd_select(hidden, trd_splat(-INFINITY), trd_load(at)));
        }
    }
}

// Turns scores into weights, and brings what came before to the new peak.
static void weigh_scores(query_panel *panel, float *scores, int64_t keys, int64_t value_width)
{
    trd_vec peaks[TRD_PANEL_VECTORS];
    memcpy(peaks, panel->peak, sizeof peaks);
    for (int64_t key = 0; key < keys; key++) {
        TRD_UNROLL
        for (int v = 0; v < TRD_PANEL_VECTORS; v++)
            peaks[v] = trd_at_least(peaks[v], trd_load(scores + key * PANEL + v * TRD_LANES));
    }
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        trd_vec peak = peaks[column / TRD_LANES], total = {0};
        for (int64_t key = 0; key < keys; key++) {
            float *at = scores + key * PANEL + column;
            trd_vec weight = trd_exp2((trd_load(at) - peak) * TRD_LOG2_E);
            trd_store(at, weight);
            total += weight;
        }
        trd_vec fade = trd_exp2((trd_load(panel->peak + column) - peak) * TRD_LOG2_E);
        trd_store(panel->peak + column, peak);
        trd_store(panel->total + column, trd_fma(trd_load(panel->total + column), fade, total));
        scale_columns(panel->sums, value_width, column, fade);
    }
}

// Adds the first `keys` keys of the workspace to a panel.
static void attend(query_panel *panel, workspace *w, const trd_attention_constants *c, int64_t keys,
                   int64_t reach)
{
    trd_panel_product scores = {
        .a = w->keys,
        .a_stride = padded(c->width),
        .a_step = 1,
        .panel = (const char *)panel->queries,
        .panel_step = PANEL,
        .rows = keys,
        .depth = c->width,
        .sums = w->scores,
        .sums_stride = PANEL,
    };
    trd_panel_multiply(scores, TRD_F32, false);
    hide_scores(w->scores, keys, reach);
    weigh_scores(panel, w->scores, keys, c->value_width);
    trd_panel_product sums = {
        .a = w->values,
        .a_stride = 1,
        .a_step = padded(c->value_width),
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

static void begin_panel(query_panel *panel, const trd_group *group, const task *t, int64_t first)
{
    const trd_attention_params *p = group->params;
    const trd_attention_constants *c = group->constants;
    workspace *w = group->shared;
    panel->queries = w->panels + first * (padded(c->width) + padded(c->value_width));
    panel->sums = panel->queries + PANEL * padded(c->width);
    trd_columns queries = panel_columns(&p->q, c->qkv_type, c->width, t, first);
    trd_panel_read(panel->queries, &queries);
    memset(panel->sums, 0, PANEL * padded(c->value_width) * sizeof(float));
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        scale_columns(panel->queries, c->width, column, trd_splat(p->scale));
        trd_store(panel->peak + column, trd_splat(-FLT_MAX)); // finite, so hidden keys weigh 0
        trd_store(panel->total + column, trd_splat(0));
    }
}

static void end_panel(query_panel *panel, const trd_group *group, const task *t, int64_t first)
{
    const trd_attention_params *p = group->params;
    const trd_attention_constants *c = group->constants;
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        trd_vec total = trd_load(panel->total + column);
        scale_columns(panel->sums, c->value_width, column, trd_zero_unless(total != 0, 1 / total));
    }
    trd_columns out = panel_columns(&p->result, c->out_type, c->value_width, t, first);
    trd_panel_write(&out, panel->sums);
}

static void attention(const trd_group *group)
{
    const trd_attention_params *p = group->params;
    const trd_attention_constants *c = group->constants;
    workspace *w = group->shared;
    task t;
    if (!find_task(group, &t))
        return;

    uint32_t kv_head = t.head / p->heads_per_kv;
    int64_t seen = trd_min(t.keys.count, t.queries.count + t.reach);
    span first_block = {t.keys.first, trd_min(KEYS, seen)};
    fetch_heads(&p->q, c->qkv_type, c->width, t.queries, t.head);
    fetch_heads(&p->k, c->qkv_type, c->width, first_block, kv_head);
    fetch_heads(&p->v, c->qkv_type, c->value_width, first_block, kv_head);
    fetch_heads(&p->result, c->out_type, c->value_width, t.queries, t.head);

    query_panel panels[MAX_QUERIES / PANEL];
    for (int64_t first = 0; first < t.queries.count; first += PANEL)
        begin_panel(&panels[first / PANEL], group, &t, first);

    for (int64_t key = 0; key < seen; key += KEYS) {
        span block = {t.keys.first + key, trd_min(KEYS, seen - key)};
        read_heads(w->keys, &p->k, c->qkv_type, c->width, block, kv_head);
        read_heads(w->values, &p->v, c->qkv_type, c->value_width, block, kv_head);
        for (int64_t first = 0; first < t.queries.count; first += PANEL) {
            int64_t reach = t.reach + first - key;
            if (reach + PANEL > 0)
                attend(&panels[first / PANEL], w, c, trd_min(block.count, reach + PANEL), reach);
        }
    }

    for (int64_t first = 0; first < t.queries.count; first += PANEL)
        end_panel(&panels[first / PANEL], group, &t, first);
}

// A taller tile reads the keys fewer times; a shorter one gives more threads something to do.
static const trd_variant variants[] = {
    TRD_CPU_VARIANT("-128", attention, 0, 7.0F, .m = MAX_QUERIES, .n = KEYS),
    TRD_CPU_VARIANT("-32", attention, 0, 6.3F, .m = 32, .n = KEYS),
};

TRD_DEFINE_CPU_TABLE(trd_attention, variants);
