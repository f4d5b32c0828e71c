// Finding the matrix tiers of a device.
#include "drivers/vulkan/survey.h"

#ifdef TRD_MATRIX_TIERS

enum { MAX_SHAPES = 256 };

// Whether a row of either shape table multiplies `type` into f32 sums.
#define SUMS_IN_F32(row, type)                                                                     \
    ((row).AType == (type) && (row).BType == (type) &&                                             \
     (row).CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&                                               \
     (row).ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR && !(row).saturatingAccumulation)

#define FIND(vk, name) ((PFN_##name)(vk)->GetInstanceProcAddr((vk)->instance, #name))

static bool has_square(const trd_vk_api *vk, VkPhysicalDevice physical, VkComponentTypeKHR type,
                       uint32_t size)
{
    VkCooperativeMatrixPropertiesKHR rows[MAX_SHAPES];
    for (size_t i = 0; i < MAX_SHAPES; i++)
        rows[i] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    uint32_t count = MAX_SHAPES;
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
        FIND(vk, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR);
    if (!list || list(physical, &count, rows) < 0)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (SUMS_IN_F32(rows[i], type) && rows[i].scope == VK_SCOPE_SUBGROUP_KHR &&
            rows[i].MSize == size && rows[i].NSize == size && rows[i].KSize == size)
            return true;
    return false;
}

// Our workgroup matrices have 128 threads, and sizes that are multiples of 32 by 16 by 32.
static bool has_flexible(const trd_vk_api *vk, VkPhysicalDevice physical, VkComponentTypeKHR type)
{
    VkCooperativeMatrixFlexibleDimensionsPropertiesNV rows[MAX_SHAPES];
    for (size_t i = 0; i < MAX_SHAPES; i++)
        rows[i] = (VkCooperativeMatrixFlexibleDimensionsPropertiesNV){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV};
    uint32_t count = MAX_SHAPES;
    PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV list =
        FIND(vk, vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV);
    if (!list || list(physical, &count, rows) < 0)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (SUMS_IN_F32(rows[i], type) && rows[i].scope == VK_SCOPE_WORKGROUP_KHR &&
            rows[i].workgroupInvocations == 128 && 32 % rows[i].MGranularity == 0 &&
            16 % rows[i].NGranularity == 0 && 32 % rows[i].KGranularity == 0)
            return true;
    return false;
}

static bool allows(const trd_vk_survey *survey, uint32_t features)
{
    return (survey->features & features) == features;
}

void trd_vk_survey_matrices(const trd_vk_api *vk, uint32_t without, trd_vk_survey *survey)
{
    const VkComponentTypeKHR f16 = VK_COMPONENT_TYPE_FLOAT16_KHR;
    const VkComponentTypeKHR bf16 = VK_COMPONENT_TYPE_BFLOAT16_KHR;
    VkPhysicalDevice physical = survey->physical;
    trd_caps *caps = &survey->facts.caps;
    if (without & TRD_HAS_COOPMAT || !(caps->features & TRD_HAS_SUBGROUP_CONTROL) ||
        !allows(survey, TRD_VK_FOR_COOPMAT))
        return;
    uint32_t size = has_square(vk, physical, f16, 16) ? 16 : 8;
    if (!has_square(vk, physical, f16, size) || caps->subgroup_size < size)
        return;
    caps->features |= TRD_HAS_COOPMAT;
    caps->matrix_size = size;

    bool flexible = !(without & TRD_HAS_COOPMAT2) && allows(survey, TRD_VK_FOR_COOPMAT2) &&
                    has_flexible(vk, physical, f16);
    if (flexible)
        caps->features |= TRD_HAS_COOPMAT2;
    if (!(without & TRD_HAS_BF16_MATRICES) && allows(survey, TRD_VK_FOR_BF16) &&
        has_square(vk, physical, bf16, size) && (!flexible || has_flexible(vk, physical, bf16)))
        caps->features |= TRD_HAS_BF16_MATRICES;
}

#else

void trd_vk_survey_matrices(const trd_vk_api *vk, uint32_t without, trd_vk_survey *survey)
{
    (void)vk;
    (void)without;
    (void)survey;
}

#endif
