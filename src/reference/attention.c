// Dense attention, one query and one head at a time.
#include "common/numbers.h"
#include "reference/attend.h"
#include "reference/reference.h"

// Tokens are counted through the whole tensor, in a batch too.
typedef struct span {
    int64_t first, count;
} span;

typedef struct sequence {
    int64_t index;
    span queries, keys;
} sequence;

// The length of an axis, where the last is 1. One that the tensor lacks is 1 long.
static int64_t from_end(const trd_tensor *tensor, int32_t axis)
{
    return axis <= tensor->rank ? tensor->shape[tensor->rank - axis] : 1;
}

static span span_of(const trd_tensor *tensor, const double *starts, int64_t s)
{
    if (starts)
        return (span){(int64_t)starts[s], (int64_t)(starts[s + 1] - starts[s])};
    return (span){s * from_end(tensor, 3), from_end(tensor, 3)};
}

static double mask_at(const trd_tensor *mask, const double *values, const int64_t place[4])
{
    int64_t index = 0;
    for (int32_t axis = 0; axis < 4; axis++) {
        int64_t length = from_end(mask, 4 - axis);
        index = index * length + trd_min(place[axis], length - 1);
    }
    if (mask->type == TRD_BOOL)
        return values[index] != 0 ? 0 : -INFINITY;
    return values[index];
}

// What is added to the score of query `i` and key `j`: -inf if it does not see that key.
static double bias(const trd_attention_desc *desc, const trd_reference_attention_data *data,
                   const sequence *s, int64_t head, int64_t i, int64_t j)
{
    int64_t p = desc->alignment == TRD_ALIGN_ENDS ? i + s->keys.count - s->queries.count : i;
    if ((desc->causal || desc->window) && j > p)
        return -INFINITY;
    if (desc->window && p - j >= desc->window)
        return -INFINITY;
    double sum = data->alibi_slopes ? -data->alibi_slopes[head] * fabs((double)(p - j)) : 0;
    if (data->mask)
        sum += mask_at(&desc->mask, data->mask, (int64_t[]){s->index, head, i, j});
    return sum;
}

static void attend(const trd_attention_desc *desc, const trd_reference_attention_data *data,
                   const sequence *s, int64_t i, int64_t head)
{
    int64_t heads = from_end(&desc->q, 2), kv_heads = from_end(&desc->k, 2);
    int64_t width = from_end(&desc->q, 1), value_width = from_end(&desc->v, 1);
    int64_t row = (s->queries.first + i) * heads + head;

    trd_mean mean = trd_mean_start(data->out + row * value_width, value_width);
    for (int64_t j = 0; j < s->keys.count; j++) {
        double added = bias(desc, data, s, head, i, j);
        if (added == -INFINITY)
            continue;
        int64_t kv_row = (s->keys.first + j) * kv_heads + head / (heads / kv_heads);
        double score = trd_score(data->q + row * width, data->k + kv_row * width, width,
                                 desc->scale, desc->softcap);
        trd_mean_add(&mean, score + added, data->v + kv_row * value_width);
    }
    if (data->lse)
        data->lse[row] = trd_mean_lse(&mean);
}

void trd_reference_attention(const trd_attention_desc *desc,
                             const trd_reference_attention_data *data)
{
    int64_t sequences = data->q_starts ? desc->q_starts.shape[0] - 1 : from_end(&desc->q, 4);
    const double *kv_starts = data->kv_starts ? data->kv_starts : data->q_starts;
    for (int64_t index = 0; index < sequences; index++) {
        sequence s = {index, span_of(&desc->q, data->q_starts, index),
                      span_of(&desc->k, kv_starts, index)};
        if (data->kv_lengths)
            s.keys.count = trd_clamp((int64_t)data->kv_lengths[index], 0, s.keys.count);
        for (int64_t i = 0; i < s.queries.count; i++)
            for (int64_t head = 0; head < from_end(&desc->q, 2); head++)
                attend(desc, data, &s, i, head);
    }
}
