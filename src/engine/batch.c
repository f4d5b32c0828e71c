// Packing, bucketing and laying out batches.
#include "engine/batch.h"

#include "common/fail.h"
#include "common/numbers.h"

// Finer buckets waste fewer rows, and need more command lists.
enum { BUCKETS_PER_DOUBLING = 16 };

bool trd_batch_has_room(const trd_batch *batch, const trd_sequence *sequence, trd_shape limit)
{
    return batch->spans.count == 0 ||
           ((int64_t)batch->spans.count < limit.sequences &&
            (int64_t)(batch->ids.count + sequence->ids.count) <= limit.tokens);
}

trd_status trd_batch_add(trd_batch *batch, const trd_sequence *sequence, trd_error *error)
{
    size_t length = sequence->ids.count;
    trd_batch_span span = {(int32_t)length, sequence->skip, sequence->truncated};
    if (!TRD_RESERVE(batch->ids, length) || !TRD_PUSH(batch->spans, span))
        return TRD_NO_MEMORY(error);
    memcpy(batch->ids.items + batch->ids.count, sequence->ids.items, length * sizeof(int32_t));
    batch->ids.count += length;
    return TRD_OK;
}

void trd_batch_clear(trd_batch *batch)
{
    batch->ids.count = batch->spans.count = 0;
}

void trd_batch_release(trd_batch *batch)
{
    free(batch->ids.items);
    free(batch->spans.items);
    *batch = (trd_batch){0};
}

trd_shape trd_shape_bucket(trd_shape shape, int64_t granule)
{
    int64_t step = granule;
    while (2 * step * BUCKETS_PER_DOUBLING <= shape.tokens)
        step *= 2;
    int64_t sequences = 1;
    while (sequences < shape.sequences)
        sequences *= 2;
    return (trd_shape){trd_round_up(shape.tokens, step), sequences};
}

trd_shape trd_batch_bucket(const trd_batch *batch, int64_t granule)
{
    trd_shape shape = {(int64_t)batch->ids.count, (int64_t)batch->spans.count};
    return trd_shape_bucket(shape, granule);
}

trd_input_layout trd_input_layout_of(trd_shape shape)
{
    enum { ALIGNMENT = 16 / sizeof(int32_t) };
    trd_input_layout layout = {0};
    layout.positions = layout.ids + trd_round_up(shape.tokens, ALIGNMENT);
    layout.starts = layout.positions + trd_round_up(shape.tokens, ALIGNMENT);
    layout.skip = layout.starts + trd_round_up(shape.sequences + 1, ALIGNMENT);
    layout.count = layout.skip + trd_round_up(shape.sequences, ALIGNMENT);
    return layout;
}

void trd_batch_write(const trd_batch *batch, trd_shape shape, int32_t *inputs)
{
    trd_input_layout layout = trd_input_layout_of(shape);
    memset(inputs, 0, (size_t)layout.count * sizeof *inputs);
    memcpy(inputs + layout.ids, batch->ids.items, batch->ids.count * sizeof *inputs);
    int32_t token = 0;
    for (int64_t i = 0; i < shape.sequences; i++) {
        trd_batch_span span =
            i < (int64_t)batch->spans.count ? batch->spans.items[i] : (trd_batch_span){0};
        for (int32_t position = 0; position < span.length; position++)
            inputs[layout.positions + token++] = position;
        inputs[layout.starts + i + 1] = token;
        inputs[layout.skip + i] = span.skip;
    }
}
