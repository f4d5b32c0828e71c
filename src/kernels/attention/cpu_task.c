// Where a group finds its queries, keys, values and results in every layout, and what its rows see.
#include "kernels/attention/cpu.h"

static uint64_t row_address(const trd_task *t, trd_queries tensor, uint32_t row)
{
    return trd_row_address(t->p->batch, t->work, tensor, row);
}

trd_line trd_query_line(const trd_task *t, uint32_t row)
{
    return trd_dense_line(row_address(t, t->p->q, row), t->c->q_type, t->c->width);
}

trd_line trd_result_line(const trd_task *t, uint32_t row)
{
    uint32_t width = t->c->value_width;
    if (t->work.is_partial)
        return trd_dense_line(trd_partial_address(t->p->partials, t->work.partial + row, width),
                              TRD_F32, width);
    return trd_dense_line(row_address(t, t->p->result, row), t->c->out_type, width);
}

void trd_store_totals(const trd_task *t, uint32_t row, float top, float total)
{
    float totals[] = {total == 0 ? -INFINITY : top, total};
    if (t->work.is_partial)
        memcpy(trd_pointer(trd_result_line(t, row).address + trd_totals_offset(t->c->value_width)),
               totals, sizeof totals);
    else if (t->c->with_lse)
        trd_store_number(trd_pointer(row_address(t, t->p->lse, row)), TRD_F32, top + logf(total));
}

// A token's place in the keys and in the values, unless its page is not `present`.
typedef struct place {
    uint64_t k, v;
    bool present;
} place;

TRD_INLINE place place_of(const trd_task *t, uint32_t key)
{
    const trd_attention_params *p = t->p;
    uint32_t outer = t->work.sequence, token = t->work.first_key + key;
    bool paged = t->c->layout_kind != TRD_LAYOUT_DENSE;
    if (paged) {
        uint64_t table = p->paging.tables + p->paging.table_stride * t->work.sequence;
        outer = (uint32_t)trd_int_at(table, key >> p->paging.page_shift, -1);
        token = key & ((1U << p->paging.page_shift) - 1);
    }
    return (place){trd_cache_address(p->k, outer, token, t->work.kv_head),
                   trd_cache_address(p->v, outer, token, t->work.kv_head),
                   !paged || outer < p->paging.pages};
}

// Heads are short runs far apart, which no processor foresees. Asking for all of them at once
// doubles the speed on sequences of 20 tokens (Zen 4).
void trd_fetch_heads(const trd_task *t, trd_span keys)
{
    int64_t size = trd_bytes_of(t->c->kv_type);
    for (uint32_t i = 0; t->c->layout_kind != TRD_LAYOUT_SPLIT && i < keys.count; i++) {
        place at = place_of(t, keys.first + i);
        for (int64_t byte = 0; byte < t->c->width * size; byte += TRD_CACHE_LINE)
            trd_fetch(at.k + byte);
        for (int64_t byte = 0; byte < t->c->value_width * size; byte += TRD_CACHE_LINE)
            trd_fetch(at.v + byte);
    }
}

bool trd_find_places(const trd_task *t, trd_span keys, trd_places *places)
{
    const trd_attention_constants *c = t->c;
    if (keys.count == 0 || c->layout_kind == TRD_LAYOUT_SPLIT || trd_is_fp8(c->kv_type) ||
        (c->width | c->value_width) % TRD_LANES)
        return false;
    uint32_t within_page = c->layout_kind ? (1U << t->p->paging.page_shift) - 1 : UINT32_MAX;
    uint64_t k_stride = t->p->k.token_stride, v_stride = t->p->v.token_stride;
    place at = {0};
    for (uint32_t i = 0; i < TRD_DECODE_KEYS; i++) { // only a page's first key is looked up
        if (i < keys.count)
            at = i > 0 && (keys.first + i) & within_page
                     ? (place){at.k + k_stride, at.v + v_stride, true}
                     : place_of(t, keys.first + i);
        if (!at.present)
            return false;
        places->k[i] = at.k;
        places->v[i] = at.v;
    }
    return true;
}

static void read_split_key(const trd_task *t, uint64_t address, float *k)
{
    char joined[TRD_MAX_HEAD_WIDTH * sizeof(float)];
    for (int64_t run = 0; 16 * run < t->c->width * trd_bytes_of(t->c->kv_type); run++)
        memcpy(joined + 16 * run, trd_pointer(address + run * t->p->k.column_stride), 16);
    trd_read_all(k, trd_dense_line((uintptr_t)joined, t->c->kv_type, t->c->width));
}

// The values of up to TRD_LANES tokens that lie side by side in a split cache.
static void read_split_values(const trd_task *t, uint64_t address, int64_t tokens, float *v)
{
    int64_t width = t->c->value_width;
    for (int64_t column = 0; column < width; column += TRD_LANES) {
        trd_vec square[TRD_LANES] = {0};
        for (int i = 0; i < TRD_LANES && column + i < width; i++, address += t->p->v.column_stride)
            square[i] = trd_read(trd_dense_line(address, t->c->kv_type, tokens), 0);
        trd_transpose_square(square);
        for (int i = 0; i < TRD_LANES && i < tokens; i++)
            trd_store(v + i * TRD_HEAD_STRIDE + column, square[i]);
    }
}

void trd_read_heads(const trd_task *t, trd_span keys, float *k, float *v)
{
    const trd_attention_constants *c = t->c;
    for (uint32_t i = 0; i < keys.count; i++, k += TRD_HEAD_STRIDE, v += TRD_HEAD_STRIDE) {
        uint32_t key = keys.first + i;
        place at = place_of(t, key);
        if (!at.present) {
            memset(k, 0, trd_padded(c->width) * sizeof *k);
            memset(v, 0, trd_padded(c->value_width) * sizeof *v);
        } else if (c->layout_kind == TRD_LAYOUT_SPLIT) {
            read_split_key(t, at.k, k);
            uint32_t run = trd_least(TRD_LANES, 1U << t->p->paging.page_shift);
            if (i == 0 || key % run == 0)
                read_split_values(t, at.v, trd_min(keys.count - i, run - key % run), v);
        } else {
            trd_read_all(k, trd_dense_line(at.k, c->kv_type, c->width));
            trd_read_all(v, trd_dense_line(at.v, c->kv_type, c->value_width));
        }
    }
}

bool trd_is_plain(const trd_task *t, trd_span rows, trd_span keys)
{
    trd_batch b = t->p->batch;
    int32_t first = trd_position_of(b, t->work, rows.first);
    int32_t last = trd_position_of(b, t->work, rows.first + rows.count - 1);
    return !trd_has_biases(t) && trd_first_seen(b, last, t->work.end) <= keys.first &&
           trd_end_seen(b, first, t->work.end) >= keys.first + keys.count;
}

static float mask_entry(const trd_task *t, uint64_t row, uint32_t key)
{
    const char *entry = trd_pointer(row + t->p->mask.step * trd_least(key, t->p->mask.keys - 1));
    if (t->c->mask_type == TRD_BOOL)
        return *entry ? 0 : -INFINITY;
    return trd_load_number(entry, t->c->mask_type);
}

bool trd_find_bias(const trd_task *t, uint32_t row, trd_span keys, float *bias, int64_t step)
{
    const trd_attention_params *p = t->p;
    uint32_t head = trd_head_of(p->batch, t->work, row), page_shift = p->paging.page_shift;
    int32_t position = trd_position_of(p->batch, t->work, row);
    uint32_t begin = trd_first_seen(p->batch, position, t->work.end);
    uint32_t end = trd_end_seen(p->batch, position, t->work.end);
    uint32_t query = trd_least(trd_query_of(p->batch, t->work, row), p->mask.queries - 1);
    uint64_t mask = trd_query_address(p->mask.rows, t->work.sequence, query, head);
    uint32_t offset = t->c->sparse ? trd_pattern_offset(p->pattern, head, t->work.kv_head) : 0;
    float slope = p->slopes ? ((const float *)trd_pointer(p->slopes))[head] : 0;

    bool any = false;
    for (uint32_t key = keys.first; key < keys.first + keys.count; key++, bias += step) {
        *bias = -INFINITY;
        if (key < begin || key >= end ||
            (t->c->sparse &&
             !trd_pattern_sees(p->pattern, offset, position, key >> page_shift << page_shift)))
            continue;
        *bias = -slope * fabsf((float)((int64_t)position - key));
        if (t->c->mask_type)
            *bias += mask_entry(t, mask, key);
        any = any || *bias != -INFINITY;
    }
    return any;
}
