#include "runtime/pipelines.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/fail.h"
#include "common/numbers.h"

enum { MAX_COMPILERS = 16 };

trd_status trd_pipeline_find(trd_device *device, const trd_kernel *kernel, const char *name,
                             trd_pipeline **pipeline, trd_error *error)
{
    for (size_t i = 0; i < device->pipelines.count; i++) {
        *pipeline = device->pipelines.items[i];
        if (memcmp(&(*pipeline)->kernel, kernel, sizeof *kernel) == 0)
            return TRD_OK;
    }
    if (!TRD_RESERVE(device->pipelines, 1) || !(*pipeline = malloc(sizeof **pipeline)))
        return TRD_NO_MEMORY(error);
    **pipeline = (trd_pipeline){*kernel, name, .loaded = !device->backend.driver->load};
    device->pipelines.items[device->pipelines.count++] = *pipeline;
    return TRD_OK;
}

// Pipelines that several threads take in turn.
typedef struct batch {
    trd_backend *backend;
    trd_pipeline **pipelines;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    trd_error failure; // the first
} batch;

static void *load_some(void *argument)
{
    batch *work = argument;
    for (size_t i; !work->failed && (i = work->next++) < work->count;) {
        trd_error error;
        trd_pipeline *pipeline = work->pipelines[i];
        pipeline->loaded = work->backend->driver->load(work->backend, pipeline, &error) == TRD_OK;
        if (!pipeline->loaded && !atomic_exchange(&work->failed, true))
            work->failure = error;
    }
    return NULL;
}

// Moves one of each pipeline that is not loaded to the front, and counts them.
static size_t keep_unloaded(trd_pipeline **pipelines, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        trd_pipeline *pipeline = pipelines[i];
        bool needed = !pipeline->loaded;
        for (size_t j = 0; needed && j < kept; j++)
            needed = pipelines[j] != pipeline;
        if (needed) {
            pipelines[i] = pipelines[kept];
            pipelines[kept++] = pipeline;
        }
    }
    return kept;
}

trd_status trd_pipelines_load(trd_device *device, trd_pipeline **wanted, size_t count,
                              trd_error *error)
{
    batch work = {&device->backend, wanted, .count = keep_unloaded(wanted, count)};
    if (work.count == 0)
        return TRD_OK;
    int64_t compilers = trd_min(trd_min((int64_t)work.count, trd_processor_count()), MAX_COMPILERS);
    pthread_t helpers[MAX_COMPILERS];
    int64_t started = 0; // if a thread does not start, the others do its share
    while (started < compilers - 1 &&
           pthread_create(&helpers[started], NULL, load_some, &work) == 0)
        started++;
    load_some(&work);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return work.failed ? TRD_FAIL(error, work.failure.status, "%s", work.failure.message) : TRD_OK;
}

void trd_pipelines_destroy(trd_device *device)
{
    for (size_t i = 0; i < device->pipelines.count; i++) {
        trd_pipeline *pipeline = device->pipelines.items[i];
        if (pipeline->loaded && device->backend.driver->unload)
            device->backend.driver->unload(&device->backend, pipeline);
        free(pipeline);
    }
    free(device->pipelines.items);
}
