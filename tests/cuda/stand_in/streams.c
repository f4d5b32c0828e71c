// The stand-in's streams, events and graphs. All work is done at once, and takes a millisecond.
#include "stand_in.h"

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    IN_CONTEXT();
    *stream = stand_in_make(sizeof **stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    INSIST(!stream->capturing);
    return stand_in_drop(stream);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    IN_CONTEXT();
    INSIST(!stream || !stream->capturing);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    IN_CONTEXT();
    *status = stream && stream->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                          : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    IN_CONTEXT();
    INSIST(stream && !stream->capturing);
    stream->capturing = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    INSIST(stream->capturing);
    stream->capturing = false;
    IN_CONTEXT();
    *graph = stand_in_make(1);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags)
{
    IN_CONTEXT();
    *ready = stand_in_make(1);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream)
{
    IN_CONTEXT();
    INSIST(ready && (!stream || !stream->capturing));
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    return stand_in_drop(graph);
}

CUresult cuGraphExecDestroy(CUgraphExec ready)
{
    return stand_in_drop(ready);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    IN_CONTEXT();
    *event = stand_in_make(1);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    return stand_in_drop(event);
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    IN_CONTEXT();
    INSIST(event && (flags == CU_EVENT_RECORD_EXTERNAL) == (stream && stream->capturing));
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    IN_CONTEXT();
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    IN_CONTEXT();
    INSIST(start && end);
    *milliseconds = 1;
    return CUDA_SUCCESS;
}
