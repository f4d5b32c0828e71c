// Attention over a paged cache, one query and one head at a time.
#include "common/numbers.h"
#include "reference/attend.h"
#include "reference/reference.h"

enum { WIDEST = 256, PARTITION = 512 };

typedef struct query {
    const trd_paged_attention_desc *desc;
    const trd_reference_paged_data *data;
    trd_reference_cache cache;
    const double *table; // of its sequence
    int64_t keys;        // likewise
    int64_t position, head, kv_head;
    int64_t row; // of q and of the outputs
} query;

static bool in_pattern(const query *q, int64_t j)
{
    const trd_paged_attention_desc *desc = q->desc;
    int64_t block = (j - j % q->cache.page_size) / desc->sparse_block;
    if (block > q->position / desc->sparse_block - desc->sparse_local)
        return true;
    int64_t step = desc->sparse_head_step, rank = desc->sparse_rank;
    int64_t offset = step >= 0 ? 1 + (rank * desc->q.shape[1] + q->head) * step
                               : 1 + (rank * q->cache.kv_heads + q->kv_head) * -step;
    return (block + offset) % desc->sparse_stride == 0;
}

static bool sees(const query *q, int64_t j)
{
    if (j > q->position || (q->desc->window && q->position - j >= q->desc->window))
        return false;
    return q->desc->sparse_stride <= 1 || in_pattern(q, j);
}

static void read_token(const query *q, int64_t j, double *key, double *value)
{
    const trd_reference_cache *cache = &q->cache;
    int64_t page = (int64_t)q->table[j / cache->page_size];
    int64_t slot = page * cache->page_size + j % cache->page_size;
    bool exists = page >= 0 && page < cache->pages;
    for (int64_t i = 0; i < cache->width; i++) {
        int64_t index = trd_reference_key_index(cache, slot, q->kv_head, i);
        key[i] = exists ? q->data->k_cache[index] * q->desc->k_scale : 0;
    }
    for (int64_t i = 0; i < cache->value_width; i++) {
        int64_t index = trd_reference_value_index(cache, slot, q->kv_head, i);
        value[i] = exists ? q->data->v_cache[index] * q->desc->v_scale : 0;
    }
}

// Over the keys from `first` up to `end`, into row `row` of `out`.
static trd_mean attend(const query *q, int64_t first, int64_t end, double *out, int64_t row)
{
    int64_t width = q->cache.width, value_width = q->cache.value_width;
    double slope = q->data->alibi_slopes ? q->data->alibi_slopes[q->head] : 0;
    double key[WIDEST] = {0}, value[WIDEST] = {0};
    trd_mean mean = trd_mean_start(out + row * value_width, value_width);
    for (int64_t j = first; j < end; j++) {
        if (!sees(q, j))
            continue;
        read_token(q, j, key, value);
        double score =
            trd_score(q->data->q + q->row * width, key, width, q->desc->scale, q->desc->softcap);
        trd_mean_add(&mean, score - slope * (double)(q->position - j), value);
    }
    return mean;
}

static void write_results(const query *q)
{
    const trd_reference_paged_data *data = q->data;
    trd_mean whole = attend(q, 0, q->keys, data->out, q->row);
    if (data->lse)
        data->lse[q->row] = trd_mean_lse(&whole);
    for (int64_t first = 0; data->partition_out && first < q->keys; first += PARTITION) {
        int64_t row = q->row * q->desc->partition_max.shape[2] + first / PARTITION;
        trd_mean part =
            attend(q, first, trd_min(first + PARTITION, q->keys), data->partition_out, row);
        data->partition_max[row] = part.top;
        data->partition_sums[row] = part.sum;
    }
}

void trd_reference_paged_attention(const trd_paged_attention_desc *desc,
                                   const trd_reference_paged_data *data)
{
    query q = {.desc = desc, .data = data};
    q.cache = trd_reference_cache_of(&desc->k_cache, &desc->v_cache);
    int64_t heads = desc->q.shape[1], columns = desc->page_tables.shape[1];
    int64_t limit = columns * q.cache.page_size;
    if (desc->max_length)
        limit = trd_min(limit, desc->max_length);

    for (int64_t s = 0; s < desc->page_tables.shape[0]; s++) {
        int64_t first = data->q_starts ? (int64_t)data->q_starts[s] : s;
        int64_t end = data->q_starts ? (int64_t)data->q_starts[s + 1] : s + 1;
        q.table = data->page_tables + s * columns;
        q.keys = trd_clamp((int64_t)data->kv_lengths[s], 0, limit);
        for (q.row = first * heads; q.row < end * heads; q.row++) {
            q.position = q.keys - (end - q.row / heads);
            q.head = q.row % heads;
            q.kv_head = q.head / (heads / q.cache.kv_heads);
            write_results(&q);
        }
    }
}
