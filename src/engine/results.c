// Finishing vectors and hidden states.
#include "engine/results.h"

#include <math.h>

#include "common/fail.h"

// In double, where no sum of squared floats overflows: it is finite exactly if every entry is.
static double sum_squares(const float *values, int64_t count)
{
    enum { WAYS = 8 }; // separate sums, which the compiler can keep in vector registers
    double sums[WAYS] = {0};
    int64_t i = 0;
    for (; i + WAYS <= count; i += WAYS)
        for (int64_t way = 0; way < WAYS; way++)
            sums[way] += (double)values[i + way] * values[i + way];
    double total = 0;
    for (; i < count; i++)
        total += (double)values[i] * values[i];
    for (int64_t way = 0; way < WAYS; way++)
        total += sums[way];
    return total;
}

// False if the row is not finite.
static bool finish_vector(const trd_request *request, const float *row, float *vector)
{
    const double least_length = 1e-12; // as in PyTorch, so that zeros stay zeros
    double squares =
        sum_squares(row, request->normalized ? request->normalized : request->dimensions);
    double scale = request->normalized ? 1 / fmax(sqrt(squares), least_length) : 1;
    for (int64_t i = 0; i < request->dimensions; i++)
        vector[i] = (float)(row[i] * scale);
    return isfinite(squares);
}

static void count_result(trd_embed_report *report, const trd_batch_span *span)
{
    report->inputs++;
    report->tokens += (uint64_t)span->length;
    report->truncated += span->truncated;
}

static trd_status fail_not_finite(trd_embedder *embedder, trd_error *error)
{
    trd_type precision = embedder->info.precision;
    embedder->report.fault = TRD_FAULT_NOT_FINITE;
    return TRD_FAIL(error, TRD_UNSUPPORTED, "the model's result is not finite in %s: %s",
                    trd_type_name(precision),
                    precision == TRD_F16 ? "its activations may need the range of bf16 or f32"
                                         : "its weights may be damaged, so download them again");
}

trd_status trd_results_deliver(const trd_request *request, size_t lane, const trd_batch *batch,
                               trd_embed_sink *sink, void *context, trd_error *error)
{
    trd_embedder *embedder = request->embedder;
    size_t dimensions = (size_t)request->dimensions;
    size_t width = (size_t)(embedder->settings.poolings.count * embedder->config.hidden);
    const float *rows;
    TRD_TRY(trd_passes_finish(embedder->passes, lane, &rows, error));
    if (!TRD_RESERVE(embedder->results, batch->spans.count * dimensions))
        return TRD_NO_MEMORY(error);

    float *vectors = embedder->results.items;
    size_t count = 0;
    while (count < batch->spans.count &&
           finish_vector(request, rows + count * width, vectors + count * dimensions))
        count_result(&embedder->report, &batch->spans.items[count++]);
    if (count > 0)
        TRD_TRY(sink(context, vectors, count, dimensions, error));
    return count == batch->spans.count ? TRD_OK : fail_not_finite(embedder, error);
}

trd_status trd_results_of_tokens(const trd_request *request, const trd_batch *batch,
                                 const float *embeddings, trd_error *error)
{
    trd_embedder *embedder = request->embedder;
    int64_t count = (int64_t)batch->ids.count * embedder->config.hidden;
    if (embeddings && !isfinite(sum_squares(embeddings, count))) {
        embedder->report.fault = TRD_FAULT_MALFORMED;
        return TRD_FAIL(error, TRD_INVALID, "the input embeddings hold a NaN or an infinity");
    }
    if (!TRD_RESERVE(embedder->results, (size_t)count))
        return TRD_NO_MEMORY(error);
    TRD_TRY(trd_passes_states(embedder->passes, batch, embeddings, embedder->results.items, error));
    if (!isfinite(sum_squares(embedder->results.items, count)))
        return fail_not_finite(embedder, error);
    count_result(&embedder->report, &batch->spans.items[0]);
    return TRD_OK;
}
