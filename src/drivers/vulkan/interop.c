// treadle/vulkan.h: working on an engine's own device, buffers and command buffers.
#include "common/sized.h"
#include "drivers/vulkan/gpu.h"
#include "runtime/commands.h"
#include "treadle/vulkan.h"

static const trd_vulkan_desc default_desc = {.api_version = VK_API_VERSION_1_2};

void trd_vulkan_desc_init(trd_vulkan_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &default_desc, sizeof default_desc);
}

trd_status trd_vulkan_device_adopt(const trd_vulkan_desc *vulkan, const trd_device_desc *options,
                                   trd_device **device, trd_error *error)
{
    TRD_REQUIRE(device, error);
    *device = NULL;
    trd_vulkan_desc desc = default_desc;
    TRD_TRY(trd_sized_read(&desc, sizeof desc, TRD_SIZE_THROUGH(trd_vulkan_desc, queue_family),
                           vulkan, error));
    TRD_REQUIRE(desc.get_proc_addr, error);
    TRD_REQUIRE(desc.instance, error);
    TRD_REQUIRE(desc.physical_device, error);
    TRD_REQUIRE(desc.device, error);
    TRD_REQUIRE(desc.create_info, error);
    TRD_REQUIRE(desc.queue, error);
    return trd_device_open_with(&trd_vulkan_driver, (trd_open_request){.adopt = &desc}, options,
                                device, error);
}

// The caller's handles can belong to no VkDevice but the caller's own.
static trd_status check_adopted(const trd_device *device, trd_error *error)
{
    if (device->backend.driver != &trd_vulkan_driver || !trd_vk_gpu_of(&device->backend)->adopted)
        return TRD_FAIL(error, TRD_INVALID, "the device, %s, is not from trd_vulkan_device_adopt",
                        device->info.name);
    return TRD_OK;
}

trd_status trd_vulkan_buffer_adopt(trd_device *device, VkBuffer vk_buffer, uint64_t size,
                                   trd_buffer **buffer, trd_error *error)
{
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    TRD_REQUIRE(device, error);
    TRD_REQUIRE(vk_buffer, error);
    TRD_TRY(check_adopted(device, error));
    const trd_vk_gpu *gpu = trd_vk_gpu_of(&device->backend);
    VkMemoryRequirements needs; // the nearest that Vulkan comes to telling a buffer's size
    gpu->vk.GetBufferMemoryRequirements(gpu->device, vk_buffer, &needs);
    if (size > needs.size)
        return TRD_FAIL(error, TRD_INVALID,
                        "cannot adopt %" PRIu64 " bytes of a VkBuffer of at most %" PRIu64, size,
                        needs.size);

    trd_vk_block *block = malloc(sizeof *block);
    if (!block || !(*buffer = malloc(sizeof **buffer))) {
        free(block);
        return TRD_NO_MEMORY(error);
    }
    VkBufferDeviceAddressInfo where = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL,
                                       vk_buffer};
    *block =
        (trd_vk_block){vk_buffer, .address = gpu->vk.GetBufferDeviceAddress(gpu->device, &where)};
    **buffer =
        (trd_buffer){&device->backend,          size,           TRD_MEMORY_DEVICE, .adopted = true,
                     .address = block->address, .handle = block};
    return TRD_OK;
}

trd_status trd_vulkan_encode(trd_commands *commands, VkCommandBuffer command_buffer,
                             trd_error *error)
{
    TRD_REQUIRE(commands, error);
    TRD_REQUIRE(command_buffer, error);
    TRD_TRY(check_adopted(commands->device, error));
    TRD_TRY(trd_commands_prepare(commands, error));
    trd_vk_list_encode(commands->list, command_buffer);
    return TRD_OK;
}
