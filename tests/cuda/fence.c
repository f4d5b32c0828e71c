// For LD_PRELOAD, on a real card: gives each device buffer a mapping of its own, full of junk and
// between gaps, and never uses its addresses again. So a stray access faults every time, also one
// by a bulk copy that compute-sanitizer does not see. A mapping is whole pages: a buffer lies at
// the start of it, or with FENCE=end at the end.
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 2 << 20, GAP = 4 * PAGE, JUNK = 0x7B }; // which is far too large as an index

typedef struct mapping {
    struct mapping *next;
    CUdeviceptr start, buffer;
    size_t size;
} mapping;

static mapping *mappings;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *driver;
static bool at_end;

static void *real_dlsym(void *library, const char *name)
{
    __extension__ __auto_type real = (__typeof__(&dlsym))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    return real(library, name);
}

#define CALL(name, ...) (__extension__(__typeof__(&(name))) real_dlsym(driver, #name))(__VA_ARGS__)
#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

static CUresult map(size_t size, CUdeviceptr *start)
{
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    TRY(CALL(cuCtxGetDevice, &kind.location.id));
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    TRY(CALL(cuMemCreate, &memory, size, &kind, 0));
    TRY(CALL(cuMemAddressReserve, start, GAP + size + GAP, PAGE, 0, 0));
    *start += GAP;
    TRY(CALL(cuMemMap, *start, size, 0, memory, 0));
    TRY(CALL(cuMemRelease, memory)); // the mapping keeps it
    TRY(CALL(cuMemSetAccess, *start, size, &access, 1));
    TRY(CALL(cuMemsetD8_v2, *start, JUNK, size));
    return CALL(cuStreamSynchronize, NULL);
}

static CUresult allocate(CUdeviceptr *buffer, size_t bytes)
{
    CUdeviceptr start;
    size_t size = (bytes + PAGE - 1) / PAGE * PAGE;
    TRY(map(size, &start));
    mapping *made = malloc(sizeof *made);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *buffer = at_end ? start + size - bytes : start;
    pthread_mutex_lock(&lock);
    *made = (mapping){mappings, start, *buffer, size};
    mappings = made;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr buffer)
{
    pthread_mutex_lock(&lock);
    mapping **link = &mappings;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    mapping *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    CUresult result =
        found ? CALL(cuMemUnmap, found->start, found->size) : CUDA_ERROR_INVALID_VALUE;
    free(found);
    return result;
}

// Treadle finds CUDA's functions through this.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
__attribute__((visibility("default"))) void *dlsym(void *library, const char *name)
{
    if (strcmp(name, "cuMemFree_v2") == 0)
        return __extension__(void *) release;
    if (strcmp(name, "cuMemAlloc_v2") != 0)
        return real_dlsym(library, name);
    if (!driver) {
        const char *side = getenv("FENCE");
        at_end = side && strcmp(side, "end") == 0;
        fprintf(stderr, "fence: buffers lie at the %s of their mappings\n",
                at_end ? "end" : "start");
    }
    driver = library;
    return __extension__(void *) allocate;
}
