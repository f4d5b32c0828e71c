// The stand-in's memory, which is the host's.
#include <pthread.h>
#include <string.h>

#include "stand_in.h"

typedef struct block {
    struct block *next;
    size_t size;
    _Alignas(16) char bytes[];
} block;

static block *blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *allocate(size_t size)
{
    INSIST(size > 0);
    block *made = stand_in_make(sizeof *made + size);
    pthread_mutex_lock(&lock);
    *made = (block){blocks, size};
    blocks = made;
    pthread_mutex_unlock(&lock);
    return made->bytes;
}

// Takes the block that holds `address` out of the list if `unlinks`. NULL if there is none.
static block *find(const void *address, bool unlinks)
{
    pthread_mutex_lock(&lock);
    block **link = &blocks;
    while (*link && (uintptr_t)address - (uintptr_t)(*link)->bytes >= (*link)->size)
        link = &(*link)->next;
    block *found = *link;
    if (found && unlinks)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

bool stand_in_holds(const void *address)
{
    return find(address, false);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    IN_CONTEXT();
    *address = (CUdeviceptr)allocate(size);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    return stand_in_drop(find((void *)address, true));
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    IN_CONTEXT();
    *pointer = allocate(size);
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
    return stand_in_drop(find(pointer, true));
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
