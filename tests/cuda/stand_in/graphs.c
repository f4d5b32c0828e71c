// The stand-in's graphs. Each must be one chain, in the order in which its nodes were added.
#include "stand_in.h"

struct CUgraphNode_st {
    CUgraphNode before;  // the one that was added last
    bool follows;        // it depends on that
    CUfunction function; // NULL for an event
    unsigned groups;
};

struct CUgraph_st {
    CUgraphNode last;
};

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    IN_CONTEXT();
    *graph = stand_in_make(sizeof **graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    while (graph->last) {
        CUgraphNode node = graph->last;
        graph->last = node->before;
        stand_in_drop(node);
    }
    return stand_in_drop(graph);
}

static CUgraphNode add_node(CUgraph graph, const CUgraphNode *dependencies, size_t count)
{
    INSIST(count == 0 || (count == 1 && graph->last && dependencies[0] == graph->last));
    CUgraphNode node = stand_in_make(sizeof *node);
    *node = (struct CUgraphNode_st){.before = graph->last, .follows = count == 1};
    return graph->last = node;
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph,
                                   const CUgraphNode *dependencies, size_t count, CUevent event)
{
    IN_CONTEXT();
    INSIST(event);
    *node = add_node(graph, dependencies, count);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    IN_CONTEXT();
    INSIST(kernel->gridDimY * kernel->gridDimZ * kernel->blockDimY * kernel->blockDimZ == 1);
    INSIST(kernel->kernelParams && !kernel->extra);
    stand_in_check_groups(kernel->func, kernel->gridDimX, kernel->blockDimX,
                          kernel->sharedMemBytes);
    *node = add_node(graph, dependencies, count);
    (*node)->function = kernel->func;
    (*node)->groups = kernel->gridDimX;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID which,
                                       const CUkernelNodeAttrValue *value)
{
    IN_CONTEXT();
    INSIST(node->function && which == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    stand_in_check_cluster(node->groups, value);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edges, size_t count)
{
    IN_CONTEXT();
    INSIST(count == 1 && (*to)->before == *from && !(*to)->follows);
    INSIST(edges->from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC && edges->to_port == 0 &&
           edges->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
    INSIST(*from && (*from)->function && (*to)->function);
    stand_in_check_overlap((*to)->function);
    (*to)->follows = true;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags)
{
    IN_CONTEXT();
    for (CUgraphNode node = graph->last; node; node = node->before)
        INSIST(node->follows || !node->before);
    *ready = stand_in_make(1);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream)
{
    IN_CONTEXT();
    INSIST(ready && (!stream || !stream->capturing));
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec ready)
{
    return stand_in_drop(ready);
}
