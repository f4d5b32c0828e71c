// Command lists as CUDA graphs: a chain of kernels, each of which may start before the last ends.
#include <stdlib.h>

#include "drivers/cuda/gpu.h"

struct trd_list {
    const trd_cu_gpu *gpu;
    CUgraphExec graph;
    bool time_each;
    // One before the graph and one after it. With `time_each`, the graph itself records one before
    // each dispatch and one after the last, and they come between those two.
    size_t event_count;
    CUevent events[];
};

static CUevent last_event(const trd_list *list)
{
    return list->events[list->event_count - 1];
}

static trd_status record(const trd_list *list, const trd_dispatch *dispatches, size_t count,
                         trd_error *error)
{
    const trd_cu_gpu *gpu = list->gpu;
    for (size_t i = 0; i <= count; i++) {
        if (list->time_each)
            TRD_CU_TRY(&gpu->cu,
                       EventRecordWithFlags(list->events[i + 1], gpu->own_stream,
                                            CU_EVENT_RECORD_EXTERNAL),
                       "recording", error);
        if (i < count)
            TRD_TRY(trd_cu_dispatch(gpu, &dispatches[i], gpu->own_stream,
                                    gpu->overlaps && !list->time_each, error));
    }
    return TRD_OK;
}

static trd_status build(trd_list *list, const trd_dispatch *dispatches, size_t count,
                        trd_error *error)
{
    const trd_cu_gpu *gpu = list->gpu;
    const trd_cu_api *cu = &gpu->cu;
    const char *doing = "making a graph";
    for (size_t i = 0; i < list->event_count; i++) {
        CUevent event;
        TRD_CU_TRY(cu, EventCreate(&event, CU_EVENT_DEFAULT), doing, error);
        list->events[i] = event;
    }

    TRD_CU_TRY(cu, StreamBeginCapture(gpu->own_stream, CU_STREAM_CAPTURE_MODE_RELAXED), doing,
               error);
    trd_status status = record(list, dispatches, count, error);
    CUgraph graph;
    CUgraphExec ready = NULL;
    CUresult result = cu->StreamEndCapture(gpu->own_stream, &graph);
    if (result == CUDA_SUCCESS) {
        if (status == TRD_OK)
            result = cu->GraphInstantiateWithFlags(&ready, graph, 0);
        cu->GraphDestroy(graph);
    }
    list->graph = result == CUDA_SUCCESS ? ready : NULL;
    return status == TRD_OK ? trd_cu_check(cu, result, doing, error) : status;
}

trd_status trd_cu_list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error)
{
    size_t events = time_each ? count + 3 : 2;
    trd_list *made = calloc(1, sizeof *made + events * sizeof(CUevent));
    if (!made)
        return TRD_NO_MEMORY(error);
    made->gpu = trd_cu_gpu_of(backend);
    made->time_each = time_each;
    made->event_count = events;
    trd_cu_visit visit = trd_cu_enter(made->gpu);
    trd_status status = trd_cu_leave(visit, build(made, dispatches, count, error));
    if (status == TRD_OK)
        *list = made;
    else
        trd_cu_list_destroy(made);
    return status;
}

void trd_cu_list_destroy(trd_list *list)
{
    const trd_cu_api *cu = &list->gpu->cu;
    trd_cu_visit visit = trd_cu_enter(list->gpu);
    if (list->graph)
        cu->GraphExecDestroy(list->graph);
    for (size_t i = 0; i < list->event_count && list->events[i]; i++)
        cu->EventDestroy(list->events[i]);
    trd_cu_leave(visit, TRD_OK);
    free(list);
}

static trd_status submit(const trd_list *list, trd_error *error)
{
    const trd_cu_api *cu = &list->gpu->cu;
    CUstream stream = list->gpu->stream;
    const char *doing = "submitting";
    TRD_TRY(trd_cu_refuse_capture(list->gpu, "submit", error));
    TRD_CU_TRY(cu, EventRecordWithFlags(list->events[0], stream, 0), doing, error);
    TRD_CU_TRY(cu, GraphLaunch(list->graph, stream), doing, error);
    TRD_CU_TRY(cu, EventRecordWithFlags(last_event(list), stream, 0), doing, error);
    return TRD_OK;
}

trd_status trd_cu_list_submit(trd_list *list, trd_error *error)
{
    trd_cu_visit visit = trd_cu_enter(list->gpu);
    return trd_cu_leave(visit, submit(list, error));
}

trd_status trd_cu_list_wait(trd_list *list, trd_error *error)
{
    const trd_cu_api *cu = &list->gpu->cu;
    trd_cu_visit visit = trd_cu_enter(list->gpu);
    CUresult result = cu->EventSynchronize(last_event(list));
    return trd_cu_leave(visit, trd_cu_check(cu, result, "waiting", error));
}

trd_status trd_cu_list_seconds(trd_list *list, double *seconds, trd_error *error)
{
    const trd_cu_api *cu = &list->gpu->cu;
    const CUevent *events = list->events + list->time_each;
    size_t spans = list->time_each ? list->event_count - 3 : 1;
    trd_cu_visit visit = trd_cu_enter(list->gpu);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < spans && result == CUDA_SUCCESS; i++) {
        float milliseconds = 0;
        result = cu->EventElapsedTime(&milliseconds, events[i], events[i + 1]);
        seconds[i] = milliseconds / 1e3;
    }
    return trd_cu_leave(visit, trd_cu_check(cu, result, "reading the clock", error));
}
