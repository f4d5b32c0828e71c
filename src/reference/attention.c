// Attention over packed sequences, one query and one head at a time.
#include <math.h>

#include "reference/reference.h"

static double score(const trd_attention_desc *desc, const double *query, const double *key)
{
    int64_t width = desc->q.shape[2];
    double sum = 0;
    for (int64_t i = 0; i < width; i++)
        sum += query[i] * key[i];
    return isnan(desc->scale) ? sum / sqrt((double)width) : sum * desc->scale;
}

// `k` and `v` point at the head's first key and value, and the query sees the first `seen` of them.
static void attend(const trd_attention_desc *desc, const double *query, const double *k,
                   const double *v, int64_t seen, double *out)
{
    int64_t value_width = desc->v.shape[2];
    int64_t k_stride = desc->k.shape[1] * desc->k.shape[2];
    int64_t v_stride = desc->v.shape[1] * value_width;

    double largest = -INFINITY, sum = 0;
    for (int64_t j = 0; j < seen; j++)
        largest = fmax(largest, score(desc, query, k + j * k_stride));
    for (int64_t i = 0; i < value_width; i++)
        out[i] = 0;
    for (int64_t j = 0; j < seen; j++) {
        double weight = exp(score(desc, query, k + j * k_stride) - largest);
        sum += weight;
        for (int64_t i = 0; i < value_width; i++)
            out[i] += weight * v[j * v_stride + i];
    }
    for (int64_t i = 0; seen > 0 && i < value_width; i++)
        out[i] /= sum;
}

// How many of its sequence's keys query `i` sees. Less than one means none.
static int64_t keys_seen(const trd_attention_desc *desc, int64_t i, int64_t queries, int64_t keys)
{
    if (!desc->causal)
        return keys;
    return desc->alignment == TRD_ALIGN_ENDS ? i + keys - queries + 1 : i < keys ? i + 1 : keys;
}

void trd_reference_attention(const trd_attention_desc *desc, const double *q, const double *k,
                             const double *v, const double *q_starts, const double *kv_starts,
                             double *out)
{
    int64_t heads = desc->q.shape[1], kv_heads = desc->k.shape[1];
    int64_t width = desc->q.shape[2], value_width = desc->v.shape[2];
    int64_t sequences = q_starts ? desc->q_starts.shape[0] - 1 : 1;
    const double all_queries[] = {0, (double)desc->q.shape[0]};
    const double all_keys[] = {0, (double)desc->k.shape[0]};
    if (!kv_starts)
        kv_starts = q_starts ? q_starts : all_keys;
    if (!q_starts)
        q_starts = all_queries;

    for (int64_t s = 0; s < sequences; s++) {
        int64_t queries = (int64_t)(q_starts[s + 1] - q_starts[s]);
        int64_t keys = (int64_t)(kv_starts[s + 1] - kv_starts[s]);
        for (int64_t i = 0; i < queries; i++) {
            for (int64_t head = 0; head < heads; head++) {
                int64_t row = ((int64_t)q_starts[s] + i) * heads + head;
                int64_t kv_row = (int64_t)kv_starts[s] * kv_heads + head / (heads / kv_heads);
                attend(desc, q + row * width, k + kv_row * width, v + kv_row * value_width,
                       keys_seen(desc, i, queries, keys), out + row * value_width);
            }
        }
    }
}
