// Comes between the Vulkan driver and the loader, for each function that can fail. A loss is
// reported once, and only by the functions that may; the device then seems to work again.
#define VK_NO_PROTOTYPES
#include <string.h>
#include <vulkan/vulkan_core.h>

#include "strike.h"

// X(name, whether it may report a loss, how many parameters it has, their types)
// clang-format off
#define MAKES(X, name, Info, Type)                                                                 \
    X(name, false, 4, VkDevice, const Vk##Info *, const VkAllocationCallbacks *, Vk##Type *)
#define CREATES(X, Type) MAKES(X, Create##Type, Type##CreateInfo, Type)
#define FALLIBLE(X)                                                                                \
    CREATES(X, Buffer) CREATES(X, CommandPool) CREATES(X, Fence) CREATES(X, PipelineCache)         \
    CREATES(X, PipelineLayout) CREATES(X, QueryPool) CREATES(X, ShaderModule)                      \
    MAKES(X, AllocateMemory, MemoryAllocateInfo, DeviceMemory)                                     \
    X(CreateInstance, false, 3, const VkInstanceCreateInfo *, const VkAllocationCallbacks *,       \
      VkInstance *)                                                                                \
    X(EnumerateInstanceExtensionProperties, false, 3, const char *, uint32_t *,                    \
      VkExtensionProperties *)                                                                     \
    X(EnumeratePhysicalDevices, false, 3, VkInstance, uint32_t *, VkPhysicalDevice *)              \
    X(EnumerateDeviceExtensionProperties, false, 4, VkPhysicalDevice, const char *, uint32_t *,    \
      VkExtensionProperties *)                                                                     \
    X(CreateDevice, true, 4, VkPhysicalDevice, const VkDeviceCreateInfo *,                         \
      const VkAllocationCallbacks *, VkDevice *)                                                   \
    X(BindBufferMemory, false, 4, VkDevice, VkBuffer, VkDeviceMemory, VkDeviceSize)                \
    X(MapMemory, false, 6, VkDevice, VkDeviceMemory, VkDeviceSize, VkDeviceSize, VkFlags, void **) \
    X(CreateComputePipelines, false, 6, VkDevice, VkPipelineCache, uint32_t,                       \
      const VkComputePipelineCreateInfo *, const VkAllocationCallbacks *, VkPipeline *)            \
    X(GetPipelineCacheData, false, 4, VkDevice, VkPipelineCache, size_t *, void *)                 \
    X(AllocateCommandBuffers, false, 3, VkDevice, const VkCommandBufferAllocateInfo *,             \
      VkCommandBuffer *)                                                                           \
    X(BeginCommandBuffer, false, 2, VkCommandBuffer, const VkCommandBufferBeginInfo *)             \
    X(EndCommandBuffer, false, 1, VkCommandBuffer)                                                 \
    X(ResetFences, false, 3, VkDevice, uint32_t, const VkFence *)                                  \
    X(QueueSubmit, true, 4, VkQueue, uint32_t, const VkSubmitInfo *, VkFence)                      \
    X(QueueWaitIdle, true, 1, VkQueue)                                                             \
    X(GetFenceStatus, true, 2, VkDevice, VkFence)                                                  \
    X(WaitForFences, true, 5, VkDevice, uint32_t, const VkFence *, VkBool32, uint64_t)             \
    X(GetQueryPoolResults, true, 8, VkDevice, VkQueryPool, uint32_t, uint32_t, size_t, void *,     \
      VkDeviceSize, VkFlags)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAKES_1(A) A a
#define TAKES_2(A, B) A a, B b
#define TAKES_3(A, B, C) A a, B b, C c
#define TAKES_4(A, B, C, D) A a, B b, C c, D d
#define TAKES_5(A, B, C, D, E) A a, B b, C c, D d, E e
#define TAKES_6(A, B, C, D, E, F) A a, B b, C c, D d, E e, F f
#define TAKES_8(A, B, C, D, E, F, G, H) A a, B b, C c, D d, E e, F f, G g, H h
// NOLINTEND(bugprone-macro-parentheses)
#define GIVES_1 a
#define GIVES_2 a, b
#define GIVES_3 a, b, c
#define GIVES_4 a, b, c, d
#define GIVES_5 a, b, c, d, e
#define GIVES_6 a, b, c, d, e, f
#define GIVES_8 a, b, c, d, e, f, g, h
// clang-format on

static PFN_vkGetInstanceProcAddr find_for_instance;
static PFN_vkGetDeviceProcAddr find_for_device;
static VkDevice opened;

static VkResult outcome(bool may_lose)
{
    if (strikes(FAULT_REFUSAL))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    if (!may_lose || !strikes(FAULT_LOSS))
        return VK_SUCCESS;
    if (opened) // a device that is really lost has stopped too
        ((PFN_vkDeviceWaitIdle)find_for_device(opened, "vkDeviceWaitIdle"))(opened);
    return VK_ERROR_DEVICE_LOST;
}

#define DEFINE(name, may_lose, count, ...)                                                         \
    static PFN_vk##name real_##name;                                                               \
    static VkResult faulty_##name(TAKES_##count(__VA_ARGS__))                                      \
    {                                                                                              \
        VkResult result = outcome(may_lose);                                                       \
        return result == VK_SUCCESS ? real_##name(GIVES_##count) : result;                         \
    }
FALLIBLE(DEFINE)

static PFN_vkVoidFunction in_place_of(const char *wanted, PFN_vkVoidFunction real)
{
#define REPLACE(name, ...)                                                                         \
    if (real && strcmp(wanted, "vk" #name) == 0) {                                                 \
        real_##name = (PFN_vk##name)real;                                                          \
        return (PFN_vkVoidFunction)faulty_##name;                                                  \
    }
    FALLIBLE(REPLACE)
    return real;
}

static PFN_vkVoidFunction device_function(VkDevice device, const char *name)
{
    opened = device;
    return in_place_of(name, find_for_device(device, name));
}

static PFN_vkVoidFunction instance_function(VkInstance instance, const char *name)
{
    opened = instance ? opened : VK_NULL_HANDLE;
    PFN_vkVoidFunction real = find_for_instance(instance, name);
    if (strcmp(name, "vkGetDeviceProcAddr") != 0)
        return in_place_of(name, real);
    find_for_device = (PFN_vkGetDeviceProcAddr)real;
    return (PFN_vkVoidFunction)device_function;
}

void *__real_dlsym(void *library, const char *name);

void *__wrap_dlsym(void *library, const char *name)
{
    void *found = __real_dlsym(library, name);
    if (found && strcmp(name, "vkGetInstanceProcAddr") == 0) {
        memcpy(&find_for_instance, &found, sizeof found);
        memcpy(&found, &(PFN_vkGetInstanceProcAddr){instance_function}, sizeof found);
    }
    return found;
}
