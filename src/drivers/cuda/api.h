// CUDA's driver API, opened at run time.
#ifndef TRD_DRIVERS_CUDA_API_H
#define TRD_DRIVERS_CUDA_API_H

#include "common/fail.h"
#include "drivers/cuda/edges.h"

// Each function, with the suffix of the version that CUDA 12.0 has. cuda.h may name a later one.
#define TRD_CU_FUNCTIONS(X)                                                                        \
    X(Init, )                                                                                      \
    X(DriverGetVersion, )                                                                          \
    X(GetErrorString, )                                                                            \
    X(DeviceGet, )                                                                                 \
    X(DeviceGetCount, )                                                                            \
    X(DeviceGetName, )                                                                             \
    X(DeviceGetAttribute, )                                                                        \
    X(DeviceTotalMem, _v2)                                                                         \
    X(DevicePrimaryCtxRetain, )                                                                    \
    X(DevicePrimaryCtxRelease, _v2)                                                                \
    X(CtxPushCurrent, _v2)                                                                         \
    X(CtxPopCurrent, _v2)                                                                          \
    X(ThreadExchangeStreamCaptureMode, )                                                           \
    X(StreamCreate, )                                                                              \
    X(StreamDestroy, _v2)                                                                          \
    X(StreamSynchronize, )                                                                         \
    X(StreamIsCapturing, )                                                                         \
    X(MemAlloc, _v2)                                                                               \
    X(MemFree, _v2)                                                                                \
    X(MemHostAlloc, )                                                                              \
    X(MemHostGetDevicePointer, _v2)                                                                \
    X(MemFreeHost, )                                                                               \
    X(MemcpyHtoDAsync, _v2)                                                                        \
    X(MemcpyDtoHAsync, _v2)                                                                        \
    X(PointerGetAttribute, )                                                                       \
    X(ModuleLoadDataEx, )                                                                          \
    X(ModuleUnload, )                                                                              \
    X(ModuleGetFunction, )                                                                         \
    X(FuncSetAttribute, )                                                                          \
    X(TensorMapEncodeTiled, )                                                                      \
    X(LaunchKernelEx, )                                                                            \
    X(GraphCreate, )                                                                               \
    X(GraphAddKernelNode, _v2)                                                                     \
    X(GraphKernelNodeSetAttribute, )                                                               \
    X(GraphAddEventRecordNode, )                                                                   \
    X(GraphInstantiateWithFlags, )                                                                 \
    X(GraphLaunch, )                                                                               \
    X(GraphDestroy, )                                                                              \
    X(GraphExecDestroy, )                                                                          \
    X(EventCreate, )                                                                               \
    X(EventDestroy, _v2)                                                                           \
    X(EventRecordWithFlags, )                                                                      \
    X(EventSynchronize, )                                                                          \
    X(EventElapsedTime, )

typedef struct trd_cu_api {
#define TRD_CU_POINTER(name, suffix) __typeof__(cu##name) *(name);
    TRD_CU_FUNCTIONS(TRD_CU_POINTER)
    __typeof__(cuGraphAddDependencies_v2) *add_edges; // NULL before TRD_CU_EDGES_VERSION
    int version;                                      // 12030 for CUDA 12.3
} trd_cu_api;

// TRD_UNSUPPORTED if there is no driver, or it finds no card. The library stays loaded, as it has
// threads of its own.
trd_status trd_cu_api_open(trd_cu_api *cu, trd_error *error);

// `doing` ends the message, as in "launching a kernel".
trd_status trd_cu_check(const trd_cu_api *cu, CUresult result, const char *doing, trd_error *error);

#define TRD_CU_TRY(cu, call, doing, error) TRD_TRY(trd_cu_check(cu, (cu)->call, doing, error))

#endif
