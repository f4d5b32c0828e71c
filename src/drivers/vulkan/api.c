#include "drivers/vulkan/api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "common/numbers.h"

enum { MAX_INSTANCE_EXTENSIONS = 128 };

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

// macOS does not look in Homebrew's folders. MoltenVK also serves with no loader.
static const char *const loaders[] = {
#ifdef __APPLE__
    "libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib",
    "libMoltenVK.dylib", "/opt/homebrew/lib/libMoltenVK.dylib", "/usr/local/lib/libMoltenVK.dylib",
#else
    "libvulkan.so.1",
#endif
};

// Appends the extension to the instance's `names`, if it is on offer.
static bool enable(const trd_vk_api *vk, const char *name, const char **names,
                   VkInstanceCreateInfo *info)
{
    PFN_vkEnumerateInstanceExtensionProperties list =
        (PFN_vkEnumerateInstanceExtensionProperties)vk->GetInstanceProcAddr(
            NULL, "vkEnumerateInstanceExtensionProperties");
    VkExtensionProperties offered[MAX_INSTANCE_EXTENSIONS];
    uint32_t count = MAX_INSTANCE_EXTENSIONS;
    VkResult result = list(NULL, &count, offered);
    for (uint32_t i = 0; result >= VK_SUCCESS && i < count; i++) {
        if (strcmp(offered[i].extensionName, name) == 0) {
            names[info->enabledExtensionCount++] = name;
            return true;
        }
    }
    return false;
}

static VkResult create_instance(const trd_vk_api *vk, VkInstance *instance)
{
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Treadle",
                                     .apiVersion = vk->version};
    const char *names[2];
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .ppEnabledExtensionNames = names};
    // Without this, the loader hides drivers that are built on another API, as MoltenVK is.
    if (enable(vk, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME, names, &info))
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
#if defined(__APPLE__) && defined(VK_EXT_layer_settings)
    // MoltenVK's default, Metal's fast math, takes it that nothing is infinite or NaN.
    VkLayerSettingEXT exact = {"MoltenVK", "MVK_CONFIG_FAST_MATH_ENABLED",
                               VK_LAYER_SETTING_TYPE_INT32_EXT, 1, &(int32_t){0}};
    VkLayerSettingsCreateInfoEXT settings = {VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, NULL,
                                             1, &exact};
    if (enable(vk, VK_EXT_LAYER_SETTINGS_EXTENSION_NAME, names, &info))
        info.pNext = &settings;
#endif
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)vk->GetInstanceProcAddr(NULL, "vkCreateInstance");
    return create(&info, NULL, instance);
}

trd_status trd_vk_api_open(trd_vk_api *vk, trd_error *error)
{
    *vk = (trd_vk_api){.version = VK_API_VERSION_1_3};
    for (size_t i = 0; i < TRD_COUNT(loaders) && !vk->loader; i++)
        vk->loader = dlopen(loaders[i], RTLD_NOW | RTLD_LOCAL);
    void *entry = vk->loader ? dlsym(vk->loader, "vkGetInstanceProcAddr") : NULL;
    if (!entry)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "Vulkan is not installed: its loader, %s, was not found", loaders[0]);
    memcpy(&vk->GetInstanceProcAddr, &entry, sizeof entry);

    VkInstance instance;
    VkResult result = create_instance(vk, &instance);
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
