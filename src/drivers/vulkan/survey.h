// Learning what a physical device can do.
#ifndef TRD_DRIVERS_VULKAN_SURVEY_H
#define TRD_DRIVERS_VULKAN_SURVEY_H

#include "drivers/driver.h"
#include "drivers/vulkan/features.h"

typedef struct trd_vk_survey {
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t version;              // that both the instance and the device have
    uint32_t extensions, features; // those that the kernels in `facts.caps` use
    uint32_t asks;                 // the TRD_SPV_ promises that each kernel asks for
    uint32_t queue_family;
    uint32_t timestamp_bits;
    trd_facts facts; // but for the name
} trd_vk_survey;

typedef struct trd_vk_allowance {
    uint32_t features;     // TRD_VK_ bits that may be used if the device has them
    uint32_t without;      // TRD_HAS_ bits
    uint32_t queue_family; // or VK_QUEUE_FAMILY_IGNORED to have one chosen
} trd_vk_allowance;

// A device that cannot run Treadle is TRD_UNSUPPORTED, with what it lacks.
trd_status trd_vk_survey_device(const trd_vk_api *vk, VkPhysicalDevice physical,
                                trd_vk_allowance allowed, trd_vk_survey *survey, trd_error *error);

// Sets the matrix tiers in `survey->facts.caps`, from those that its features allow and for which
// the device has the shapes and types that our kernels use.
void trd_vk_survey_matrices(const trd_vk_api *vk, uint32_t without, trd_vk_survey *survey);

#endif
