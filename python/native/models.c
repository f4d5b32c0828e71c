#include <string.h>

#include "common/fail.h"
#include "native.h"

typedef struct job {
    const trd_input *next, *end; // the source's
    float *vectors;              // the sink's
    const volatile bool *stop;
} job;

static trd_status give(void *context, trd_input *input, bool *end, trd_error *error)
{
    (void)error;
    job *work = context;
    *end = work->next == work->end;
    if (!*end)
        *input = *work->next++;
    return TRD_OK;
}

static trd_status store(void *context, const float *vectors, size_t count, size_t dimensions,
                        trd_error *error)
{
    job *work = context;
    memcpy(work->vectors, vectors, count * dimensions * sizeof *vectors);
    work->vectors += count * dimensions;
    return *work->stop ? TRD_FAIL(error, TRD_INVALID, "interrupted") : TRD_OK;
}

trd_status trd_python_embed_until(trd_embedder *embedder, const trd_embed_desc *desc,
                                  const trd_input *inputs, size_t count, float *vectors,
                                  const volatile bool *stop, trd_error *error)
{
    job work = {.next = inputs, .end = inputs + count, .stop = stop};
    work.vectors = vectors;
    return trd_embed_stream(embedder, desc, give, store, &work, error);
}

trd_status trd_python_hub_open(const char *model, trd_hub_parts parts,
                               const trd_hub_listener *listener, trd_error *error)
{
    return trd_hub_open(model, parts, listener, error);
}
