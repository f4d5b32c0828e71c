// What Vulkan allows a driver to report, though the ones that run the tests do not.
#include <string.h>

#include "drivers/support.h"
#include "drivers/vulkan/spirv.h"

enum { APPLE = 0x106B, INTEL = 0x8086, NVIDIA = 0x10DE };

// What the device claims, in place of the truth.
typedef struct claims {
    uint32_t vendor;
    VkDriverId driver;
    uint32_t narrowest, size; // of subgroups
    uint32_t longest_group;
    bool float_controls;
    VkShaderFloatControlsIndependence rounding;
} claims;

static const claims intel = {INTEL, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,      8, 32, 1024,
                             true,  VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL};

// Vulkan's functions take no context.
static trd_vk_api real;
static claims claimed;

static void claim_limits(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
    real.GetPhysicalDeviceProperties(physical, properties);
    properties->vendorID = claimed.vendor;
    properties->limits.maxComputeWorkGroupSize[0] = claimed.longest_group;
}

static void claim_the_rest(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *head)
{
    real.GetPhysicalDeviceProperties2(physical, head);
    VkBaseOutStructure base;
    for (void *link = head; link; link = base.pNext) {
        memcpy(&base, link, sizeof base);
        if (base.sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) {
            ((VkPhysicalDeviceVulkan11Properties *)link)->subgroupSize = claimed.size;
        } else if (base.sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES) {
            VkPhysicalDeviceVulkan12Properties *v12 = link;
            v12->driverID = claimed.driver;
            v12->shaderSignedZeroInfNanPreserveFloat32 = claimed.float_controls;
            v12->shaderRoundingModeRTEFloat32 = claimed.float_controls;
            v12->roundingModeIndependence = claimed.rounding;
        } else if (base.sType ==
                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES) {
            VkPhysicalDeviceSubgroupSizeControlProperties *sizes = link;
            sizes->minSubgroupSize = claimed.narrowest;
            sizes->maxSubgroupSize = claimed.size;
        }
    }
}

static trd_vk_api claiming(const fixture *f, claims device)
{
    trd_vk_api vk = real = gpu_of(f)->vk;
    vk.GetPhysicalDeviceProperties = claim_limits;
    vk.GetPhysicalDeviceProperties2 = claim_the_rest;
    claimed = device;
    return vk;
}

// As if an engine had made the device with `features`, on an instance of `version`.
static trd_status survey_as(fixture *f, claims device, uint32_t version, uint32_t features,
                            trd_vk_survey *survey)
{
    trd_vk_api vk = claiming(f, device);
    vk.version = version;
    trd_vk_allowance allowed = {features, 0, VK_QUEUE_FAMILY_IGNORED};
    return trd_vk_survey_device(&vk, gpu_of(f)->survey.physical, allowed, survey, &f->error);
}

static trd_vk_survey survey_of(fixture *f, claims device, uint32_t version, uint32_t features)
{
    trd_vk_survey survey;
    assert_ok(f, survey_as(f, device, version, features, &survey));
    return survey;
}

static void subgroups_of_any_width_are_used_only_under_control(void **state)
{
    fixture *f = *state;
    claims fixed = intel, apple = intel, pairs = intel;
    fixed.narrowest = 32;
    apple.vendor = APPLE;
    pairs.narrowest = pairs.size = 2;
    const struct {
        claims device;
        uint32_t size;
    } cases[] = {{intel, 1}, {fixed, 32}, {apple, 32}, {pairs, 1}};
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        for (uint32_t minor = 2; minor <= 3; minor++) {
            uint32_t version = VK_MAKE_API_VERSION(0, 1, minor, 0);
            trd_caps caps = survey_of(f, cases[i].device, version, TRD_VK_FOR_ANYTHING).facts.caps;
            assert_int_equal(caps.subgroup_size, cases[i].size);
            assert_int_equal((caps.features & TRD_HAS_SUBGROUPS) != 0, cases[i].size > 1);
        }
    }
    if (f->device->backend.facts.caps.features & TRD_HAS_SUBGROUP_CONTROL)
        assert_int_equal(
            survey_of(f, intel, VK_API_VERSION_1_3, UINT32_MAX).facts.caps.subgroup_size, 32);
}

static void groups_must_be_long_as_well_as_large(void **state)
{
    fixture *f = *state;
    claims device = intel;
    device.longest_group = 128;
    trd_vk_survey survey;
    assert_fails(f, survey_as(f, device, VK_API_VERSION_1_3, UINT32_MAX, &survey), TRD_UNSUPPORTED,
                 "workgroups 256");
}

static void only_the_confirmed_driver_is_taken_on_trust(void **state)
{
    enum { BOTH = TRD_SPV_KEEP_INFINITIES | TRD_SPV_ROUND_TO_EVEN };
    claims own = intel, mesa = intel, bare = intel, coupled = intel;
    own.vendor = mesa.vendor = NVIDIA;
    own.driver = VK_DRIVER_ID_NVIDIA_PROPRIETARY;
    bare.float_controls = false;
    coupled.rounding = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    const struct {
        claims device;
        bool native_f16;
        uint32_t asks;
    } cases[] = {
        {own, true, 0},
        {mesa, false, BOTH},
        {bare, false, 0},
        {coupled, false, TRD_SPV_KEEP_INFINITIES},
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        trd_vk_survey survey =
            survey_of(*state, cases[i].device, VK_API_VERSION_1_3, TRD_VK_FOR_ANYTHING);
        assert_int_equal((survey.facts.caps.features & TRD_HAS_NATIVE_F16) != 0,
                         cases[i].native_f16);
        assert_int_equal(survey.asks, cases[i].asks);
    }
}

static uint32_t promises_asked_by(const uint32_t *words, size_t size)
{
    enum { OP_EXECUTION_MODE = 16 };
    uint32_t found = 0;
    for (const uint32_t *at = words + 5; at < words + size / sizeof *at; at += *at >> 16)
        if ((*at & 0xFFFF) == OP_EXECUTION_MODE)
            found |= (at[2] == 4461 && at[3] == 32 ? TRD_SPV_KEEP_INFINITIES : 0) |
                     (at[2] == 4462 && at[3] == 32 ? TRD_SPV_ROUND_TO_EVEN : 0) |
                     (at[2] == 4421 ? TRD_SPV_RECONVERGE : 0);
    return found;
}

static uint32_t asked;

// The validation layer judges the rest of the module.
static VkResult note_modes(VkDevice device, const VkShaderModuleCreateInfo *info,
                           const VkAllocationCallbacks *callbacks, VkShaderModule *module)
{
    asked = promises_asked_by(info->pCode, info->codeSize);
    return real.CreateShaderModule(device, info, callbacks, module);
}

static void kernels_ask_for_what_they_count_on(void **state)
{
    fixture own = open_again(*state, NULL, ""), *f = &own;
    real = gpu_of(f)->vk;
    gpu_of(f)->vk.CreateShaderModule = note_modes;
    assert_computes(f);
    assert_int_equal(asked, gpu_of(f)->survey.asks);
    close_own(f);
}

static const char reconvergence[] = VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME;

static VkResult offer_reconvergence(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                    VkExtensionProperties *offered)
{
    VkResult result = real.EnumerateDeviceExtensionProperties(physical, layer, count, offered);
    if (offered)
        memcpy(offered[*count].extensionName, reconvergence, sizeof reconvergence);
    ++*count; // there is room, as the first call said so too
    return result;
}

static void claim_reconvergence(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *head)
{
    VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR *last_linked = head->pNext;
    head->pNext = last_linked->pNext;
    real.GetPhysicalDeviceFeatures2(physical, head);
    head->pNext = last_linked;
    last_linked->shaderSubgroupUniformControlFlow = VK_TRUE;
}

static void the_matrix_tier_asks_to_reconverge_where_it_may(void **state)
{
    fixture *f = *state;
    if (!(f->device->backend.facts.caps.features & TRD_HAS_COOPMAT))
        skip();
    trd_vk_api vk = claiming(f, intel);
    vk.EnumerateDeviceExtensionProperties = offer_reconvergence;
    vk.GetPhysicalDeviceFeatures2 = claim_reconvergence;
    const trd_vk_allowance allowed[] = {
        {UINT32_MAX, 0, VK_QUEUE_FAMILY_IGNORED},
        {UINT32_MAX, TRD_HAS_COOPMAT, VK_QUEUE_FAMILY_IGNORED},
        {~(uint32_t)TRD_VK_RECONVERGENCE, 0, VK_QUEUE_FAMILY_IGNORED},
    };
    for (size_t i = 0; i < TRD_COUNT(allowed); i++) {
        trd_vk_survey survey;
        assert_ok(f, trd_vk_survey_device(&vk, gpu_of(f)->survey.physical, allowed[i], &survey,
                                          &f->error));
        trd_vk_chain chain;
        trd_vk_chain_init(&chain, survey.version, survey.extensions, survey.features);
        VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &chain.head,
                                   .enabledExtensionCount = chain.extension_count,
                                   .ppEnabledExtensionNames = chain.extensions};
        assert_int_equal((trd_vk_features_enabled(&info) & TRD_VK_RECONVERGENCE) != 0, i == 0);

        extern const trd_code trd_matmul_coopmat_split_f16_code;
        trd_code code = trd_spv_changed(&trd_matmul_coopmat_split_f16_code, survey.asks);
        assert_int_equal((promises_asked_by(code.data, code.size) & TRD_SPV_RECONVERGE) != 0,
                         i == 0);
        free((void *)code.data);
    }
}

static void a_feature_is_not_enabled_without_its_extension(void **state)
{
    (void)state;
#ifndef TRD_MATRIX_TIERS
    skip();
#endif
    trd_vk_chain chain;
    trd_vk_chain_init(&chain, VK_API_VERSION_1_3, TRD_VK_EXT_MATRIX | TRD_VK_EXT_MATRIX2,
                      UINT32_MAX);
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &chain.head,
                               .ppEnabledExtensionNames = chain.extensions};
    const uint32_t brought[] = {0, TRD_VK_MATRIX, TRD_VK_MATRIX | TRD_VK_FOR_COOPMAT2};
    for (; info.enabledExtensionCount < TRD_COUNT(brought); info.enabledExtensionCount++)
        assert_int_equal(trd_vk_features_enabled(&info) & (brought[2] | TRD_VK_FOR_ANYTHING),
                         brought[info.enabledExtensionCount] | TRD_VK_FOR_ANYTHING);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subgroups_of_any_width_are_used_only_under_control),
        cmocka_unit_test(groups_must_be_long_as_well_as_large),
        cmocka_unit_test(only_the_confirmed_driver_is_taken_on_trust),
        cmocka_unit_test(kernels_ask_for_what_they_count_on),
        cmocka_unit_test(the_matrix_tier_asks_to_reconverge_where_it_may),
        cmocka_unit_test(a_feature_is_not_enabled_without_its_extension),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
