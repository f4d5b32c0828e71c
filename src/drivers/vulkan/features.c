#include "drivers/vulkan/features.h"

#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"

// In the order of their bits.
static const struct {
    const char *name;
    uint32_t features;
} known[] = {
    {"VK_KHR_cooperative_matrix", TRD_VK_MATRIX},
    {"VK_NV_cooperative_matrix2", TRD_VK_FOR_COOPMAT2},
    {"VK_KHR_shader_bfloat16", TRD_VK_FOR_BF16},
    {"VK_NV_shader_sm_builtins", 0},
    {"VK_AMD_shader_core_properties", 0},
    {"VK_KHR_portability_subset", 0},
    {"VK_KHR_shader_subgroup_uniform_control_flow", TRD_VK_RECONVERGENCE},
    {"VK_EXT_subgroup_size_control", 0},
};

// Where each feature is. An engine may enable one through the struct of its Vulkan version or
// through that of the extension it came from, so most have two rows.
#define AT(bit, type, Struct, member)                                                              \
    {                                                                                              \
        TRD_VK_##bit, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type,                                    \
            offsetof(VkPhysicalDevice##Struct, member)                                             \
    }
#define AT_MATRIX2(bit, member)                                                                    \
    AT(bit, COOPERATIVE_MATRIX_2_FEATURES_NV, CooperativeMatrix2FeaturesNV, member)

static const struct {
    uint32_t bit;
    VkStructureType type;
    size_t offset;
} places[] = {
    AT(INT64, FEATURES_2, Features2, features.shaderInt64),
    AT(STORAGE16, VULKAN_1_1_FEATURES, Vulkan11Features, storageBuffer16BitAccess),
    AT(STORAGE16, 16BIT_STORAGE_FEATURES, 16BitStorageFeatures, storageBuffer16BitAccess),
    AT(STORAGE8, VULKAN_1_2_FEATURES, Vulkan12Features, storageBuffer8BitAccess),
    AT(STORAGE8, 8BIT_STORAGE_FEATURES, 8BitStorageFeatures, storageBuffer8BitAccess),
    AT(ADDRESSES, VULKAN_1_2_FEATURES, Vulkan12Features, bufferDeviceAddress),
    AT(ADDRESSES, BUFFER_DEVICE_ADDRESS_FEATURES, BufferDeviceAddressFeatures, bufferDeviceAddress),
    AT(FLOAT16, VULKAN_1_2_FEATURES, Vulkan12Features, shaderFloat16),
    AT(FLOAT16, SHADER_FLOAT16_INT8_FEATURES, ShaderFloat16Int8Features, shaderFloat16),
    AT(MEMORY_MODEL, VULKAN_1_2_FEATURES, Vulkan12Features, vulkanMemoryModel),
    AT(MEMORY_MODEL, VULKAN_MEMORY_MODEL_FEATURES, VulkanMemoryModelFeatures, vulkanMemoryModel),
    AT(SIZE_CONTROL, VULKAN_1_3_FEATURES, Vulkan13Features, subgroupSizeControl),
    AT(SIZE_CONTROL, SUBGROUP_SIZE_CONTROL_FEATURES, SubgroupSizeControlFeatures,
       subgroupSizeControl),
    AT(FULL_SUBGROUPS, VULKAN_1_3_FEATURES, Vulkan13Features, computeFullSubgroups),
    AT(FULL_SUBGROUPS, SUBGROUP_SIZE_CONTROL_FEATURES, SubgroupSizeControlFeatures,
       computeFullSubgroups),
    AT(MAINTENANCE4, VULKAN_1_3_FEATURES, Vulkan13Features, maintenance4),
    AT(MAINTENANCE4, MAINTENANCE_4_FEATURES, Maintenance4Features, maintenance4),
#ifdef TRD_MATRIX_TIERS
    AT(MATRIX, COOPERATIVE_MATRIX_FEATURES_KHR, CooperativeMatrixFeaturesKHR, cooperativeMatrix),
    AT_MATRIX2(WORKGROUP_SCOPE, cooperativeMatrixWorkgroupScope),
    AT_MATRIX2(FLEXIBLE_DIMENSIONS, cooperativeMatrixFlexibleDimensions),
    AT_MATRIX2(CONVERSIONS, cooperativeMatrixConversions),
    AT_MATRIX2(PER_ELEMENT, cooperativeMatrixPerElementOperations),
    AT_MATRIX2(TENSOR_ADDRESSING, cooperativeMatrixTensorAddressing),
    AT(BF16_TYPE, SHADER_BFLOAT16_FEATURES_KHR, ShaderBfloat16FeaturesKHR, shaderBFloat16Type),
    AT(BF16_MATRIX, SHADER_BFLOAT16_FEATURES_KHR, ShaderBfloat16FeaturesKHR,
       shaderBFloat16CooperativeMatrix),
    AT(RECONVERGENCE, SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR,
       ShaderSubgroupUniformControlFlowFeaturesKHR, shaderSubgroupUniformControlFlow),
#endif
};

// 0 for one that does not matter here.
static uint32_t extension_named(const char *name)
{
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return 1U << i;
    return 0;
}

trd_status trd_vk_extensions(const trd_vk_api *vk, VkPhysicalDevice physical, uint32_t *extensions,
                             trd_error *error)
{
    *extensions = 0;
    uint32_t count = 0;
    TRD_VK_TRY(vk->EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL),
               "listing extensions", error);
    VkExtensionProperties *offered = calloc(count + 1, sizeof *offered);
    if (!offered)
        return TRD_NO_MEMORY(error);
    VkResult result = vk->EnumerateDeviceExtensionProperties(physical, NULL, &count, offered);
    for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++)
        *extensions |= extension_named(offered[i].extensionName);
    free(offered);
    return trd_vk_check(result, "listing extensions", error);
}

static void add_extension(trd_vk_chain *chain, uint32_t extension)
{
    if (extension)
        chain->extensions[chain->extension_count++] = known[__builtin_ctz(extension)].name;
}

static void add_struct(trd_vk_chain *chain, void *added, VkStructureType type, uint32_t extension)
{
    VkBaseOutStructure base = {type, chain->head.pNext};
    memcpy(added, &base, sizeof base);
    chain->head.pNext = added;
    add_extension(chain, extension);
}

// Copied, since C does not let one struct be read through the type of another.
static VkBaseOutStructure base_of(const void *link)
{
    VkBaseOutStructure base;
    memcpy(&base, link, sizeof base);
    return base;
}

void trd_vk_chain_init(trd_vk_chain *chain, uint32_t version, uint32_t extensions,
                       uint32_t features)
{
    *chain = (trd_vk_chain){.head.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    add_struct(chain, &chain->v11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, 0);
    add_struct(chain, &chain->v12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, 0);
    if (version >= VK_API_VERSION_1_3)
        add_struct(chain, &chain->v13, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, 0);
#ifdef TRD_MATRIX_TIERS
    if (extensions & TRD_VK_EXT_MATRIX)
        add_struct(chain, &chain->matrix,
                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
                   TRD_VK_EXT_MATRIX);
    if (extensions & TRD_VK_EXT_MATRIX2)
        add_struct(chain, &chain->matrix2,
                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV,
                   TRD_VK_EXT_MATRIX2);
    if (extensions & TRD_VK_EXT_BF16)
        add_struct(chain, &chain->bf16,
                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR, TRD_VK_EXT_BF16);
    if (extensions & TRD_VK_EXT_RECONVERGENCE)
        add_struct(
            chain, &chain->reconvergence,
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR,
            TRD_VK_EXT_RECONVERGENCE);
#endif
    add_extension(chain, extensions & TRD_VK_EXT_PORTABILITY);
    for (void *link = &chain->head; link; link = base_of(link).pNext)
        for (size_t i = 0; i < TRD_COUNT(places); i++)
            if (places[i].type == base_of(link).sType && features & places[i].bit)
                *(VkBool32 *)((char *)link + places[i].offset) = VK_TRUE;
}

uint32_t trd_vk_chain_read(const void *first)
{
    uint32_t features = 0;
    for (const void *link = first; link; link = base_of(link).pNext)
        for (size_t i = 0; i < TRD_COUNT(places); i++)
            if (places[i].type == base_of(link).sType &&
                *(const VkBool32 *)((const char *)link + places[i].offset))
                features |= places[i].bit;
    return features;
}

uint32_t trd_vk_extensions_for(uint32_t features)
{
    uint32_t extensions = 0;
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        extensions |= known[i].features & features ? 1U << i : 0;
    return extensions;
}

uint32_t trd_vk_features_enabled(const VkDeviceCreateInfo *info)
{
    uint32_t features = trd_vk_chain_read(info), extensions = 0;
    if (info->pEnabledFeatures && info->pEnabledFeatures->shaderInt64)
        features |= TRD_VK_INT64;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        extensions |= extension_named(info->ppEnabledExtensionNames[i]);
    // An engine may pass on the whole chain that it queried, and name only some of its extensions.
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        features &= extensions >> i & 1 ? UINT32_MAX : ~known[i].features;
    return features;
}
