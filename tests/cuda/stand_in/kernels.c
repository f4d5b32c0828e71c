// The stand-in's kernels. A module is what a launch is checked against, as read from the PTX.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

struct CUfunc_st {
    char name[64];
    long max_threads;
    bool waits;                      // for the kernel before it
    long static_bytes, shared_bytes; // of shared memory; the second is the most that may be dynamic
};

// Pipelines of one kernel differ in numbers, and not in their count of lines.
static bool is_new(const char *name, const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char seen[1 << 16];
    size_t lines = 0;
    for (const char *end = text; (end = strchr(end, '\n')); end++)
        lines++;
    char key[128];
    snprintf(key, sizeof key, "(%s %zu %d)", name, lines, stand_in.capability);
    pthread_mutex_lock(&lock);
    bool found = strstr(seen, key);
    if (!found)
        snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%s", key);
    pthread_mutex_unlock(&lock);
    return !found;
}

static bool assembles(const char *text)
{
    char command[4096];
    snprintf(command, sizeof command, "'%s' -arch=sm_%d%s -Werror -o /dev/null -", stand_in.ptxas,
             stand_in.capability, strstr(text, ".target sm_90a") ? "a" : "");
    FILE *ptxas = popen(command, "we");
    INSIST(ptxas);
    fputs(text, ptxas);
    return pclose(ptxas) == 0;
}

// From lines such as ".shared .align 4 .b8 books[2048];". The dynamic array has no size.
static long count_static_bytes(const char *text)
{
    long bytes = 0;
    while ((text = strstr(text, ".shared .align "))) {
        text += strcspn(text, "[;");
        bytes += *text == '[' ? strtol(text + 1, NULL, 10) : 0;
    }
    return bytes;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    IN_CONTEXT();
    const char *text = image, *entry = strstr(text, ".entry "), *bound = strstr(text, ".maxntid ");
    INSIST(entry && bound && !strstr(text, "TRD_"));
    INSIST(stand_in.capability == 90 || !strstr(text, ".target sm_90a"));
    struct CUfunc_st kernel = {.max_threads = strtol(bound + strlen(".maxntid "), NULL, 10),
                               .waits = strstr(text, "\n griddepcontrol.wait;"),
                               .static_bytes = count_static_bytes(text)};
    kernel.shared_bytes = (48 << 10) - kernel.static_bytes;
    INSIST(sscanf(entry, ".entry %63[a-z0-9_]", kernel.name) == 1);
    if (stand_in.ptxas && is_new(kernel.name, text) && !assembles(text))
        return CUDA_ERROR_INVALID_PTX;
    *module = memcpy(stand_in_make(sizeof kernel), &kernel, sizeof kernel);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    return stand_in_drop(module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    IN_CONTEXT();
    *function = (CUfunction)module;
    INSIST(strcmp(name, (*function)->name) == 0);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value)
{
    IN_CONTEXT();
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        function->shared_bytes = value;
    INSIST(function->static_bytes + function->shared_bytes <= stand_in.shared_bytes);
    return CUDA_SUCCESS;
}

static unsigned size_of(CUtensorMapDataType type)
{
    switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8: return 1;
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16: return 2;
    case CU_TENSOR_MAP_DATA_TYPE_INT64: return 8;
    default: return 4;
    }
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *shape, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    IN_CONTEXT();
    INSIST(stand_in.capability >= 90 && (uintptr_t)map % 64 == 0 && rank >= 1 && rank <= 5);
    INSIST(stand_in_holds(address)); // what a box lacks may still touch the start of the map
    INSIST((uintptr_t)address % 16 == 0 && box[0] * size_of(type) % 16 == 0);
    INSIST(swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || box[0] * size_of(type) <= 16U << swizzle);
    for (cuuint32_t axis = 0; axis < rank; axis++) {
        INSIST(shape[axis] >= 1 && box[axis] >= 1 && box[axis] <= 256 && steps[axis] == 1);
        INSIST(axis == 0 || (strides[axis - 1] % 16 == 0 && strides[axis - 1] < 1ULL << 40));
    }
    return CUDA_SUCCESS;
}

void stand_in_check_groups(CUfunction function, unsigned groups, unsigned threads, unsigned shared)
{
    INSIST(groups >= 1 && groups <= INT32_MAX && threads >= 1 && threads <= function->max_threads);
    INSIST(shared <= function->shared_bytes);
    stand_in.launches++;
}

void stand_in_check_cluster(unsigned groups, const CUlaunchAttributeValue *cluster)
{
    unsigned size = cluster->clusterDim.x;
    INSIST(stand_in.capability >= 90 && cluster->clusterDim.y * cluster->clusterDim.z == 1);
    INSIST(size >= 1 && size <= 8 && groups % size == 0);
}

// A graph cannot hold such a launch before CUDA 12.3, and any launch may be captured.
void stand_in_check_overlap(CUfunction function)
{
    INSIST(stand_in.capability >= 90 && function->waits);
    INSIST(stand_in.version == 0 || stand_in.version >= TRD_CU_EDGES_VERSION);
    stand_in.overlaps++;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra)
{
    IN_CONTEXT();
    stand_in_check_groups(function, config->gridDimX, config->blockDimX, config->sharedMemBytes);
    for (unsigned i = 0; i < config->numAttrs; i++) {
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            stand_in_check_cluster(config->gridDimX, &config->attrs[i].value);
        else
            stand_in_check_overlap(function);
    }
    stand_in.last_stream = config->hStream;
    return CUDA_SUCCESS;
}
