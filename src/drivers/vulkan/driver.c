// Listing, opening and closing Vulkan devices.
#include <stdio.h>

#include "drivers/vulkan/gpu.h"
#include "treadle/vulkan.h"

enum { MAX_DEVICES = 64 };

typedef struct devices {
    VkPhysicalDevice handles[MAX_DEVICES];
    uint32_t count;
} devices;

static trd_status list_devices(trd_vk_api *vk, devices *found, trd_error *error)
{
    TRD_TRY(trd_vk_api_open(vk, error));
    found->count = MAX_DEVICES;
    VkResult result = vk->EnumeratePhysicalDevices(vk->instance, &found->count, found->handles);
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && found->count == 0))
        return TRD_FAIL(error, TRD_UNSUPPORTED, "no Vulkan driver here has a device");
    return trd_vk_check(result == VK_INCOMPLETE ? VK_SUCCESS : result, "listing devices", error);
}

static trd_status survey_at(const trd_vk_api *vk, const devices *found, uint32_t index,
                            uint32_t without, trd_vk_survey *survey, trd_error *error)
{
    trd_vk_allowance allowed = {UINT32_MAX, without, VK_QUEUE_FAMILY_IGNORED};
    TRD_TRY(trd_vk_survey_device(vk, found->handles[index], allowed, survey, error));
    snprintf(survey->facts.name, sizeof survey->facts.name, "vulkan:%u", index);
    survey->facts.index = (int)index;
    return TRD_OK;
}

static trd_status visit(trd_facts_visitor *visitor, void *context, trd_error *error)
{
    trd_vk_api vk;
    devices found;
    trd_error why;
    trd_status status = list_devices(&vk, &found, &why);
    for (uint32_t i = 0; status == TRD_OK && i < found.count; i++) {
        trd_vk_survey survey;
        trd_status surveyed = survey_at(&vk, &found, i, 0, &survey, &why);
        if (surveyed == TRD_OK)
            visitor(&survey.facts, context);
        else if (surveyed == TRD_OUT_OF_MEMORY)
            status = surveyed;
    }
    trd_vk_api_close(&vk);
    if (status == TRD_OK || status == TRD_UNSUPPORTED)
        return TRD_OK;
    return TRD_FAIL(error, status, "%s", why.message);
}

static bool outranks(const trd_facts *a, const trd_facts *b)
{
    return a->rank != b->rank ? a->rank > b->rank : a->memory > b->memory;
}

static trd_status pick(trd_vk_gpu *gpu, const trd_open_request *request, trd_error *error)
{
    devices found;
    TRD_TRY(list_devices(&gpu->vk, &found, error));
    if (request->index >= (int)found.count)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "there is no vulkan:%d: the last is vulkan:%u",
                        request->index, found.count - 1);
    if (request->index >= 0)
        return survey_at(&gpu->vk, &found, (uint32_t)request->index, request->without, &gpu->survey,
                         error);

    trd_error why = {TRD_UNSUPPORTED, "the only Vulkan devices here are software ones"};
    for (uint32_t i = 0; i < found.count; i++) {
        if (trd_shuns(request, (int)i))
            continue;
        trd_vk_survey survey;
        trd_status status = survey_at(&gpu->vk, &found, i, request->without, &survey, &why);
        if (status == TRD_OUT_OF_MEMORY) // no reason to take a lesser device
            return TRD_FAIL(error, status, "%s", why.message);
        if (status == TRD_OK && (survey.facts.is_gpu || request->index == TRD_BEST_DEVICE) &&
            (!gpu->survey.physical || outranks(&survey.facts, &gpu->survey.facts)))
            gpu->survey = survey;
    }
    return gpu->survey.physical ? TRD_OK : TRD_FAIL(error, why.status, "%s", why.message);
}

static trd_status create(trd_vk_gpu *gpu, const trd_open_request *request, trd_error *error)
{
    TRD_TRY(pick(gpu, request, error));
    const trd_vk_survey *survey = &gpu->survey;
    trd_vk_chain chain;
    trd_vk_chain_init(&chain, survey->version, survey->extensions, survey->features);
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = survey->queue_family, .queueCount = 1,
                                     .pQueuePriorities = &(float){0.5F}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               &chain.head,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = chain.extension_count,
                               .ppEnabledExtensionNames = chain.extensions};
    VkDevice device;
    TRD_VK_TRY(gpu->vk.CreateDevice(survey->physical, &info, NULL, &device), "opening the device",
               error);
    gpu->device = device;
    TRD_TRY(trd_vk_api_bind_device(&gpu->vk, device, error));
    gpu->vk.GetDeviceQueue(device, survey->queue_family, 0, &gpu->queue);
    return TRD_OK;
}

static trd_status adopt(trd_vk_gpu *gpu, const trd_open_request *request, trd_error *error)
{
    const trd_vulkan_desc *given = request->adopt;
    gpu->adopted = true;
    gpu->device = given->device;
    gpu->queue = given->queue;
    gpu->vk = (trd_vk_api){.instance = given->instance,
                           .version = given->api_version,
                           .GetInstanceProcAddr = given->get_proc_addr};
    TRD_TRY(trd_vk_api_bind_instance(&gpu->vk, error));
    trd_vk_allowance allowed = {trd_vk_features_enabled(given->create_info), request->without,
                                given->queue_family};
    TRD_TRY(trd_vk_survey_device(&gpu->vk, given->physical_device, allowed, &gpu->survey, error));
    snprintf(gpu->survey.facts.name, sizeof gpu->survey.facts.name, "vulkan");
    return trd_vk_api_bind_device(&gpu->vk, gpu->device, error);
}

static trd_status distrust_subgroups(trd_vk_gpu *gpu, trd_error *error)
{
    trd_caps *caps = &gpu->backend->facts.caps;
    if (!(caps->features & TRD_HAS_SUBGROUPS) || caps->features & TRD_HAS_SUBGROUP_CONTROL)
        return TRD_OK;
    bool as_stated;
    TRD_TRY(trd_vk_probe_subgroups(gpu, &as_stated, error));
    if (!as_stated) {
        caps->features &= ~(uint32_t)TRD_HAS_SUBGROUPS;
        caps->subgroup_size = 1;
    }
    return TRD_OK;
}

static trd_status open_device(trd_backend *backend, const trd_open_request *request,
                              trd_error *error)
{
    trd_vk_gpu *gpu = backend->state = calloc(1, sizeof *gpu);
    if (!gpu)
        return TRD_NO_MEMORY(error);
    gpu->backend = backend;
    TRD_TRY(request->adopt ? adopt(gpu, request, error) : create(gpu, request, error));
    gpu->bound = true;
    backend->facts = gpu->survey.facts;
    TRD_TRY(trd_vk_queue_open(gpu, error));
    TRD_TRY(trd_vk_pipelines_open(gpu, request->cache_folder, error));
    return distrust_subgroups(gpu, error);
}

static void close_device(trd_backend *backend)
{
    trd_vk_gpu *gpu = trd_vk_gpu_of(backend);
    if (!gpu)
        return;
    if (gpu->bound) {
        trd_vk_pipelines_close(gpu);
        trd_vk_queue_close(gpu);
        trd_vk_memory_close(gpu);
    }
    if (!gpu->adopted && gpu->vk.DestroyDevice)
        gpu->vk.DestroyDevice(gpu->device, NULL);
    trd_vk_api_close(&gpu->vk);
    free(gpu);
}

const trd_driver trd_vulkan_driver = {
    .name = "vulkan",
    .visit = visit,
    .open = open_device,
    .close = close_device,
    .wait = trd_vk_wait,
    .allocate = trd_vk_allocate,
    .release = trd_vk_release,
    .write = trd_vk_write,
    .read = trd_vk_read,
    .load = trd_vk_load,
    .unload = trd_vk_unload,
    .launch = trd_vk_launch,
    .list_create = trd_vk_list_create,
    .list_destroy = trd_vk_list_destroy,
    .list_submit = trd_vk_list_submit,
    .list_wait = trd_vk_list_wait,
    .list_seconds = trd_vk_list_seconds,
};
