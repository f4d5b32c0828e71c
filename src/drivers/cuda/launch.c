// Launching a kernel on a stream, and waiting for the stream.
#include "drivers/cuda/gpu.h"

static CUtensorMapDataType map_type(trd_type type)
{
    switch (type) {
    case TRD_F32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case TRD_F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case TRD_BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case TRD_I32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case TRD_I64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    }
}

static CUtensorMapSwizzle map_swizzle(uint32_t bytes)
{
    switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
    }
}

static CUresult encode_map(const trd_cu_api *cu, const trd_tensor_map *map, CUtensorMap *encoded)
{
    cuuint64_t shape[TRD_MAP_AXES];
    cuuint32_t steps[TRD_MAP_AXES];
    for (size_t axis = 0; axis < TRD_MAP_AXES; axis++) {
        shape[axis] = map->shape[axis];
        steps[axis] = 1;
    }
    void *address = (void *)(uintptr_t)map->address;
    return cu->TensorMapEncodeTiled(
        encoded, map_type(map->type), map->rank, address, shape, map->strides + 1, map->box, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, map_swizzle(map->swizzle),
        CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

trd_status trd_cu_call_of(const trd_cu_api *cu, const trd_dispatch *dispatch, trd_cu_call *call,
                          trd_error *error)
{
    const trd_kernel *kernel = &dispatch->pipeline->kernel;
    const trd_cu_pipeline *loaded = dispatch->pipeline->handle;
    const trd_extras *extras = &dispatch->extras;
    for (uint32_t i = 0; i < extras->map_count; i++)
        TRD_TRY(trd_cu_check(cu, encode_map(cu, &extras->maps[i], &call->maps[i]),
                             "mapping a tensor", error));
    call->arguments[0] = (void *)dispatch->params;
    call->arguments[1] = call->maps;
    call->node = (CUDA_KERNEL_NODE_PARAMS){
        .func = loaded->function,
        .gridDimX = dispatch->groups,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = kernel->tile.threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)kernel->shared_bytes,
        .kernelParams = call->arguments,
    };
    call->cluster = (CUlaunchAttribute){extras->cluster ? CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
                                                        : CU_LAUNCH_ATTRIBUTE_IGNORE,
                                        .value.clusterDim = {extras->cluster, 1, 1}};
    return TRD_OK;
}

// An overlapping kernel holds itself back: see wait_for_earlier in kernels/cuda/kernel.cuh. Each
// waits for all before it, so a dispatch's `barrier` has nothing to add.
static trd_status launch(const trd_cu_gpu *gpu, const trd_dispatch *dispatch, trd_error *error)
{
    trd_cu_call call;
    TRD_TRY(trd_cu_call_of(&gpu->cu, dispatch, &call, error));
    const CUDA_KERNEL_NODE_PARAMS *node = &call.node;
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {
        node->gridDimX, 1,          1, node->blockDimX, 1, 1, node->sharedMemBytes,
        gpu->stream,    attributes, 0};
    if (gpu->overlaps)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    if (call.cluster.id != CU_LAUNCH_ATTRIBUTE_IGNORE)
        attributes[config.numAttrs++] = call.cluster;
    TRD_CU_TRY(&gpu->cu, LaunchKernelEx(&config, node->func, call.arguments, NULL), "launching",
               error);
    return TRD_OK;
}

trd_status trd_cu_launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error)
{
    const trd_cu_gpu *gpu = trd_cu_gpu_of(backend);
    trd_cu_visit visit = trd_cu_enter(gpu);
    return trd_cu_leave(visit,
                        trd_within(dispatch->pipeline->name, launch(gpu, dispatch, error), error));
}

trd_status trd_cu_refuse_capture(const trd_cu_gpu *gpu, const char *what, trd_error *error)
{
    CUstreamCaptureStatus capture;
    TRD_CU_TRY(&gpu->cu, StreamIsCapturing(gpu->stream, &capture), "looking at the stream", error);
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return TRD_FAIL(error, TRD_INVALID, "cannot %s while the stream is capturing a graph",
                        what);
    return TRD_OK;
}

trd_status trd_cu_wait(trd_backend *backend, trd_error *error)
{
    const trd_cu_gpu *gpu = trd_cu_gpu_of(backend);
    trd_cu_visit visit = trd_cu_enter(gpu);
    trd_status status = trd_cu_refuse_capture(gpu, "wait", error);
    if (status == TRD_OK)
        status = trd_cu_check(&gpu->cu, gpu->cu.StreamSynchronize(gpu->stream), "waiting", error);
    return trd_cu_leave(visit, status);
}
