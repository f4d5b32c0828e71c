// treadle/vulkan.h, as an engine uses it: with its own instance, device, buffers and commands.
#include <string.h>

#include "drivers/engine.h"
#include "drivers/support.h"

#define FEATURES(type) .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type

enum { ROWS = 64, WIDTH = 64, VALUES = ROWS * WIDTH, BYTES = VALUES * sizeof(float) };

// The required features, in the structs of their Vulkan versions.
typedef struct by_version {
    VkPhysicalDeviceFeatures2 head;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
} by_version;

static void require_by_version(by_version *chain)
{
    *chain = (by_version){
        {FEATURES(FEATURES_2), &chain->v11, {.shaderInt64 = VK_TRUE}},
        {FEATURES(VULKAN_1_1_FEATURES), &chain->v12, .storageBuffer16BitAccess = VK_TRUE},
        {FEATURES(VULKAN_1_2_FEATURES), .storageBuffer8BitAccess = VK_TRUE,
         .bufferDeviceAddress = VK_TRUE},
    };
}

static fixture adopt(fixture *f, const engine *e)
{
    fixture own = {0};
    assert_ok(f, trd_vulkan_device_adopt(&e->handles, NULL, &own.device, &f->error));
    return own;
}

static trd_tensor adopt_matrix(fixture *f, engine_buffer buffer)
{
    trd_buffer **adopted = &f->buffers[f->buffer_count++];
    assert_ok(f, trd_vulkan_buffer_adopt(f->device, buffer.handle, BYTES, adopted, &f->error));
    return trd_tensor_of(*adopted, 0, TRD_F32, 2, (int64_t[]){ROWS, WIDTH});
}

// x += x W', where W is all ones, by way of a buffer of the library's own.
static trd_commands *record_layer(fixture *f, trd_tensor x)
{
    trd_matmul_desc product;
    trd_op_init(&product.op, TRD_OP_MATMUL, sizeof product);
    product.x = x;
    product.weights = new_weights(f, TRD_F16, WIDTH, WIDTH, 1);
    product.out = TENSOR_OF(f, TRD_F32, ROWS, WIDTH);
    product.precision = TRD_F16;
    trd_elementwise_desc sum = elementwise(TRD_FUNCTION_ADD, x, x, product.out);
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    assert_ok(f, trd_record(commands, NULL, &product.op, &f->error));
    assert_ok(f, trd_record(commands, NULL, &sum.op, &f->error));
    return commands;
}

static void copy(const engine *e, VkCommandBuffer commands, engine_buffer to, engine_buffer from)
{
    e->vk.CmdCopyBuffer(commands, from.handle, to.handle, 1, &(VkBufferCopy){0, 0, BYTES});
}

// The engine copies in, has the layer run, and copies out, with no barrier of its own between.
static void assert_runs_a_layer(fixture *f, engine *e)
{
    engine_buffer shared = engine_new_buffer(e, BYTES, true);
    engine_buffer local = engine_new_buffer(e, BYTES, false);
    trd_tensor x = adopt_matrix(f, local);
    trd_commands *layer = record_layer(f, x);
    VkCommandBuffer commands = engine_begin(e);
    copy(e, commands, local, shared);
    assert_ok(f, trd_vulkan_encode(layer, commands, &f->error));
    copy(e, commands, shared, local);

    float *values = shared.host, expected[VALUES];
    for (int i = 0; i < VALUES; i++) { // small whole numbers, which f16 holds
        values[i] = (float)(i / WIDTH % 16);
        expected[i] = values[i] * (WIDTH + 1) * (WIDTH + 1);
    }
    engine_run(e, commands, 2);
    assert_memory_equal(values, expected, BYTES);

    // The library can also copy and submit by itself, on the engine's queue.
    fill_tensor(f, x, 2);
    assert_ok(f, trd_commands_submit(layer, &f->error));
    assert_all(f, x, 2 * (WIDTH + 1));
    trd_commands_destroy(layer);
}

static void assert_serves(fixture *f, engine *e, bool control, bool matrices)
{
    fixture own = adopt(f, e);
    const char *features = trd_device_get_info(own.device)->features;
    assert_int_equal(strstr(features, "subgroup-control") != NULL, control);
    assert_int_equal(strstr(features, "coopmat") != NULL, matrices);
    assert_runs_a_layer(&own, e);
    close_own(&own);
    engine_stop(e); // the validation layer objects if its handles are gone, or any of ours is left
}

static void features_are_found_in_the_structs_of_versions(void **state)
{
    engine e;
    by_version chain;
    require_by_version(&chain);
    engine_start(&e, VK_API_VERSION_1_2);
    engine_open(&e, (VkDeviceCreateInfo){.pNext = &chain.head});
    assert_serves(*state, &e, false, false);
}

static void features_are_found_in_separate_structs(void **state)
{
    VkPhysicalDevice8BitStorageFeatures bytes = {FEATURES(8BIT_STORAGE_FEATURES),
                                                 .storageBuffer8BitAccess = VK_TRUE};
    VkPhysicalDevice16BitStorageFeatures storage = {FEATURES(16BIT_STORAGE_FEATURES), &bytes,
                                                    .storageBuffer16BitAccess = VK_TRUE};
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {
        FEATURES(BUFFER_DEVICE_ADDRESS_FEATURES), &storage, .bufferDeviceAddress = VK_TRUE};
    VkPhysicalDeviceFeatures plain = {.shaderInt64 = VK_TRUE};
    engine e;
    engine_start(&e, VK_API_VERSION_1_2);
    engine_open(&e, (VkDeviceCreateInfo){.pNext = &addresses, .pEnabledFeatures = &plain});
    assert_serves(*state, &e, false, false);
}

#ifdef TRD_MATRIX_TIERS
// With just the features that treadle/vulkan.h lists for the tier.
static void assert_serves_matrices(fixture *f, const VkDeviceCreateInfo *info)
{
    engine e;
    engine_start(&e, VK_API_VERSION_1_3);
    engine_open(&e, *info);
    assert_serves(f, &e, true, true);
}

static void run_with_matrix_features(fixture *f)
{
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix = {
        FEATURES(COOPERATIVE_MATRIX_FEATURES_KHR), .cooperativeMatrix = VK_TRUE};
    VkPhysicalDeviceVulkan13Features v13 = {
        FEATURES(VULKAN_1_3_FEATURES), &matrix, .subgroupSizeControl = VK_TRUE,
        .computeFullSubgroups = VK_TRUE, .maintenance4 = VK_TRUE};
    by_version chain;
    require_by_version(&chain);
    chain.v12.pNext = &v13;
    chain.v12.shaderFloat16 = chain.v12.vulkanMemoryModel = VK_TRUE;
    VkDeviceCreateInfo info = {
        .pNext = &chain.head,
        .enabledExtensionCount = 1,
        .ppEnabledExtensionNames = (const char *[]){VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME},
    };
    assert_serves_matrices(f, &info);

    VkPhysicalDeviceSubgroupSizeControlFeatures control = {FEATURES(SUBGROUP_SIZE_CONTROL_FEATURES),
                                                           &matrix, VK_TRUE, VK_TRUE};
    VkPhysicalDeviceMaintenance4Features maintenance = {FEATURES(MAINTENANCE_4_FEATURES), &control,
                                                        VK_TRUE};
    VkPhysicalDeviceShaderFloat16Int8Features f16 = {FEATURES(SHADER_FLOAT16_INT8_FEATURES),
                                                     &maintenance, .shaderFloat16 = VK_TRUE};
    VkPhysicalDeviceVulkanMemoryModelFeatures model = {FEATURES(VULKAN_MEMORY_MODEL_FEATURES), &f16,
                                                       .vulkanMemoryModel = VK_TRUE};
    VkPhysicalDevice8BitStorageFeatures bytes = {FEATURES(8BIT_STORAGE_FEATURES), &model,
                                                 .storageBuffer8BitAccess = VK_TRUE};
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {
        FEATURES(BUFFER_DEVICE_ADDRESS_FEATURES), &bytes, .bufferDeviceAddress = VK_TRUE};
    chain.v11.pNext = &addresses;
    assert_serves_matrices(f, &info);
}
#endif

static void optional_features_bring_the_matrix_tier(void **state)
{
    fixture *f = *state;
    if (!strstr(trd_device_get_info(f->device)->features, "coopmat")) {
        print_message("this device or build has no matrix tier\n");
        skip();
    }
#ifdef TRD_MATRIX_TIERS
    run_with_matrix_features(f);
#endif
}

static void a_device_that_lacks_a_feature_is_refused_by_its_name(void **state)
{
    fixture *f = *state;
    by_version chain;
    const struct {
        const char *name;
        VkBool32 *enabled;
    } required[] = {
        {"shaderInt64", &chain.head.features.shaderInt64},
        {"storageBuffer16BitAccess", &chain.v11.storageBuffer16BitAccess},
        {"storageBuffer8BitAccess", &chain.v12.storageBuffer8BitAccess},
        {"bufferDeviceAddress", &chain.v12.bufferDeviceAddress},
    };
    for (size_t i = 0; i < TRD_COUNT(required); i++) {
        require_by_version(&chain);
        *required[i].enabled = VK_FALSE;
        engine e;
        engine_start(&e, VK_API_VERSION_1_2);
        engine_open(&e, (VkDeviceCreateInfo){.pNext = &chain.head});
        trd_device *device = f->device;
        assert_fails(f, trd_vulkan_device_adopt(&e.handles, NULL, &device, &f->error),
                     TRD_UNSUPPORTED, required[i].name);
        assert_null(device);
        engine_stop(&e);
    }
}

static void wrong_handles_are_refused(void **state)
{
    fixture *f = *state;
    engine e;
    by_version chain;
    require_by_version(&chain);
    engine_start(&e, VK_API_VERSION_1_2);
    engine_open(&e, (VkDeviceCreateInfo){.pNext = &chain.head});

    trd_device *device;
    trd_vulkan_desc wrong[] = {e.handles, e.handles, e.handles};
    wrong[0].create_info = NULL;
    wrong[1].queue_family = 99;
    wrong[2].api_version = VK_API_VERSION_1_1;
    assert_fails(f, trd_vulkan_device_adopt(&wrong[0], NULL, &device, &f->error), TRD_INVALID,
                 "create_info");
    assert_fails(f, trd_vulkan_device_adopt(&wrong[1], NULL, &device, &f->error), TRD_UNSUPPORTED,
                 "family 99");
    assert_fails(f, trd_vulkan_device_adopt(&wrong[2], NULL, &device, &f->error), TRD_UNSUPPORTED,
                 "instance 1.1 1.2");

    fixture own = adopt(f, &e);
    VkBuffer small = engine_new_buffer(&e, BYTES, false).handle;
    trd_buffer *buffer;
    assert_fails(f, trd_vulkan_buffer_adopt(own.device, small, 1 << 20, &buffer, &f->error),
                 TRD_INVALID, "1048576");
    close_own(&own);

    // The fixture's device is one that the library opened.
    assert_fails(f, trd_vulkan_buffer_adopt(f->device, small, BYTES, &buffer, &f->error),
                 TRD_INVALID, "trd_vulkan_device_adopt");
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    assert_fails(f, trd_vulkan_encode(commands, engine_begin(&e), &f->error), TRD_INVALID,
                 "trd_vulkan_device_adopt");
    trd_commands_destroy(commands);
    engine_stop(&e);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_are_found_in_the_structs_of_versions),
        cmocka_unit_test(features_are_found_in_separate_structs),
        cmocka_unit_test(optional_features_bring_the_matrix_tier),
        cmocka_unit_test(a_device_that_lacks_a_feature_is_refused_by_its_name),
        cmocka_unit_test(wrong_handles_are_refused),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
