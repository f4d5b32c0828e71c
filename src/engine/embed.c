// Embedding inputs that are all at hand. This needs no thread: the next batch is tokenized while
// the device runs the last.
#include "common/fail.h"
#include "engine/results.h"

typedef struct job {
    trd_request request;
    const trd_input *inputs;
    size_t count;
    size_t next;        // the first input that is in no batch
    bool waiting;       // it is already the request's sequence, for which a batch had no room
    trd_status refusal; // of that input, to be returned once all before it have their vectors
    trd_error reason;
    trd_batch batches[TRD_LANES];
    float *vectors; // the first row that is not filled
} job;

static void fill(job *work, trd_batch *batch)
{
    trd_request *request = &work->request;
    trd_batch_clear(batch);
    while (work->next < work->count && work->refusal == TRD_OK) {
        if (!work->waiting)
            work->refusal =
                trd_request_take(request, &work->inputs[work->next], false, &work->reason);
        if (work->refusal != TRD_OK)
            return;
        work->waiting =
            !trd_batch_has_room(batch, &request->sequence, request->embedder->batch_limit);
        if (work->waiting)
            return;
        work->refusal = trd_batch_add(batch, &request->sequence, &work->reason);
        work->next++;
    }
}

static trd_status store(void *context, const float *vectors, size_t count, size_t dimensions,
                        trd_error *error)
{
    (void)error;
    job *work = context;
    memcpy(work->vectors, vectors, count * dimensions * sizeof *vectors);
    work->vectors += count * dimensions;
    return TRD_OK;
}

static trd_status run(job *work, trd_error *error)
{
    _Static_assert(TRD_LANES == 2, "the lanes take turns");
    trd_embedder *embedder = work->request.embedder;
    for (size_t lane = 0;; lane = !lane) {
        trd_batch *batch = &work->batches[lane];
        const trd_batch *previous = &work->batches[!lane];
        fill(work, batch);
        if (batch->spans.count > 0)
            TRD_TRY(trd_passes_start(embedder->passes, lane, batch, error));
        if (previous->spans.count > 0)
            TRD_TRY(trd_results_deliver(&work->request, !lane, previous, store, work, error));
        if (batch->spans.count == 0)
            break;
    }
    embedder->report.fault = work->request.fault;
    if (work->refusal != TRD_OK)
        return TRD_FAIL(error, work->refusal, "%s", work->reason.message);
    return TRD_OK;
}

trd_status trd_embed(trd_embedder *embedder, const trd_embed_desc *desc, const trd_input *inputs,
                     size_t count, float *vectors, trd_error *error)
{
    job work = {.inputs = inputs, .count = count};
    work.vectors = vectors;
    trd_status status = trd_request_begin(&work.request, embedder, desc, error);
    if (status == TRD_OK && count > 0 && (!inputs || !vectors))
        status = TRD_FAIL(error, TRD_INVALID, "the inputs or the place for their vectors is NULL");
    if (status == TRD_OK)
        status = run(&work, error);
    for (size_t lane = 0; lane < TRD_LANES; lane++)
        trd_batch_release(&work.batches[lane]);
    trd_request_end(&work.request);
    return status;
}

static trd_status run_tokens(trd_request *request, const trd_input *input, trd_batch *batch,
                             trd_error *error)
{
    trd_status status = trd_request_take(request, input, true, error);
    request->embedder->report.fault = request->fault;
    TRD_TRY(status);
    TRD_TRY(trd_batch_add(batch, &request->sequence, error));
    const float *embeddings = input->kind == TRD_INPUT_EMBEDDINGS ? input->data : NULL;
    return trd_results_of_tokens(request, batch, embeddings, error);
}

trd_status trd_embed_tokens(trd_embedder *embedder, const trd_embed_desc *desc,
                            const trd_input *input, const float **states, size_t *tokens,
                            trd_error *error)
{
    if (!input || !states || !tokens)
        return TRD_FAIL(error, TRD_INVALID, "the input or a place for the result is NULL");
    trd_request request;
    trd_batch batch = {0};
    trd_status status = trd_request_begin(&request, embedder, desc, error);
    if (status == TRD_OK)
        status = run_tokens(&request, input, &batch, error);
    *states = status == TRD_OK ? embedder->results.items : NULL;
    *tokens = status == TRD_OK ? batch.ids.count : 0;
    trd_batch_release(&batch);
    trd_request_end(&request);
    return status;
}
