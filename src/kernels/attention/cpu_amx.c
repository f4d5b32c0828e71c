// The two products of cpu_tiled.c on AMX, for heads that bf16 holds exactly. The weights are
// rounded to it. Queries, keys and weights become pairs where they lie, and values are also
// transposed.
#include "kernels/attention/cpu_tiled.h"
#include "kernels/simd/squares.h"

enum { PANEL = TRD_CPU_PANEL, CHUNK = TRD_SQUARE_TERMS, CHUNKS = TRD_TILED_KEYS / CHUNK };

typedef struct workspace {
    trd_tiled_space common;
    trd_square values[TRD_MAX_HEAD_WIDTH / PANEL][CHUNKS]; // columns by pairs of keys
} workspace;
TRD_FITS_SHARED(workspace);

// The pairs of rows `row` and `row + 1`, with zeros from row `count` on.
TRD_INLINE trd_bits pairs_at(const float *rows, int64_t stride, int64_t row, int64_t count)
{
    trd_vec even = row < count ? trd_load(rows + row * stride) : trd_splat(0);
    trd_vec odd = row + 1 < count ? trd_load(rows + (row + 1) * stride) : trd_splat(0);
    return trd_pairs_across(even, odd);
}

static void pair_rows(float *panel, int64_t count)
{
    for (int64_t row = 0; row < trd_round_up(count, CHUNK); row += 2)
        trd_store(panel + row / 2 * PANEL, (trd_vec)pairs_at(panel, PANEL, row, count));
}

static void prepare_queries(const trd_task *t, float *panel)
{
    pair_rows(panel, t->c->width);
}

static void read_heads(const trd_task *t, trd_span block, trd_tiled_space *w)
{
    trd_read_heads(t, block, w->keys, w->values);
    int64_t width = t->c->width;
    for (float *key = w->keys; key < w->keys + block.count * TRD_HEAD_STRIDE;
         key += TRD_HEAD_STRIDE)
        for (int64_t i = 0; i < width; i += CHUNK) {
            trd_vec second = i + PANEL < width ? trd_load(key + i + PANEL) : trd_splat(0);
            trd_store(key + i / 2, (trd_vec)trd_pairs_along(trd_load(key + i), second));
        }
    for (int64_t first = 0; first < block.count; first += CHUNK) {
        for (int64_t column = 0; column < t->c->value_width; column += PANEL) {
            trd_vec square[PANEL];
            TRD_UNROLL
            for (int i = 0; i < PANEL; i++)
                square[i] = (trd_vec)pairs_at(w->values + column, TRD_HEAD_STRIDE, first + 2 * i,
                                              block.count);
            trd_transpose_square(square);
            TRD_UNROLL
            for (int i = 0; i < PANEL; i++)
                ((workspace *)w)->values[column / PANEL][first / CHUNK].rows[i] =
                    (trd_bits)square[i];
        }
    }
}

// Here and below, the last panel or square stands in for a second that is missing.
static void find_scores(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w)
{
    const float *queries[] = {s->panels->queries, s->panels[s->count - 1].queries};
    for (int64_t key = 0; key < s->keys.count; key += 2 * PANEL) {
        trd_sums_zero();
        for (int64_t pair = 0; 2 * pair < t->c->width; pair += PANEL) {
            const float *keys = w->keys + key * TRD_HEAD_STRIDE + pair;
            trd_sums_add(keys, keys + PANEL * TRD_HEAD_STRIDE, TRD_HEAD_STRIDE,
                         queries[0] + pair * PANEL, queries[1] + pair * PANEL);
        }
        trd_sums_store((trd_sums){w->scores[0] + key * PANEL, PANEL, PANEL * PANEL,
                                  w->scores[1] - w->scores[0]});
    }
    for (int p = 0; p < s->count; p++)
        trd_scale_columns(w->scores[p], s->keys.count, 0, trd_splat(t->p->scale));
}

static void add_values(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w)
{
    int last = s->count - 1;
    for (int p = 0; p <= last; p++)
        pair_rows(w->scores[p], s->keys.count);
    for (int64_t column = 0; column < t->c->value_width; column += 2 * PANEL) {
        int64_t second = column + PANEL < t->c->value_width;
        trd_square(*values)[CHUNKS] = ((workspace *)w)->values + column / PANEL;
        trd_sums sums = {s->panels->sums + column * PANEL, PANEL, second * PANEL * PANEL,
                         s->panels[last].sums - s->panels->sums};
        trd_sums_load(sums);
        for (int64_t chunk = 0; chunk * CHUNK < s->keys.count; chunk++)
            trd_sums_add(&values[0][chunk], &values[second][chunk], PANEL,
                         w->scores[0] + chunk * PANEL * PANEL,
                         w->scores[last] + chunk * PANEL * PANEL);
        trd_sums_store(sums);
    }
}

void trd_attend_amx(const trd_group *group)
{
    trd_tiles_begin();
    trd_attend_panels(group,
                      &(trd_tiled_products){prepare_queries, read_heads, find_scores, add_values});
    trd_tiles_end();
}
