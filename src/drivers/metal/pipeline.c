// Compiling pipelines from Metal source. Metal keeps its own cache of the results on disk.
#include <stdio.h>

#include "drivers/glsl.h"
#include "drivers/metal/gpu.h"

#define MACRO "SPIRV_CROSS_CONSTANT_ID_"

// A function constant cannot size an array, so SPIRV-Cross makes macros of the constants that do.
// Only those are defined, which lets variants that agree on them share Metal's cached library.
// The caller frees the result.
static char *with_macros(const char *text, const uint32_t *constants)
{
    size_t room = TRD_GLSL_CONSTANTS * sizeof "#define " MACRO "99 4294967295u\n", used = 0;
    size_t size = strlen(text) + 1;
    char *source = malloc(room + size);
    if (!source)
        return NULL;
    for (unsigned id = 0; id < TRD_GLSL_CONSTANTS; id++) {
        char test[64];
        snprintf(test, sizeof test, "#ifndef " MACRO "%u\n", id);
        if (strstr(text, test))
            used += (size_t)snprintf(source + used, room - used, "#define " MACRO "%u %uu\n", id,
                                     constants[id]);
    }
    memcpy(source + used, text, size);
    return source;
}

// Like all that follows up to the pipeline, this lasts as long as the pool.
static trd_id instance_of(const trd_mtl_api *mtl, const char *class_name)
{
    return TRD_ASK(mtl, TRD_ASK(mtl, mtl->class_named(class_name), create), autorelease);
}

static trd_id string_of(const trd_mtl_api *mtl, const char *text)
{
    return TRD_SEND(mtl, mtl->class_named("NSString"), string, text);
}

static trd_id compile_library(const trd_mtl_gpu *gpu, const char *source, trd_id *failure)
{
    const trd_mtl_api *mtl = &gpu->mtl;
    trd_id options = instance_of(mtl, "MTLCompileOptions");
    TRD_SEND(mtl, options, set_language, TRD_MTL_LANGUAGE_3_0);
    TRD_SEND(mtl, options, set_fast_math, false); // which assumes away infinities and NaN
    trd_id library =
        TRD_SEND(mtl, gpu->device, new_library, string_of(mtl, source), options, failure);
    return TRD_ASK(mtl, library, autorelease);
}

static trd_id specialize(const trd_mtl_api *mtl, trd_id library, const uint32_t *constants,
                         trd_id *failure)
{
    trd_id values = instance_of(mtl, "MTLFunctionConstantValues");
    for (size_t id = 0; id < TRD_GLSL_CONSTANTS; id++)
        TRD_SEND(mtl, values, set_constant, &constants[id], TRD_MTL_TYPE_UINT, id);
    trd_id function =
        TRD_SEND(mtl, library, new_function, string_of(mtl, "main0"), values, failure);
    return TRD_ASK(mtl, function, autorelease);
}

// Unless it is told the size of a group, the compiler may take too many registers for that size.
static trd_id make_state(const trd_mtl_gpu *gpu, trd_id function, size_t threads, trd_id *failure)
{
    const trd_mtl_api *mtl = &gpu->mtl;
    trd_id desc = instance_of(mtl, "MTLComputePipelineDescriptor");
    TRD_SEND(mtl, desc, set_function, function);
    TRD_SEND(mtl, desc, set_max_threads, threads);
    return TRD_ASK(mtl, TRD_SEND(mtl, gpu->device, new_pipeline, desc, 0, NULL, failure),
                   autorelease);
}

static trd_status compile(const trd_mtl_gpu *gpu, const char *source, const uint32_t *constants,
                          trd_pipeline *pipeline, trd_error *error)
{
    const trd_mtl_api *mtl = &gpu->mtl;
    size_t threads = pipeline->kernel.tile.threads;
    trd_id failure = NULL, library = compile_library(gpu, source, &failure);
    trd_id function = library ? specialize(mtl, library, constants, &failure) : NULL;
    trd_id state = function ? make_state(gpu, function, threads, &failure) : NULL;
    if (!state)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "Metal cannot compile the kernel %s: %s",
                        pipeline->name, trd_mtl_reason(mtl, failure));

    size_t most = TRD_ASK(mtl, state, max_threads), width = TRD_ASK(mtl, state, simd_width);
    if (most < threads || width != TRD_MTL_SIMD_WIDTH)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "the kernel %s needs %zu threads in SIMD groups of %d, and Metal gives it "
                        "%zu in groups of %zu",
                        pipeline->name, threads, TRD_MTL_SIMD_WIDTH, most, width);
    pipeline->handle = TRD_ASK(mtl, state, retain);
    return TRD_OK;
}

trd_status trd_mtl_load(trd_backend *backend, trd_pipeline *pipeline, trd_error *error)
{
    const trd_mtl_source *found = trd_mtl_sources;
    while (found->code && found->code != pipeline->kernel.code)
        found++;
    if (!found->code)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "the kernel %s is not portable", pipeline->name);

    trd_glsl_constants named =
        trd_glsl_constants_of(&pipeline->kernel, &backend->facts.caps, false);
    uint32_t constants[TRD_GLSL_CONSTANTS];
    memcpy(constants, &named, sizeof constants);
    char *source = with_macros(found->text, constants);
    if (!source)
        return TRD_NO_MEMORY(error);
    const trd_mtl_gpu *gpu = trd_mtl_gpu_of(backend);
    void *pool = gpu->mtl.push_pool();
    trd_status status = compile(gpu, source, constants, pipeline, error);
    gpu->mtl.pop_pool(pool);
    free(source);
    return status;
}

void trd_mtl_unload(trd_backend *backend, trd_pipeline *pipeline)
{
    const trd_mtl_api *mtl = &trd_mtl_gpu_of(backend)->mtl;
    void *pool = mtl->push_pool();
    TRD_ASK(mtl, pipeline->handle, release);
    mtl->pop_pool(pool);
}
