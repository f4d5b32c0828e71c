// The stand-in's one device, with its context.
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

stand_in_state stand_in = {.capability = 90, .shared_bytes = 227 << 10};
static _Thread_local int depth; // of the stack of contexts
static _Thread_local CUstreamCaptureMode capture_mode;

enum { MEMORY = 1 << 30 };

_Noreturn void stand_in_complain(const char *function, const char *rule)
{
    fprintf(stderr, "%s was called against the rule that %s\n", function, rule);
    abort();
}

bool stand_in_is_visited(void)
{
    return depth > 0 && capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

void *stand_in_make(size_t size)
{
    void *object = calloc(1, size);
    INSIST(object);
    stand_in.objects++;
    return object;
}

CUresult stand_in_drop(void *object)
{
    INSIST(object && stand_in_is_visited());
    stand_in.objects--;
    free(object);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    return stand_in.capability ? stand_in.failure : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = stand_in.version ? stand_in.version : 12040;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "no device";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    MAY_FAIL();
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int index)
{
    MAY_FAIL();
    INSIST(index == 0);
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    MAY_FAIL();
    snprintf(name, (size_t)size, "Stand-in %d", stand_in.capability);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    MAY_FAIL();
    *bytes = MEMORY;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    MAY_FAIL();
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = stand_in.capability / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = stand_in.capability % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *value = stand_in.units ? stand_in.units : stand_in.capability == 90 ? 132 : 28;
        break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *value = stand_in.shared_bytes;
        break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    MAY_FAIL();
    *context = (CUcontext)&stand_in;
    stand_in.objects++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    INSIST(depth == 0 && capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
    stand_in.objects--;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    INSIST(context);
    depth++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    INSIST(depth > 0);
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode last = capture_mode;
    capture_mode = *mode;
    *mode = last;
    return CUDA_SUCCESS;
}
