// Command lists as CUDA graphs: a chain of kernels, each of which may start before the last ends.
//
// A graph is built node by node. While a stream is captured, no thread of the program may
// synchronize the device: that call would fail, and spoil the capture too.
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

static const char making[] = "making a graph";

static CUevent last_event(const trd_list *list)
{
    return list->events[list->event_count - 1];
}

// Both of these put a node after `*last`, which is NULL in an empty graph, and make it the last.
static trd_status add_event(const trd_cu_api *cu, CUgraph graph, CUevent event, CUgraphNode *last,
                            trd_error *error)
{
    CUgraphNode before = *last;
    TRD_CU_TRY(cu,
               GraphAddEventRecordNode(last, graph, before ? &before : NULL, before != NULL, event),
               making, error);
    return TRD_OK;
}

static trd_status add_kernel(const trd_cu_api *cu, CUgraph graph, const trd_dispatch *dispatch,
                             bool overlaps, CUgraphNode *last, trd_error *error)
{
    static const CUgraphEdgeData early = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                          .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    trd_cu_call call;
    TRD_TRY(trd_cu_call_of(cu, dispatch, &call, error));
    CUgraphNode before = *last;
    bool follows = before && !overlaps;
    TRD_CU_TRY(cu, GraphAddKernelNode(last, graph, follows ? &before : NULL, follows, &call.node),
               making, error);
    if (call.cluster.id != CU_LAUNCH_ATTRIBUTE_IGNORE)
        TRD_CU_TRY(cu, GraphKernelNodeSetAttribute(*last, call.cluster.id, &call.cluster.value),
                   making, error);
    if (before && overlaps)
        TRD_CU_TRY(cu, add_edges(graph, &before, last, &early, 1), making, error);
    return TRD_OK;
}

static trd_status add_nodes(const trd_list *list, CUgraph graph, const trd_dispatch *dispatches,
                            size_t count, trd_error *error)
{
    const trd_cu_api *cu = &list->gpu->cu;
    bool overlaps = list->gpu->overlaps && !list->time_each;
    CUgraphNode last = NULL;
    for (size_t i = 0; i <= count; i++) {
        if (list->time_each)
            TRD_TRY(add_event(cu, graph, list->events[i + 1], &last, error));
        if (i < count)
            TRD_TRY(trd_within(dispatches[i].pipeline->name,
                               add_kernel(cu, graph, &dispatches[i], overlaps, &last, error),
                               error));
    }
    return TRD_OK;
}

static trd_status build(trd_list *list, const trd_dispatch *dispatches, size_t count,
                        trd_error *error)
{
    const trd_cu_api *cu = &list->gpu->cu;
    for (size_t i = 0; i < list->event_count; i++) {
        CUevent event;
        TRD_CU_TRY(cu, EventCreate(&event, CU_EVENT_DEFAULT), making, error);
        list->events[i] = event;
    }

    CUgraph graph;
    CUgraphExec ready = NULL;
    TRD_CU_TRY(cu, GraphCreate(&graph, 0), making, error);
    trd_status status = add_nodes(list, graph, dispatches, count, error);
    if (status == TRD_OK)
        status = trd_cu_check(cu, cu->GraphInstantiateWithFlags(&ready, graph, 0), making, error);
    cu->GraphDestroy(graph);
    list->graph = status == TRD_OK ? ready : NULL;
    return status;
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
