// Compiling pipelines, through a cache that is kept on disk.
#include <stdio.h>

#include "common/numbers.h"
#include "drivers/cache_file.h"
#include "drivers/vulkan/gpu.h"
#include "drivers/vulkan/spirv.h"

// A driver's cache suits only one device and version, so each has its own file.
static char *cache_path_in(const char *folder, const VkPhysicalDeviceProperties *device)
{
    char uuid[2 * VK_UUID_SIZE + 1];
    for (size_t i = 0; i < VK_UUID_SIZE; i++)
        snprintf(uuid + 2 * i, 3, "%02x", device->pipelineCacheUUID[i]);
    size_t size = strlen(folder) + sizeof uuid + 64;
    char *path = malloc(size);
    if (path)
        snprintf(path, size, "%s/vulkan-%04x-%04x-%s", folder, device->vendorID, device->deviceID,
                 uuid);
    return path;
}

static trd_status create_cache(trd_vk_gpu *gpu, const void *data, trd_error *error)
{
    VkPipelineCacheCreateInfo cache = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                       .initialDataSize = gpu->cache_size, .pInitialData = data};
    TRD_VK_CREATE(gpu, PipelineCache, &cache, &gpu->cache, "opening its pipeline cache", error);
    return TRD_OK;
}

trd_status trd_vk_pipelines_open(trd_vk_gpu *gpu, const char *cache_folder, trd_error *error)
{
    VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, TRD_PUSH_BYTES};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .pushConstantRangeCount = 1, .pPushConstantRanges = &push};
    TRD_VK_CREATE(gpu, PipelineLayout, &layout, &gpu->layout, "opening", error);

    if (cache_folder && !(gpu->cache_path = cache_path_in(cache_folder, &gpu->survey.properties)))
        return TRD_NO_MEMORY(error);
    void *data = gpu->cache_path ? trd_cache_file_read(gpu->cache_path, &gpu->cache_size) : NULL;
    trd_status status = create_cache(gpu, data, error);
    free(data);
    return status;
}

static void save_cache(const trd_vk_gpu *gpu)
{
    size_t size = 0;
    if (gpu->vk.GetPipelineCacheData(gpu->device, gpu->cache, &size, NULL) != VK_SUCCESS ||
        size == gpu->cache_size)
        return;
    void *data = malloc(size + 1);
    if (data && gpu->vk.GetPipelineCacheData(gpu->device, gpu->cache, &size, data) == VK_SUCCESS)
        trd_cache_file_write(gpu->cache_path, data, size);
    free(data);
}

void trd_vk_pipelines_close(trd_vk_gpu *gpu)
{
    if (gpu->cache_path && gpu->compiled && !gpu->lost)
        save_cache(gpu);
    free(gpu->cache_path);
    gpu->vk.DestroyPipelineCache(gpu->device, gpu->cache, NULL);
    gpu->vk.DestroyPipelineLayout(gpu->device, gpu->layout, NULL);
}

static VkResult compile(const trd_vk_gpu *gpu, const trd_kernel *kernel, VkShaderModule module,
                        VkPipeline *pipeline)
{
    const trd_caps *caps = &gpu->backend->facts.caps;
    trd_glsl_constants values = trd_glsl_constants_of(kernel, caps, !gpu->backend->facts.is_gpu);
    VkSpecializationMapEntry entries[TRD_GLSL_CONSTANTS];
    for (uint32_t id = 0; id < TRD_COUNT(entries); id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof(uint32_t), sizeof(uint32_t)};
    VkSpecializationInfo constants = {TRD_COUNT(entries), entries, sizeof values, &values};

    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = gpu->layout,
    };
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, NULL,
        caps->subgroup_size};
    if (caps->features & TRD_HAS_SUBGROUP_CONTROL) {
        info.stage.pNext = &size;
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    return gpu->vk.CreateComputePipelines(gpu->device, gpu->cache, 1, &info, NULL, pipeline);
}

// Lavapipe takes several times as long to compile an unrolled kernel, over ten seconds for some.
// But version 22 ends all of an invocation's loops after 65,535 turns, so before 26 they stay
// unrolled.
static bool keeps_loops(const trd_vk_gpu *gpu, const trd_kernel *kernel)
{
    uint32_t major = VK_API_VERSION_MAJOR(gpu->survey.properties.driverVersion);
    return !gpu->backend->facts.is_gpu && (kernel->tile.parts_m || major >= 26);
}

static trd_status create_module(const trd_vk_gpu *gpu, const trd_kernel *kernel,
                                VkShaderModule *module, const char *doing, trd_error *error)
{
    uint32_t changes = gpu->survey.asks | (keeps_loops(gpu, kernel) ? TRD_SPV_KEEP_LOOPS : 0);
    trd_code code = trd_spv_changed(kernel->code, changes);
    if (!code.data)
        return TRD_NO_MEMORY(error);
    VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = code.size, .pCode = code.data};
    VkResult result = gpu->vk.CreateShaderModule(gpu->device, &info, NULL, module);
    free((void *)code.data);
    return trd_vk_check(result, doing, error);
}

trd_status trd_vk_load(trd_backend *backend, trd_pipeline *pipeline, trd_error *error)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(backend);
    char doing[96];
    snprintf(doing, sizeof doing, "compiling the kernel %s", pipeline->name);
    VkShaderModule module;
    TRD_TRY(create_module(gpu, &pipeline->kernel, &module, doing, error));
    VkPipeline compiled = VK_NULL_HANDLE;
    VkResult result = compile(gpu, &pipeline->kernel, module, &compiled);
    gpu->vk.DestroyShaderModule(gpu->device, module, NULL);
    pipeline->handle = compiled;
    gpu->compiled = true;
    return trd_vk_check(result, doing, error);
}

void trd_vk_unload(trd_backend *backend, trd_pipeline *pipeline)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(backend);
    gpu->vk.DestroyPipeline(gpu->device, pipeline->handle, NULL);
}
