// The stand-in's streams and events. All work is done at once, and takes a millisecond.
//
// It has no way to begin a capture, which would break the program's other threads: see list.c.
#include "stand_in.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    IN_CONTEXT();
    INSIST(flags == CU_STREAM_NON_BLOCKING); // or it would be tied to the program's legacy stream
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
    INSIST(event && flags == CU_EVENT_RECORD_DEFAULT && (!stream || !stream->capturing));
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
