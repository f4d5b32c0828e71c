// An open CUDA device, and the parts of the driver that work on one.
#ifndef TRD_DRIVERS_CUDA_GPU_H
#define TRD_DRIVERS_CUDA_GPU_H

#include "drivers/cuda/api.h"
#include "drivers/driver.h"

typedef struct trd_cu_gpu {
    trd_cu_api cu;
    CUdevice device;
    CUcontext context;
    CUstream own_stream;
    CUstream stream; // where work goes
    bool overlaps;   // a kernel may start before the last has ended
} trd_cu_gpu;

static inline trd_cu_gpu *trd_cu_gpu_of(const trd_backend *backend)
{
    return backend->state;
}

// Whatever calls CUDA does so between these two. They make the device's context current, and let
// the thread allocate and wait while a stream that is not involved is capturing.
typedef struct trd_cu_visit {
    const trd_cu_api *cu;
    bool pushed;
    CUstreamCaptureMode mode;
} trd_cu_visit;

trd_cu_visit trd_cu_enter(const trd_cu_gpu *gpu);
// Passes `status` on.
trd_status trd_cu_leave(trd_cu_visit visit, trd_status status);

// Fails if the device's stream is capturing, since `what`, as in "wait", would spoil the capture.
trd_status trd_cu_refuse_capture(const trd_cu_gpu *gpu, const char *what, trd_error *error);

// A trd_pipeline's handle.
typedef struct trd_cu_pipeline {
    CUmodule module;
    CUfunction function;
} trd_cu_pipeline;

// A dispatch as CUDA takes it. `node` points into the rest, so this must not be moved.
typedef struct trd_cu_call {
    CUtensorMap maps[TRD_MAX_MAPS];
    void *arguments[2];
    CUDA_KERNEL_NODE_PARAMS node;
    CUlaunchAttribute cluster; // with the id CU_LAUNCH_ATTRIBUTE_IGNORE for none
} trd_cu_call;

// Within a visit.
trd_status trd_cu_call_of(const trd_cu_api *cu, const trd_dispatch *dispatch, trd_cu_call *call,
                          trd_error *error);

// The functions of trd_driver.
trd_status trd_cu_wait(trd_backend *backend, trd_error *error);
trd_status trd_cu_allocate(trd_buffer *buffer, trd_error *error);
void trd_cu_release(trd_buffer *buffer);
trd_status trd_cu_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                        trd_error *error);
trd_status trd_cu_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       trd_error *error);
trd_status trd_cu_load(trd_backend *backend, trd_pipeline *pipeline, trd_error *error);
void trd_cu_unload(trd_backend *backend, trd_pipeline *pipeline);
trd_status trd_cu_launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error);
trd_status trd_cu_list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error);
void trd_cu_list_destroy(trd_list *list);
trd_status trd_cu_list_submit(trd_list *list, trd_error *error);
trd_status trd_cu_list_wait(trd_list *list, trd_error *error);
trd_status trd_cu_list_seconds(trd_list *list, double *seconds, trd_error *error);

#endif
