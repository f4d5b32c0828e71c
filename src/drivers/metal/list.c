// Command lists. A command buffer runs only once, so each submission encodes the list again: as one
// command buffer, unless it is cut for the watchdog or each dispatch is to be timed.
#include "drivers/glsl.h"
#include "drivers/metal/gpu.h"

struct trd_list {
    trd_mtl_gpu *gpu;
    const trd_dispatch *dispatches;
    size_t count;
    trd_buffer params;
    uint64_t runs; // that have to end for its last submission to be over
    bool time_each;
    double seconds[];
};

static size_t times_size(size_t count, bool time_each)
{
    return (time_each ? count : 1) * sizeof(double);
}

trd_status trd_mtl_list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                               bool time_each, trd_list **list, trd_error *error)
{
    trd_list *made = malloc(sizeof *made + times_size(count, time_each));
    if (!made)
        return TRD_NO_MEMORY(error);
    *made = (trd_list){trd_mtl_gpu_of(backend), dispatches, count, .time_each = time_each,
                       .params = {backend, .size = trd_stored_size(dispatches, count)}};
    trd_status status = made->params.size ? trd_mtl_allocate(&made->params, error) : TRD_OK;
    if (status == TRD_OK)
        *list = made;
    else
        free(made);
    return status;
}

void trd_mtl_list_destroy(trd_list *list)
{
    trd_mtl_release(&list->params);
    free(list);
}

trd_mtl_work trd_mtl_list_work(const trd_list *list)
{
    return (trd_mtl_work){list->dispatches, list->count, &list->params, 0};
}

trd_status trd_mtl_list_submit(trd_list *list, trd_error *error)
{
    memset(list->seconds, 0, times_size(list->count, list->time_each));
    trd_status status = TRD_OK;
    trd_mtl_work work = trd_mtl_list_work(list);
    for (size_t first = 0; first < list->count && status == TRD_OK; first += work.count) {
        work.dispatches = list->dispatches + first;
        work.count = 1;
        while (!list->time_each && first + work.count < list->count &&
               !work.dispatches[work.count].cut)
            work.count++;
        status =
            trd_mtl_commit(list->gpu, work, &list->seconds[list->time_each ? first : 0], error);
        work.params_offset += trd_stored_size(work.dispatches, work.count);
    }
    list->runs = list->gpu->committed;
    if (status != TRD_OK) // then nobody else waits for the part that was committed
        trd_mtl_list_wait(list, NULL);
    return status;
}

trd_status trd_mtl_list_wait(trd_list *list, trd_error *error)
{
    return trd_mtl_wait_for(list->gpu, list->runs, error);
}

trd_status trd_mtl_list_seconds(trd_list *list, double *seconds, trd_error *error)
{
    (void)error;
    memcpy(seconds, list->seconds, times_size(list->count, list->time_each));
    return TRD_OK;
}
