#include "drivers/cuda/api.h"

#include "common/numbers.h"
#include "common/symbols.h"

enum { OLDEST_VERSION = 12000 };

static trd_status status_of(CUresult result)
{
    switch (result) {
    case CUDA_SUCCESS: return TRD_OK;
    case CUDA_ERROR_OUT_OF_MEMORY: return TRD_OUT_OF_MEMORY;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT: return TRD_INVALID;
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_NOT_SUPPORTED: return TRD_UNSUPPORTED;
    default: return TRD_DEVICE_LOST;
    }
}

static const char *text_of(const trd_cu_api *cu, CUresult result)
{
    if (result == CUDA_ERROR_NOT_INITIALIZED) // which CUDA calls just "initialization error"
        return "it is not initialized, as in a process that was forked after CUDA had started";
    const char *text;
    return cu->GetErrorString(result, &text) == CUDA_SUCCESS ? text : "an unknown error";
}

trd_status trd_cu_check(const trd_cu_api *cu, CUresult result, const char *doing, trd_error *error)
{
    if (result == CUDA_SUCCESS)
        return TRD_OK;
    return TRD_FAIL(error, status_of(result), "CUDA gave error %d %s: %s", result, doing,
                    text_of(cu, result));
}

trd_status trd_cu_api_open(trd_cu_api *cu, trd_error *error)
{
#define SYMBOL(name, suffix) {"cu" #name #suffix, &cu->name},
    const trd_symbol symbols[] = {TRD_CU_FUNCTIONS(SYMBOL)};
    const char *const names[] = {"libcuda.so.1", NULL};
    if (!trd_load_symbols(names, symbols, TRD_COUNT(symbols)) ||
        cu->DriverGetVersion(&cu->version) != CUDA_SUCCESS || cu->version < OLDEST_VERSION)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "NVIDIA's driver, libcuda.so.1, is not installed or is older than CUDA 12");
    cu->add_edges = NULL;
    if (cu->version >= TRD_CU_EDGES_VERSION)
        trd_load_symbols(names, &(trd_symbol){"cuGraphAddDependencies_v2", &cu->add_edges}, 1);
    CUresult result = cu->Init(0);
    if (result != CUDA_SUCCESS)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "CUDA could not start: %s", text_of(cu, result));
    return TRD_OK;
}
