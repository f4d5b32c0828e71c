// A Vulkan device that runs out of memory or is lost: its functions are swapped for failing ones.
#include "drivers/support.h"

// Vulkan's functions take no context.
static trd_vk_api real;
static uint64_t largest_allocation;

static VkResult allocate_little(VkDevice device, const VkMemoryAllocateInfo *info,
                                const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    if (info->allocationSize <= largest_allocation)
        return real.AllocateMemory(device, info, callbacks, memory);
    memset(memory, 0x55, sizeof(VkDeviceMemory));
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static fixture open_to_break(fixture *f)
{
    fixture own = open_again(f, NULL, "");
    real = gpu_of(&own)->vk;
    return own;
}

static void a_full_device_refuses_and_goes_on(void **state)
{
    enum { LARGE = 100000000, SMALL = 1 << 20 };
    fixture own = open_to_break(*state), *f = &own;
    gpu_of(f)->vk.AllocateMemory = allocate_little;
    largest_allocation = SMALL;
    uint64_t used = trd_device_memory_used(f->device);
    trd_buffer *buffer;
    for (trd_memory memory = TRD_MEMORY_DEVICE; memory <= TRD_MEMORY_HOST; memory++) {
        assert_fails(f, trd_buffer_create(f->device, LARGE, memory, &buffer, &f->error),
                     TRD_OUT_OF_MEMORY, "100000000");
        assert_null(buffer);
        assert_int_equal(trd_device_memory_used(f->device), used);
    }

    // There is no room for another block to share, but a buffer that fits is still given.
    for (int i = 0; i < 70; i++)
        buffer = new_buffer(f, SMALL, TRD_MEMORY_DEVICE);
    assert_in_range(trd_device_memory_used(f->device), 70 * SMALL, 71 * SMALL);
    assert_fails(f, trd_buffer_write(buffer, 0, "x", 1, &f->error), TRD_OUT_OF_MEMORY, "memory");

    largest_allocation = UINT64_MAX;
    assert_computes(f);
    close_own(f);
}

static void limits_are_kept_without_asking_the_driver(void **state)
{
    fixture own = open_to_break(*state), *f = &own;
    trd_vk_gpu *gpu = gpu_of(f);
    gpu->vk.AllocateMemory = NULL;
    trd_buffer *buffer;
    uint64_t limit = trd_device_get_info(f->device)->max_buffer;
    assert_fails(f, trd_buffer_create(f->device, limit + 1, TRD_MEMORY_DEVICE, &buffer, &f->error),
                 TRD_OUT_OF_MEMORY, "limit vulkan");
    for (size_t i = 0; i < VK_MAX_MEMORY_HEAPS; i++)
        gpu->survey.memory.memoryHeaps[i].size = 1 << 20;
    assert_fails(f, trd_buffer_create(f->device, 1 << 25, TRD_MEMORY_HOST, &buffer, &f->error),
                 TRD_OUT_OF_MEMORY, "33554432");
    close_own(f);
}

// A call that fails may write anything for its handle.
#define NO_MEMORY_FOR(Type)                                                                        \
    static VkResult no_##Type(VkDevice device, const Vk##Type##CreateInfo *info,                   \
                              const VkAllocationCallbacks *callbacks, Vk##Type *handle)            \
    {                                                                                              \
        (void)device;                                                                              \
        (void)info;                                                                                \
        (void)callbacks;                                                                           \
        memset(handle, 0x55, sizeof(Vk##Type));                                                    \
        return VK_ERROR_OUT_OF_HOST_MEMORY;                                                        \
    }
NO_MEMORY_FOR(Buffer)
NO_MEMORY_FOR(Fence)
NO_MEMORY_FOR(QueryPool)
NO_MEMORY_FOR(ShaderModule)

// A list that doubles `x`, which is 1 to begin with.
static trd_commands *new_doubling(fixture *f, trd_elementwise_desc *doubling)
{
    trd_tensor x = TENSOR_OF(f, TRD_F32, 16);
    fill_tensor(f, x, 1);
    *doubling = elementwise(TRD_FUNCTION_ADD, x, x, x);
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    assert_ok(f, trd_record(commands, NULL, &doubling->op, &f->error));
    return commands;
}

static void what_found_no_memory_can_be_tried_again(void **state)
{
    fixture own = open_to_break(*state), *f = &own;
    trd_elementwise_desc doubling;
    trd_commands *commands = new_doubling(f, &doubling);
    trd_vk_api broken[] = {real, real, real}, *vk = &gpu_of(f)->vk;
    broken[0].CreateShaderModule = no_ShaderModule;
    broken[1].CreateFence = no_Fence;
    broken[2].CreateQueryPool = no_QueryPool;
    for (size_t i = 0; i < TRD_COUNT(broken); i++) {
        *vk = broken[i];
        assert_fails(f, trd_commands_submit(commands, &f->error), TRD_OUT_OF_MEMORY, "host memory");
    }
    vk->CreateBuffer = no_Buffer;
    trd_buffer *buffer;
    assert_fails(f, trd_buffer_create(f->device, 1 << 27, TRD_MEMORY_DEVICE, &buffer, &f->error),
                 TRD_OUT_OF_MEMORY, "host memory");

    *vk = real;
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_all(f, doubling.out, 2);
    trd_commands_destroy(commands);
    close_own(f);
}

static VkResult lose_in_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits,
                               VkFence fence)
{
    (void)queue;
    (void)count;
    (void)submits;
    (void)fence;
    return VK_ERROR_DEVICE_LOST;
}

// The next three let the work finish, as a device that is really lost has stopped too.
static VkResult lose_in_fence(VkDevice device, VkFence fence)
{
    real.WaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX);
    return VK_ERROR_DEVICE_LOST;
}

static VkResult lose_in_idle(VkQueue queue)
{
    real.QueueWaitIdle(queue);
    return VK_ERROR_DEVICE_LOST;
}

static VkResult lose_in_clock(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count,
                              size_t size, void *data, VkDeviceSize stride,
                              VkQueryResultFlags flags)
{
    real.GetQueryPoolResults(device, pool, first, count, size, data, stride, flags);
    return VK_ERROR_DEVICE_LOST;
}

static trd_status run_and_time(fixture *f, trd_commands *commands)
{
    double seconds;
    TRD_TRY(trd_commands_submit(commands, &f->error));
    TRD_TRY(trd_commands_seconds(commands, &seconds, &f->error));
    return trd_device_wait(f->device, &f->error);
}

#define assert_lost(f, call) assert_fails(f, call, TRD_DEVICE_LOST, "lost")

// Vulkan may report the loss once and then succeed, with results that were never computed.
static void a_lost_device_stays_lost(void **state)
{
    for (size_t way = 0; way < 4; way++) {
        fixture own = open_to_break(*state), *f = &own;
        trd_elementwise_desc doubling;
        trd_commands *commands = new_doubling(f, &doubling);
        trd_buffer *buffers[] = {doubling.out.buffer, new_buffer(f, 4, TRD_MEMORY_HOST)};
        trd_vk_api broken[] = {real, real, real, real};
        broken[0].QueueSubmit = lose_in_submit;
        broken[1].GetFenceStatus = lose_in_fence;
        broken[2].QueueWaitIdle = lose_in_idle;
        broken[3].GetQueryPoolResults = lose_in_clock;
        gpu_of(f)->vk = broken[way];
        assert_lost(f, run_and_time(f, commands));

        gpu_of(f)->vk = real;
        assert_lost(f, trd_device_wait(f->device, &f->error));
        assert_lost(f, trd_commands_submit(commands, &f->error));
        assert_lost(f, trd_launch(f->device, NULL, &doubling.op, &f->error));
        for (size_t i = 0; i < TRD_COUNT(buffers); i++) {
            float value = -1;
            assert_lost(f, trd_buffer_write(buffers[i], 0, &(float){5}, sizeof value, &f->error));
            assert_lost(f, trd_buffer_read(buffers[i], 0, &value, sizeof value, &f->error));
            assert_true(value == -1);
        }
        trd_commands_destroy(commands);
        close_own(f);
    }
}

static VkResult never_ready(VkDevice device, VkFence fence)
{
    (void)device;
    (void)fence;
    return VK_NOT_READY;
}

static VkResult time_out_twice(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                               uint64_t timeout)
{
    static int calls;
    return ++calls % 3 ? VK_TIMEOUT : real.WaitForFences(device, count, fences, all, timeout);
}

static void a_wait_that_times_out_goes_on(void **state)
{
    fixture own = open_to_break(*state), *f = &own;
    gpu_of(f)->vk.GetFenceStatus = never_ready;
    gpu_of(f)->vk.WaitForFences = time_out_twice;
    trd_tensor x = TENSOR_OF(f, TRD_F32, 16);
    fill_tensor(f, x, 3);
    assert_all(f, x, 3);
    close_own(f);
}

static void allocations_stay_within_their_count(void **state)
{
    enum { OWN_BLOCK = 2 << 20 };
    fixture own = open_again(*state, NULL, ""), *f = &own;
    trd_vk_gpu *gpu = gpu_of(f);
    gpu->survey.properties.limits.maxMemoryAllocationCount = 3; // the driver has made one
    new_buffer(f, OWN_BLOCK, TRD_MEMORY_HOST);
    new_buffer(f, OWN_BLOCK, TRD_MEMORY_HOST);
    trd_buffer *buffer;
    assert_fails(f, trd_buffer_create(f->device, OWN_BLOCK, TRD_MEMORY_HOST, &buffer, &f->error),
                 TRD_OUT_OF_MEMORY, "3 allocations");
    new_buffer(f, OWN_BLOCK, TRD_MEMORY_DEVICE); // in the driver's block
    release_memory(f);
    new_buffer(f, OWN_BLOCK, TRD_MEMORY_HOST);
    close_own(f);
}

static VkResult never_idle(VkQueue queue)
{
    real.QueueWaitIdle(queue);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void a_device_that_cannot_be_waited_for_is_lost(void **state)
{
    fixture own = open_to_break(*state), *f = &own;
    trd_elementwise_desc doubling;
    trd_commands *commands = new_doubling(f, &doubling);
    gpu_of(f)->vk.QueueWaitIdle = never_idle;
    assert_lost(f, run_and_time(f, commands));
    trd_commands_destroy(commands);
    close_own(f);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_device_refuses_and_goes_on),
        cmocka_unit_test(limits_are_kept_without_asking_the_driver),
        cmocka_unit_test(what_found_no_memory_can_be_tried_again),
        cmocka_unit_test(a_lost_device_stays_lost),
        cmocka_unit_test(a_device_that_cannot_be_waited_for_is_lost),
        cmocka_unit_test(a_wait_that_times_out_goes_on),
        cmocka_unit_test(allocations_stay_within_their_count),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
