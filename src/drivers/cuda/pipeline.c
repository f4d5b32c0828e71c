// Compiling kernels for the card. NVIDIA's driver keeps the results between runs itself.
//
// Its linker would hand us the code to keep, but compiles it as a part of a larger program. That
// ignores setmaxnreg and makes each wgmma wait for the last, at half the speed.
#include <stdlib.h>

#include "common/numbers.h"
#include "drivers/cuda/gpu.h"
#include "drivers/cuda/ptx.h"

static trd_status compile(const trd_cu_api *cu, const char *text, CUmodule *module,
                          trd_error *error)
{
    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    CUresult result = cu->ModuleLoadDataEx(module, text, TRD_COUNT(options), options, values);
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
    return TRD_OK;
}

static trd_status load(const trd_backend *backend, const trd_kernel *kernel, const char *text,
                       trd_cu_pipeline *made, trd_error *error)
{
    const trd_cu_api *cu = &trd_cu_gpu_of(backend)->cu;
    TRD_TRY(compile(cu, text, &made->module, error));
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
