// The Vulkan features that Treadle uses, as bits: read from a chain of feature structs, or written
// into one.
#ifndef TRD_DRIVERS_VULKAN_FEATURES_H
#define TRD_DRIVERS_VULKAN_FEATURES_H

#include "drivers/vulkan/api.h"

enum {
    TRD_VK_ADDRESSES = 1 << 0,
    TRD_VK_INT64 = 1 << 1,
    TRD_VK_STORAGE16 = 1 << 2,
    TRD_VK_STORAGE8 = 1 << 3,
    TRD_VK_SIZE_CONTROL = 1 << 4,
    TRD_VK_FULL_SUBGROUPS = 1 << 5,
    TRD_VK_MAINTENANCE4 = 1 << 6,
    TRD_VK_FLOAT16 = 1 << 7,
    TRD_VK_MEMORY_MODEL = 1 << 8,
    TRD_VK_MATRIX = 1 << 9,
    TRD_VK_WORKGROUP_SCOPE = 1 << 10,
    TRD_VK_FLEXIBLE_DIMENSIONS = 1 << 11,
    TRD_VK_CONVERSIONS = 1 << 12,
    TRD_VK_PER_ELEMENT = 1 << 13,
    TRD_VK_TENSOR_ADDRESSING = 1 << 14,
    TRD_VK_BF16_TYPE = 1 << 15,
    TRD_VK_BF16_MATRIX = 1 << 16,
    TRD_VK_RECONVERGENCE = 1 << 17,

    // What each level of kernels takes.
    TRD_VK_FOR_ANYTHING = TRD_VK_ADDRESSES | TRD_VK_INT64 | TRD_VK_STORAGE16 | TRD_VK_STORAGE8,
    TRD_VK_FOR_CONTROL = TRD_VK_SIZE_CONTROL | TRD_VK_FULL_SUBGROUPS,
    TRD_VK_FOR_COOPMAT = TRD_VK_MAINTENANCE4 | TRD_VK_FLOAT16 | TRD_VK_MEMORY_MODEL | TRD_VK_MATRIX,
    TRD_VK_FOR_COOPMAT2 = TRD_VK_WORKGROUP_SCOPE | TRD_VK_FLEXIBLE_DIMENSIONS | TRD_VK_CONVERSIONS |
                          TRD_VK_PER_ELEMENT | TRD_VK_TENSOR_ADDRESSING,
    TRD_VK_FOR_BF16 = TRD_VK_BF16_TYPE | TRD_VK_BF16_MATRIX,
};

// The extensions that matter here.
enum {
    TRD_VK_EXT_MATRIX = 1 << 0,
    TRD_VK_EXT_MATRIX2 = 1 << 1,
    TRD_VK_EXT_BF16 = 1 << 2,
    TRD_VK_EXT_NV_UNITS = 1 << 3, // only its properties are used, as with the next
    TRD_VK_EXT_AMD_UNITS = 1 << 4,
    TRD_VK_EXT_PORTABILITY = 1 << 5, // must be enabled where it is offered; it limits only graphics
    TRD_VK_EXT_RECONVERGENCE = 1 << 6,
    TRD_VK_EXT_SUBGROUP_SIZES = 1 << 7, // for its properties, before Vulkan 1.3
};

// Feature structs, linked from `head`, with the names of the extensions that they belong to.
typedef struct trd_vk_chain {
    VkPhysicalDeviceFeatures2 head;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
#ifdef TRD_MATRIX_TIERS
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrix2;
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bf16;
    VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR reconvergence;
#endif
    const char *extensions[5];
    uint32_t extension_count;
} trd_vk_chain;

trd_status trd_vk_extensions(const trd_vk_api *vk, VkPhysicalDevice physical, uint32_t *extensions,
                             trd_error *error);

// Links the structs that a device of this version and these extensions knows, with `features` set.
void trd_vk_chain_init(trd_vk_chain *chain, uint32_t version, uint32_t extensions,
                       uint32_t features);

// The features that are set in the chain of structs from `first`.
uint32_t trd_vk_chain_read(const void *first);

// The extensions that bring those features.
uint32_t trd_vk_extensions_for(uint32_t features);

// The features of a device that was made with `info`.
uint32_t trd_vk_features_enabled(const VkDeviceCreateInfo *info);

#endif
