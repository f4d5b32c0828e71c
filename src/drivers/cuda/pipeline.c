// Compiling kernels for the card, and keeping the results between runs.
//
// A kernel's file, in the cache folder's cuda/, holds its 64-bit key and then its cubin. The key's
// low bits name the file, so the folder never has more than CACHE_FILES of them.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"
#include "drivers/cache_file.h"
#include "drivers/cuda/gpu.h"
#include "drivers/cuda/ptx.h"

enum { CACHE_FILES = 4096 };

static uint64_t hash_on(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3U; // FNV-1a
    return hash;
}

// All that a cubin depends on.
static uint64_t key_of(const trd_facts *facts, const char *text)
{
    uint64_t hash = hash_on(hash_on(0xCBF29CE484222325U, facts->description), facts->driver);
    return hash_on(hash, text);
}

typedef struct cache_entry {
    uint64_t key;
    char path[PATH_MAX]; // empty if there is no cache
} cache_entry;

static void find_entry(const trd_backend *backend, const char *text, cache_entry *entry)
{
    const char *folder = trd_cu_gpu_of(backend)->cache_folder;
    entry->key = key_of(&backend->facts, text);
    unsigned slot = (unsigned)((entry->key ^ entry->key >> 32) % CACHE_FILES);
    if (!folder || snprintf(entry->path, PATH_MAX, "%s/cuda/%03x", folder, slot) >= PATH_MAX)
        entry->path[0] = '\0';
}

static bool load_saved(const trd_cu_api *cu, const cache_entry *entry, CUmodule *module)
{
    size_t size = 0;
    char *saved = entry->path[0] ? trd_cache_file_read(entry->path, &size) : NULL;
    bool loaded = size > sizeof entry->key && memcmp(saved, &entry->key, sizeof entry->key) == 0 &&
                  cu->ModuleLoadData(module, saved + sizeof entry->key) == CUDA_SUCCESS;
    free(saved);
    return loaded;
}

static void save(const cache_entry *entry, const void *cubin, size_t size)
{
    char *saved = entry->path[0] ? malloc(sizeof entry->key + size) : NULL;
    if (!saved)
        return;
    memcpy(saved, &entry->key, sizeof entry->key);
    memcpy(saved + sizeof entry->key, cubin, size);
    trd_cache_file_write(entry->path, saved, sizeof entry->key + size);
    free(saved);
}

static trd_status compile(const trd_cu_api *cu, char *text, const cache_entry *entry,
                          CUmodule *module, trd_error *error)
{
    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    CUlinkState link;
    TRD_CU_TRY(cu, LinkCreate(TRD_COUNT(options), options, values, &link), "compiling", error);
    void *cubin;
    size_t size;
    CUresult result =
        cu->LinkAddData(link, CU_JIT_INPUT_PTX, text, strlen(text) + 1, "kernel", 0, NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = cu->LinkComplete(link, &cubin, &size);
    if (result == CUDA_SUCCESS)
        result = cu->ModuleLoadData(module, cubin);
    if (result == CUDA_SUCCESS)
        save(entry, cubin, size);
    cu->LinkDestroy(link);
    trd_status status = trd_cu_check(cu, result, "compiling", error);
    if (status != TRD_OK && error && log[0])
        trd_error_set(error, status, "%s (%s)", error->message, log);
    return status;
}

static trd_status find_function(const trd_backend *backend, const trd_kernel *kernel,
                                const char *text, trd_cu_pipeline *made, trd_error *error)
{
    const trd_cu_api *cu = &trd_cu_gpu_of(backend)->cu;
    const char *doing = "loading";
    char name[64];
    trd_ptx_entry(text, name, sizeof name);
    TRD_CU_TRY(cu, ModuleGetFunction(&made->function, made->module, name), doing, error);
    TRD_CU_TRY(cu,
               FuncSetAttribute(made->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                (int)kernel->shared_bytes),
               doing, error);
    if (backend->facts.caps.features & TRD_HAS_SM90)
        TRD_CU_TRY(cu,
                   FuncSetAttribute(made->function,
                                    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                   doing, error);
    return TRD_OK;
}

static trd_status load(const trd_backend *backend, const trd_kernel *kernel, char *text,
                       trd_cu_pipeline *made, trd_error *error)
{
    const trd_cu_api *cu = &trd_cu_gpu_of(backend)->cu;
    cache_entry entry;
    find_entry(backend, text, &entry);
    if (!load_saved(cu, &entry, &made->module))
        TRD_TRY(compile(cu, text, &entry, &made->module, error));
    trd_status status = find_function(backend, kernel, text, made, error);
    if (status != TRD_OK)
        cu->ModuleUnload(made->module);
    return status;
}

trd_status trd_cu_load(trd_backend *backend, trd_pipeline *pipeline, trd_error *error)
{
    char *text = trd_ptx_finish(&pipeline->kernel, backend->facts.caps.features & TRD_HAS_SM90);
    trd_cu_pipeline *made = malloc(sizeof *made);
    trd_status status = text && made ? TRD_OK : TRD_NO_MEMORY(error);
    if (status == TRD_OK) {
        trd_cu_visit visit = trd_cu_enter(trd_cu_gpu_of(backend));
        status = trd_cu_leave(visit, load(backend, &pipeline->kernel, text, made, error));
    }
    free(text);
    if (status == TRD_OK)
        pipeline->handle = made;
    else
        free(made);
    return trd_within(pipeline->name, status, error);
}

void trd_cu_unload(trd_backend *backend, trd_pipeline *pipeline)
{
    const trd_cu_gpu *gpu = trd_cu_gpu_of(backend);
    trd_cu_pipeline *made = pipeline->handle;
    trd_cu_visit visit = trd_cu_enter(gpu);
    gpu->cu.ModuleUnload(made->module);
    trd_cu_leave(visit, TRD_OK);
    free(made);
}
