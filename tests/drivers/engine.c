#include "drivers/engine.h"

#include <dlfcn.h>
#include <string.h>

#include "kernels/support.h"

#define assert_vk(call) assert_int_equal(call, VK_SUCCESS)

void engine_start(engine *e, uint32_t api_version)
{
    *e = (engine){.vk.loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL)};
    void *entry = dlsym(e->vk.loader, "vkGetInstanceProcAddr");
    assert_non_null(entry);
    memcpy(&e->vk.GetInstanceProcAddr, &entry, sizeof entry);
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = api_version};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)e->vk.GetInstanceProcAddr(NULL, "vkCreateInstance");
    assert_vk(create(&info, NULL, &e->vk.instance));
    assert_int_equal(trd_vk_api_bind_instance(&e->vk, NULL), TRD_OK);

    trd_vulkan_desc_init(&e->handles, sizeof e->handles);
    e->handles.api_version = api_version;
    e->handles.get_proc_addr = e->vk.GetInstanceProcAddr;
    e->handles.instance = e->vk.instance;
    assert_true(e->vk.EnumeratePhysicalDevices(e->vk.instance, &(uint32_t){1},
                                               &e->handles.physical_device) >= VK_SUCCESS);
}

static uint32_t compute_family(const engine *e)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = TRD_COUNT(families), family = 0;
    e->vk.GetPhysicalDeviceQueueFamilyProperties(e->handles.physical_device, &count, families);
    while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        family++;
    assert_true(family < count);
    return family;
}

void engine_open(engine *e, VkDeviceCreateInfo features)
{
    static const float priority = 1;
    trd_vulkan_desc *handles = &e->handles;
    handles->queue_family = compute_family(e);
    e->queue_info = (VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                              .queueFamilyIndex = handles->queue_family,
                                              .queueCount = 1, .pQueuePriorities = &priority};
    e->device_info = features;
    e->device_info.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
    e->device_info.queueCreateInfoCount = 1;
    e->device_info.pQueueCreateInfos = &e->queue_info;
    handles->create_info = &e->device_info;
    assert_vk(
        e->vk.CreateDevice(handles->physical_device, &e->device_info, NULL, &handles->device));
    assert_int_equal(trd_vk_api_bind_device(&e->vk, handles->device, NULL), TRD_OK);
    e->vk.GetDeviceQueue(handles->device, handles->queue_family, 0, &handles->queue);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = handles->queue_family};
    assert_vk(e->vk.CreateCommandPool(handles->device, &pool, NULL, &e->pool));
}

void engine_stop(engine *e)
{
    VkDevice device = e->handles.device;
    for (size_t i = 0; i < e->buffer_count; i++) {
        e->vk.DestroyBuffer(device, e->buffers[i].handle, NULL);
        e->vk.FreeMemory(device, e->buffers[i].memory, NULL);
    }
    e->vk.DestroyCommandPool(device, e->pool, NULL);
    e->vk.DestroyDevice(device, NULL);
    trd_vk_api_close(&e->vk);
}

static uint32_t memory_type(const engine *e, uint32_t allowed, bool shared)
{
    VkMemoryPropertyFlags wanted =
        shared ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
               : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    e->vk.GetPhysicalDeviceMemoryProperties(e->handles.physical_device, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
        if (allowed >> i & 1 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted)
            return i;
    fail_msg("there is no such memory");
    return 0;
}

engine_buffer engine_new_buffer(engine *e, uint64_t size, bool shared)
{
    VkDevice device = e->handles.device;
    assert_true(e->buffer_count < TRD_COUNT(e->buffers));
    engine_buffer *buffer = &e->buffers[e->buffer_count++];
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    assert_vk(e->vk.CreateBuffer(device, &info, NULL, &buffer->handle));
    VkMemoryRequirements needs;
    e->vk.GetBufferMemoryRequirements(device, buffer->handle, &needs);
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                    memory_type(e, needs.memoryTypeBits, shared)};
    assert_vk(e->vk.AllocateMemory(device, &request, NULL, &buffer->memory));
    assert_vk(e->vk.BindBufferMemory(device, buffer->handle, buffer->memory, 0));
    if (shared)
        assert_vk(e->vk.MapMemory(device, buffer->memory, 0, size, 0, &buffer->host));
    return *buffer;
}

VkCommandBuffer engine_begin(engine *e)
{
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = e->pool, .commandBufferCount = 1};
    VkCommandBuffer commands;
    assert_vk(e->vk.AllocateCommandBuffers(e->handles.device, &one, &commands));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    assert_vk(e->vk.BeginCommandBuffer(commands, &begin));
    return commands;
}

void engine_run(engine *e, VkCommandBuffer commands, int times)
{
    VkMemoryBarrier copied = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                              VK_ACCESS_HOST_READ_BIT};
    e->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                             0, 1, &copied, 0, NULL, 0, NULL);
    assert_vk(e->vk.EndCommandBuffer(commands));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    for (int i = 0; i < times; i++) {
        assert_vk(e->vk.QueueSubmit(e->handles.queue, 1, &submit, VK_NULL_HANDLE));
        assert_vk(e->vk.QueueWaitIdle(e->handles.queue));
    }
}
