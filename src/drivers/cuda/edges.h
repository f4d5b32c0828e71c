// cuda.h, with what CUDA 12.3 added for a graph's edges if the toolkit is older than that.
#ifndef TRD_DRIVERS_CUDA_EDGES_H
#define TRD_DRIVERS_CUDA_EDGES_H

#include <cuda.h>

#define TRD_CU_EDGES_VERSION 12030

#if CUDA_VERSION < TRD_CU_EDGES_VERSION
enum { CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC = 1, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC = 1 };

typedef struct CUgraphEdgeData {
    unsigned char from_port, to_port, type, reserved[5];
} CUgraphEdgeData;

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edges, size_t count);
#endif

#endif
