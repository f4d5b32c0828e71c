// The CPU driver. Buffers are host memory, a kernel is a function called once for each group, and
// all work is done by the time that the call which starts it returns.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/fail.h"
#include "drivers/cpu/host.h"
#include "drivers/cpu/memory.h"
#include "drivers/cpu/threads.h"

typedef struct state {
    trd_threads *threads;
    trd_cpu_blocks blocks;
} state;

struct trd_list {
    trd_backend *backend;
    const trd_dispatch *dispatches;
    size_t count;
    bool time_each;
    double seconds[]; // of each dispatch, or one entry for all
};

static state *state_of(const trd_backend *backend)
{
    return backend->state;
}

static trd_status visit_devices(trd_facts_visitor *visit, void *context, trd_error *error)
{
    (void)error;
    trd_facts facts = trd_host_facts(0, 0);
    visit(&facts, context);
    return TRD_OK;
}

static trd_status open_device(trd_backend *backend, const trd_open_request *request,
                              trd_error *error)
{
    if (request->index > 0)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "there is no device cpu:%d; use \"cpu\"",
                        request->index);
    backend->facts = trd_host_facts(request->threads, request->without);
    state *own = backend->state = calloc(1, sizeof *own);
    if (!own)
        return TRD_NO_MEMORY(error);
    return trd_threads_create(backend->facts.caps.units, TRD_CPU_SHARED_BYTES, &own->threads,
                              error);
}

static void close_device(trd_backend *backend)
{
    state *own = state_of(backend);
    if (!own)
        return;
    trd_threads_destroy(own->threads);
    free(own->blocks.items);
    free(own);
}

static trd_status wait_for_device(trd_backend *backend, trd_error *error)
{
    (void)backend;
    (void)error;
    return TRD_OK;
}

static trd_status allocate(trd_buffer *buffer, trd_error *error)
{
    if (buffer->size > buffer->backend->facts.max_buffer ||
        !trd_cpu_allocate(&state_of(buffer->backend)->blocks, buffer))
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                        "cpu: no memory for a buffer of %" PRIu64 " bytes", buffer->size);
    buffer->address = (uintptr_t)buffer->host;
    buffer->backend->memory_used += buffer->size;
    return TRD_OK;
}

static void release(trd_buffer *buffer)
{
    if (buffer->adopted || !buffer->host)
        return;
    trd_cpu_release(&state_of(buffer->backend)->blocks, buffer);
    buffer->backend->memory_used -= buffer->size;
}

static trd_status write_buffer(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                               trd_error *error)
{
    (void)error;
    if (size > 0)
        memmove((char *)buffer->host + offset, data, size);
    return TRD_OK;
}

static trd_status read_buffer(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                              trd_error *error)
{
    (void)error;
    if (size > 0)
        memmove(data, (const char *)buffer->host + offset, size);
    return TRD_OK;
}

// Its items run on from one dispatch to the next.
typedef struct job {
    const trd_dispatch *dispatches;
    uint32_t threads;
} job;

static void run_group(const void *context, uint32_t item, int64_t previous, void *scratch)
{
    const job *whole = context;
    const trd_dispatch *dispatch = whole->dispatches;
    for (; item >= dispatch->groups; dispatch++) {
        item -= dispatch->groups;
        previous -= dispatch->groups;
    }
    const trd_kernel *kernel = &dispatch->pipeline->kernel;
    kernel->host(&(trd_group){
        .params = dispatch->params,
        .constants = kernel->constants,
        .tile = &kernel->tile,
        .index = dispatch->first_group + item,
        .shared = scratch,
        .previous =
            previous < 0 || previous >= dispatch->groups ? -1 : dispatch->first_group + previous,
        .threads = whole->threads,
    });
}

static void run_job(const trd_backend *backend, const trd_dispatch *dispatches, uint32_t groups)
{
    job whole = {dispatches, backend->facts.caps.units};
    trd_threads_run(state_of(backend)->threads, run_group, &whole, groups);
}

static trd_status launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error)
{
    (void)error;
    run_job(backend, dispatch, dispatch->groups);
    return TRD_OK;
}

static size_t count_times(size_t dispatches, bool time_each)
{
    return time_each ? dispatches : 1;
}

static trd_status list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error)
{
    *list = calloc(1, sizeof **list + count_times(count, time_each) * sizeof(double));
    if (!*list)
        return TRD_NO_MEMORY(error);
    **list = (trd_list){backend, dispatches, count, time_each};
    return TRD_OK;
}

static void list_destroy(trd_list *list)
{
    free(list);
}

// Dispatches with no barrier between them are one job. Gives the first that is not part of it.
static size_t run_together(const trd_list *list, size_t first)
{
    size_t end = first + 1;
    uint32_t groups = list->dispatches[first].groups;
    while (end < list->count && !list->dispatches[end].barrier && !list->time_each &&
           list->dispatches[end].groups <= UINT32_MAX - groups)
        groups += list->dispatches[end++].groups;
    run_job(list->backend, &list->dispatches[first], groups);
    return end;
}

static trd_status list_submit(trd_list *list, trd_error *error)
{
    (void)error;
    double start = trd_now();
    for (size_t i = 0, next; i < list->count; i = next) {
        next = run_together(list, i);
        if (list->time_each) {
            double now = trd_now();
            list->seconds[i] = now - start;
            start = now;
        }
    }
    if (!list->time_each)
        list->seconds[0] = trd_now() - start;
    return TRD_OK;
}

static trd_status list_wait(trd_list *list, trd_error *error)
{
    return wait_for_device(list->backend, error);
}

static trd_status list_seconds(trd_list *list, double *seconds, trd_error *error)
{
    (void)error;
    for (size_t i = 0; i < count_times(list->count, list->time_each); i++)
        seconds[i] = list->seconds[i];
    return TRD_OK;
}

const trd_driver trd_cpu_driver = {
    .name = "cpu",
    .visit = visit_devices,
    .open = open_device,
    .close = close_device,
    .wait = wait_for_device,
    .allocate = allocate,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .launch = launch,
    .list_create = list_create,
    .list_destroy = list_destroy,
    .list_submit = list_submit,
    .list_wait = list_wait,
    .list_seconds = list_seconds,
};
