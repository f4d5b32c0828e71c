// A device that offers VK_KHR_portability_subset, as MoltenVK's does, must be made with it.
#include <string.h>

#include "drivers/support.h"

static const char subset[] = "VK_KHR_portability_subset";

static VkResult offer_the_subset(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                 VkExtensionProperties *offered)
{
    (void)physical;
    (void)layer;
    *count = 1;
    if (offered)
        memcpy(offered->extensionName, subset, sizeof subset);
    return VK_SUCCESS;
}

static bool enables_the_subset(fixture *f, const trd_vk_api *vk)
{
    trd_vk_survey survey;
    trd_vk_allowance all = {UINT32_MAX, 0, VK_QUEUE_FAMILY_IGNORED};
    assert_ok(f, trd_vk_survey_device(vk, gpu_of(f)->survey.physical, all, &survey, &f->error));
    trd_vk_chain chain;
    trd_vk_chain_init(&chain, survey.version, survey.extensions, survey.features);
    bool found = false;
    for (uint32_t i = 0; i < chain.extension_count; i++)
        found = found || strcmp(chain.extensions[i], subset) == 0;
    return found;
}

static void the_subset_is_enabled_only_if_offered(void **state)
{
    fixture *f = *state;
    trd_vk_api vk = gpu_of(f)->vk;
    bool on_a_mac = strstr(trd_device_get_info(f->device)->driver, "MoltenVK");
    assert_int_equal(enables_the_subset(f, &vk), on_a_mac);
    vk.EnumerateDeviceExtensionProperties = offer_the_subset;
    assert_true(enables_the_subset(f, &vk));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_subset_is_enabled_only_if_offered)};
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
