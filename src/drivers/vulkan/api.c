#include "drivers/vulkan/api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

trd_status trd_vk_check(VkResult result, const char *doing, trd_error *error)
{
    switch (result) {
    case VK_SUCCESS: return TRD_OK;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY, "Vulkan ran out of host memory %s", doing);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY, "Vulkan ran out of device memory %s", doing);
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return TRD_FAIL(error, TRD_UNSUPPORTED, "no Vulkan driver is installed");
    case VK_ERROR_EXTENSION_NOT_PRESENT:
    case VK_ERROR_FEATURE_NOT_PRESENT:
        return TRD_FAIL(error, TRD_UNSUPPORTED, "Vulkan lacked a feature %s", doing);
    case VK_ERROR_DEVICE_LOST:
        return TRD_FAIL(error, TRD_DEVICE_LOST, "the Vulkan device was lost %s", doing);
    default: return TRD_FAIL(error, TRD_DEVICE_LOST, "Vulkan gave error %d %s", result, doing);
    }
}

#define BIND(name)                                                                                 \
    vk->name = (PFN_vk##name)FIND("vk" #name);                                                     \
    lacking = vk->name ? lacking : "vk" #name;

static trd_status check_bound(const char *lacking, trd_error *error)
{
    return lacking ? TRD_FAIL(error, TRD_UNSUPPORTED, "Vulkan lacks %s: 1.2 is needed", lacking)
                   : TRD_OK;
}

trd_status trd_vk_api_bind_instance(trd_vk_api *vk, trd_error *error)
{
    const char *lacking = NULL;
#define FIND(name) vk->GetInstanceProcAddr(vk->instance, name)
    TRD_VK_INSTANCE_FUNCTIONS(BIND)
#undef FIND
    return check_bound(lacking, error);
}

trd_status trd_vk_api_bind_device(trd_vk_api *vk, VkDevice device, trd_error *error)
{
    const char *lacking = NULL;
#define FIND(name) vk->GetDeviceProcAddr(device, name)
    TRD_VK_DEVICE_FUNCTIONS(BIND)
#undef FIND
    return check_bound(lacking, error);
}

trd_status trd_vk_api_open(trd_vk_api *vk, trd_error *error)
{
    *vk = (trd_vk_api){.loader = dlopen(TRD_VK_LOADER, RTLD_NOW | RTLD_LOCAL),
                       .version = VK_API_VERSION_1_3};
    void *entry = vk->loader ? dlsym(vk->loader, "vkGetInstanceProcAddr") : NULL;
    if (!entry)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "Vulkan is not installed: its loader, " TRD_VK_LOADER ", was not found");
    memcpy(&vk->GetInstanceProcAddr, &entry, sizeof entry);

    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)vk->GetInstanceProcAddr(NULL, "vkCreateInstance");
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Treadle",
                                     .apiVersion = vk->version};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance instance;
    VkResult result = create(&info, NULL, &instance);
    if (result == VK_ERROR_INITIALIZATION_FAILED) // as with a driver whose GPU is not there
        return TRD_FAIL(error, TRD_UNSUPPORTED, "no Vulkan driver here could start");
    TRD_VK_TRY(result, "starting", error);
    vk->instance = instance;
    return trd_vk_api_bind_instance(vk, error);
}

void trd_vk_api_close(trd_vk_api *vk)
{
    if (!vk->loader)
        return;
    if (vk->DestroyInstance)
        vk->DestroyInstance(vk->instance, NULL);
    dlclose(vk->loader);
}
