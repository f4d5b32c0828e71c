// Vulkan's functions, found at run time so that one binary also runs where there is no Vulkan.
#ifndef TRD_DRIVERS_VULKAN_API_H
#define TRD_DRIVERS_VULKAN_API_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "common/fail.h"

// clang-format off
#define TRD_VK_INSTANCE_FUNCTIONS(X)                                                               \
    X(CreateDevice) X(DestroyInstance) X(EnumerateDeviceExtensionProperties)                       \
    X(EnumeratePhysicalDevices) X(GetDeviceProcAddr) X(GetPhysicalDeviceFeatures2)                 \
    X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceProperties)                            \
    X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceQueueFamilyProperties)

#define TRD_VK_DEVICE_FUNCTIONS(X)                                                                 \
    X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(QueueWaitIdle)                             \
    X(AllocateMemory) X(FreeMemory) X(MapMemory)                                                   \
    X(CreateBuffer) X(DestroyBuffer) X(BindBufferMemory) X(GetBufferDeviceAddress)                 \
    X(GetBufferMemoryRequirements)                                                                 \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreateComputePipelines) X(DestroyPipeline)      \
    X(CreatePipelineLayout) X(DestroyPipelineLayout)                                               \
    X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData)                         \
    X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers)     \
    X(BeginCommandBuffer) X(EndCommandBuffer)                                                      \
    X(CreateFence) X(DestroyFence) X(ResetFences) X(GetFenceStatus) X(WaitForFences)               \
    X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)                                  \
    X(CmdBindPipeline) X(CmdPushConstants) X(CmdDispatch) X(CmdPipelineBarrier)                    \
    X(CmdCopyBuffer) X(CmdUpdateBuffer) X(CmdResetQueryPool) X(CmdWriteTimestamp)
// clang-format on

typedef struct trd_vk_api {
    void *loader; // NULL if the instance is the caller's
    VkInstance instance;
    uint32_t version; // that the instance was made for
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
#define TRD_VK_MEMBER(name) PFN_vk##name name;
    TRD_VK_INSTANCE_FUNCTIONS(TRD_VK_MEMBER)
    TRD_VK_DEVICE_FUNCTIONS(TRD_VK_MEMBER)
#undef TRD_VK_MEMBER
} trd_vk_api;

// Opens the loader and makes an instance. No Vulkan here is TRD_UNSUPPORTED.
trd_status trd_vk_api_open(trd_vk_api *vk, trd_error *error);

// Finds the instance's functions, given the three members before them.
trd_status trd_vk_api_bind_instance(trd_vk_api *vk, trd_error *error);

trd_status trd_vk_api_bind_device(trd_vk_api *vk, VkDevice device, trd_error *error);

// Accepts one that failed to open.
void trd_vk_api_close(trd_vk_api *vk);

// The status for a result, with a message that says what was being done: "compiling a kernel".
trd_status trd_vk_check(VkResult result, const char *doing, trd_error *error);

#define TRD_VK_TRY(call, doing, error) TRD_TRY(trd_vk_check(call, doing, error))

#endif
