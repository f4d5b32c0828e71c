// The stand-in's one device, with its context and memory.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

stand_in_state stand_in;
_Thread_local int stand_in_depth;

enum { MEMORY = 1 << 30 };

_Noreturn void stand_in_complain(const char *function, const char *rule)
{
    fprintf(stderr, "%s was called against the rule that %s\n", function, rule);
    abort();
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
    INSIST(object && stand_in_depth > 0);
    stand_in.objects--;
    free(object);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    return stand_in.capability ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = 12040;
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
        *value = stand_in.capability == 90 ? 132 : 28;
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
    INSIST(stand_in_depth == 0);
    stand_in.objects--;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    INSIST(context);
    stand_in_depth++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    INSIST(stand_in_depth > 0);
    stand_in_depth--;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    IN_CONTEXT();
    INSIST(size > 0);
    *address = (CUdeviceptr)stand_in_make(size);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    return stand_in_drop((void *)address);
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    IN_CONTEXT();
    *pointer = stand_in_make(size);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags)
{
    IN_CONTEXT();
    *address = (CUdeviceptr)pointer;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer)
{
    return stand_in_drop(pointer);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    IN_CONTEXT();
    memcpy((void *)to, from, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    IN_CONTEXT();
    memcpy(to, (void *)from, size);
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address)
{
    IN_CONTEXT();
    memcpy(value, &address, sizeof address);
    return address ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
