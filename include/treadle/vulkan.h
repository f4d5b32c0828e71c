// Running on an engine's own Vulkan device, buffers and command buffers.
//
//     trd_vulkan_desc vulkan;
//     trd_vulkan_desc_init(&vulkan, sizeof vulkan);
//     vulkan.get_proc_addr = vkGetInstanceProcAddr;
//     vulkan.instance = instance;                            // and the other handles
//     vulkan.create_info = &device_create_info;
//     trd_vulkan_device_adopt(&vulkan, NULL, &device, &error);
//     trd_vulkan_buffer_adopt(device, vk_buffer, size, &buffer, &error);
//     ...                                                    // record operators into `commands`
//     trd_vulkan_encode(commands, command_buffer, &error);
//
// The device needs Vulkan 1.2 with bufferDeviceAddress, shaderInt64, storageBuffer16BitAccess and
// storageBuffer8BitAccess enabled. These make it faster, and trd_device_info.features shows which
// were found:
// - subgroup-control: Vulkan 1.3 with subgroupSizeControl and computeFullSubgroups. Without it, a
//   GPU that has several subgroup sizes, as AMD's and Intel's do, uses no subgroups at all.
// - coopmat: those, maintenance4, shaderFloat16, vulkanMemoryModel and cooperativeMatrix. Enable
//   shaderSubgroupUniformControlFlow too where there is such a feature: these kernels count on it.
// - coopmat2: those, and VK_NV_cooperative_matrix2's workgroup scope, flexible dimensions,
//   conversions, per-element operations and tensor addressing.
// - bf16-matrices: shaderBFloat16Type and shaderBFloat16CooperativeMatrix.
#ifndef TREADLE_VULKAN_H
#define TREADLE_VULKAN_H

#include <vulkan/vulkan_core.h>

#include "treadle/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_vulkan_desc {
    uint32_t size;
    uint32_t api_version; // as given to vkCreateInstance; default VK_API_VERSION_1_2
    PFN_vkGetInstanceProcAddr get_proc_addr;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    // What `device` was created with, which tells the features that may be used. Read at once.
    const VkDeviceCreateInfo *create_info;
    // A compute queue. Any call on the Treadle device may submit to it or wait for it, so no other
    // thread may use it during one.
    VkQueue queue;
    uint32_t queue_family;
} trd_vulkan_desc;

TRD_API void trd_vulkan_desc_init(trd_vulkan_desc *desc, size_t size);

// The handles stay the caller's, and must outlive the device. `options` may be NULL, and its `name`
// is not used.
TRD_API trd_status trd_vulkan_device_adopt(const trd_vulkan_desc *vulkan,
                                           const trd_device_desc *options, trd_device **device,
                                           trd_error *error);

// A buffer over the first `size` bytes of `vk_buffer`, which stays the caller's. It needs the usage
// SHADER_DEVICE_ADDRESS, and TRANSFER_SRC or TRANSFER_DST for trd_buffer_read or trd_buffer_write.
// Operators are ordered by the addresses that they touch, so two VkBuffers must not share memory.
// Whenever work uses it, the adopted queue's family must own it, and any work of other queues on it
// must have been waited for. Flushing and invalidating memory that is not coherent is the caller's.
TRD_API trd_status trd_vulkan_buffer_adopt(trd_device *device, VkBuffer vk_buffer, uint64_t size,
                                           trd_buffer **buffer, trd_error *error);

// Writes a command list into a command buffer that is being recorded, outside any render pass, for
// the adopted queue and no other. Barriers order the list after all earlier commands and before all
// later ones. The bound compute pipeline and the push constants are changed.
//
// Submitting and waiting are then the caller's, as is staying under the driver's watchdog: no wait
// of Treadle's knows of this work. While the command buffer is running or is yet to be submitted,
// do not record into the list, nor destroy it or what it uses.
TRD_API trd_status trd_vulkan_encode(trd_commands *commands, VkCommandBuffer command_buffer,
                                     trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
