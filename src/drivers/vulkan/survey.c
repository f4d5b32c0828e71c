#include "drivers/vulkan/survey.h"

#include <stdio.h>

#include "common/numbers.h"
#include "drivers/vulkan/spirv.h"

enum { MAX_FAMILIES = 32, USUAL_THREADS = 256, APPLE = 0x106B };

// With narrower subgroups, a wide group's sums would outgrow the shared memory that Vulkan
// promises.
enum { NARROWEST = 4 };

typedef struct properties {
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceVulkan13Properties v13;
    VkPhysicalDeviceSubgroupSizeControlProperties sizes;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nv;
    VkPhysicalDeviceShaderCorePropertiesAMD amd;
} properties;

static void read_properties(const trd_vk_api *vk, const trd_vk_survey *survey, properties *read)
{
    *read = (properties){
        .v11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
        .v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
        .v13.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES,
        .sizes.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
        .nv.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV,
        .amd.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD,
    };
    read->v11.pNext = &read->v12;
    void **next = &read->v12.pNext;
    if (survey->version >= VK_API_VERSION_1_3) {
        *next = &read->v13;
        next = &read->v13.pNext;
    }
    if (survey->version >= VK_API_VERSION_1_3 || survey->extensions & TRD_VK_EXT_SUBGROUP_SIZES) {
        *next = &read->sizes;
        next = &read->sizes.pNext;
    }
    if (survey->extensions & TRD_VK_EXT_NV_UNITS)
        *next = &read->nv;
    else if (survey->extensions & TRD_VK_EXT_AMD_UNITS)
        *next = &read->amd;
    VkPhysicalDeviceProperties2 head = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                        .pNext = &read->v11};
    vk->GetPhysicalDeviceProperties2(survey->physical, &head);
}

static trd_status find_queue(const trd_vk_api *vk, uint32_t wanted, trd_vk_survey *survey,
                             trd_error *error)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    vk->GetPhysicalDeviceQueueFamilyProperties(survey->physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT &&
            (wanted == i || wanted == VK_QUEUE_FAMILY_IGNORED)) {
            survey->queue_family = i;
            survey->timestamp_bits = families[i].timestampValidBits;
            return TRD_OK;
        }
    }
    const char *name = survey->properties.deviceName;
    if (wanted == VK_QUEUE_FAMILY_IGNORED)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "%s has no compute queue", name);
    return TRD_FAIL(error, TRD_UNSUPPORTED, "%s has no compute queue in family %u", name, wanted);
}

static void describe(const properties *read, trd_vk_survey *survey)
{
    trd_facts *facts = &survey->facts;
    snprintf(facts->description, sizeof facts->description, "%s", survey->properties.deviceName);
    snprintf(facts->driver, sizeof facts->driver, "%.100s %.150s", read->v12.driverName,
             read->v12.driverInfo);
    for (uint32_t i = 0; i < survey->memory.memoryHeapCount; i++) {
        VkMemoryHeap heap = survey->memory.memoryHeaps[i];
        if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT && heap.size > facts->memory)
            facts->memory = heap.size;
    }
    uint64_t limits[] = {facts->memory, read->v11.maxMemoryAllocationSize, read->v13.maxBufferSize};
    facts->max_buffer = INT64_MAX;
    for (size_t i = 0; i < TRD_COUNT(limits); i++)
        if (limits[i] && limits[i] < facts->max_buffer)
            facts->max_buffer = limits[i] / 256 * 256;

    VkPhysicalDeviceType type = survey->properties.deviceType;
    facts->is_gpu = type != VK_PHYSICAL_DEVICE_TYPE_CPU;
    facts->rank = !facts->is_gpu ? -1 : type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 2 : 1;
}

static uint32_t count_units(const properties *read, const trd_facts *facts)
{
    uint32_t amd = read->amd.shaderEngineCount * read->amd.shaderArraysPerEngineCount *
                   read->amd.computeUnitsPerShaderArray;
    if (read->nv.shaderSMCount || amd)
        return read->nv.shaderSMCount + amd;
    return !facts->is_gpu ? trd_processor_count() : facts->rank > 1 ? 32 : 8; // a guess
}

static uint32_t most_threads_of(const trd_vk_survey *survey)
{
    const VkPhysicalDeviceLimits *limits = &survey->properties.limits;
    return (uint32_t)trd_min(limits->maxComputeWorkGroupInvocations,
                             limits->maxComputeWorkGroupSize[0]);
}

// Left to itself, Intel's driver picks a width for each kernel and still reports 32, so no probe
// can speak for them all. MoltenVK gives Apple's GPUs a range too, but they compute only with 32.
static bool has_one_width(const properties *read, const trd_vk_survey *survey)
{
    return read->sizes.minSubgroupSize == read->sizes.maxSubgroupSize ||
           survey->properties.vendorID == APPLE;
}

static void survey_subgroups(const properties *read, uint32_t without, trd_vk_survey *survey)
{
    uint32_t size = read->v11.subgroupSize;
    int64_t most_threads = (int64_t)read->sizes.maxComputeWorkgroupSubgroups * size;
    VkSubgroupFeatureFlags used = VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT;
    bool controlled = (survey->features & TRD_VK_FOR_CONTROL) == TRD_VK_FOR_CONTROL &&
                      (read->v11.subgroupSupportedOperations & used) == used &&
                      read->sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT &&
                      most_threads >= USUAL_THREADS && !(without & TRD_HAS_SUBGROUP_CONTROL);

    trd_caps *caps = &survey->facts.caps;
    caps->subgroup_size = 1;
    if (without & TRD_HAS_SUBGROUPS || size < NARROWEST || size > USUAL_THREADS / 2 ||
        !(controlled || has_one_width(read, survey)))
        return;
    caps->features |= TRD_HAS_SUBGROUPS;
    caps->subgroup_size = size;
    if (controlled) {
        caps->features |= TRD_HAS_SUBGROUP_CONTROL;
        caps->max_threads = (uint32_t)trd_min(caps->max_threads, most_threads);
    }
}

// Vulkan leaves much of the arithmetic to the driver. `treadle check` confirms that NVIDIA's own
// converts f16 exactly, and keeps the promises of spirv.h unasked. Mesa's for the same cards is
// another compiler.
static bool is_confirmed(const properties *read)
{
    return read->v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
}

static uint32_t promises_of(const properties *read, const trd_vk_survey *survey)
{
    if (is_confirmed(read))
        return 0;
    // Else the mode would have to be set for f16 as well.
    bool apart = read->v12.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    // Only in the matrix kernels do subgroups go their own ways.
    bool reconverges =
        survey->facts.caps.features & TRD_HAS_COOPMAT && survey->features & TRD_VK_RECONVERGENCE;
    return (read->v12.shaderSignedZeroInfNanPreserveFloat32 ? TRD_SPV_KEEP_INFINITIES : 0) |
           (read->v12.shaderRoundingModeRTEFloat32 && apart ? TRD_SPV_ROUND_TO_EVEN : 0) |
           (reconverges ? TRD_SPV_RECONVERGE : 0);
}

static void survey_caps(const properties *read, uint32_t without, trd_vk_survey *survey)
{
    trd_caps *caps = &survey->facts.caps;
    *caps = (trd_caps){
        .features = TRD_ON_VULKAN,
        .units = count_units(read, &survey->facts),
        .max_threads = most_threads_of(survey),
        .shared_bytes = survey->properties.limits.maxComputeSharedMemorySize,
        .matrix_size = 16,
    };
    // A tenth of a second, for a unit that does 40 multiply-adds a nanosecond.
    caps->submission_work = 4e9 * caps->units;
    if (is_confirmed(read) && !(without & TRD_HAS_NATIVE_F16))
        caps->features |= TRD_HAS_NATIVE_F16;
    survey_subgroups(read, without, survey);
}

// Drops the features and extensions that no kernel will use, so that the device is made without.
static void keep_used(trd_vk_survey *survey)
{
    static const struct {
        uint32_t tier, features;
    } uses[] = {
        {TRD_ON_VULKAN, TRD_VK_FOR_ANYTHING},     {TRD_HAS_SUBGROUP_CONTROL, TRD_VK_FOR_CONTROL},
        {TRD_HAS_COOPMAT, TRD_VK_FOR_COOPMAT},    {TRD_HAS_COOPMAT2, TRD_VK_FOR_COOPMAT2},
        {TRD_HAS_BF16_MATRICES, TRD_VK_FOR_BF16},
    };
    survey->features = survey->asks & TRD_SPV_RECONVERGE ? TRD_VK_RECONVERGENCE : 0;
    for (size_t i = 0; i < TRD_COUNT(uses); i++)
        if (survey->facts.caps.features & uses[i].tier)
            survey->features |= uses[i].features;
    survey->extensions &= TRD_VK_EXT_PORTABILITY | trd_vk_extensions_for(survey->features);
}

static const char *first_lack(const properties *read, const trd_vk_survey *survey)
{
    if (!(survey->features & TRD_VK_ADDRESSES))
        return "bufferDeviceAddress";
    if (!(survey->features & TRD_VK_INT64))
        return "shaderInt64";
    if (!(survey->features & TRD_VK_STORAGE16))
        return "storageBuffer16BitAccess";
    if (!(survey->features & TRD_VK_STORAGE8))
        return "storageBuffer8BitAccess";
    if (!(read->v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT))
        return "subgroup shuffles";
    if (most_threads_of(survey) < USUAL_THREADS)
        return "workgroups of 256 invocations";
    return NULL;
}

trd_status trd_vk_survey_device(const trd_vk_api *vk, VkPhysicalDevice physical,
                                trd_vk_allowance allowed, trd_vk_survey *survey, trd_error *error)
{
    *survey = (trd_vk_survey){.physical = physical};
    vk->GetPhysicalDeviceProperties(physical, &survey->properties);
    vk->GetPhysicalDeviceMemoryProperties(physical, &survey->memory);
    const char *name = survey->properties.deviceName;
    survey->version = (uint32_t)trd_min(vk->version, survey->properties.apiVersion);
    if (survey->version < VK_API_VERSION_1_2)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "%s has Vulkan 1.%u, and 1.2 is needed",
                        vk->version < VK_API_VERSION_1_2 ? "the instance" : name,
                        VK_API_VERSION_MINOR(survey->version));
    TRD_TRY(find_queue(vk, allowed.queue_family, survey, error));

    TRD_TRY(trd_vk_extensions(vk, physical, &survey->extensions, error));
    trd_vk_chain chain;
    trd_vk_chain_init(&chain, survey->version, survey->extensions, 0);
    vk->GetPhysicalDeviceFeatures2(physical, &chain.head);
    survey->features = trd_vk_chain_read(&chain.head) & allowed.features;
    properties read;
    read_properties(vk, survey, &read);
    const char *lack = first_lack(&read, survey);
    if (lack)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "%s lacks %s, or it is not enabled", name, lack);

    describe(&read, survey);
    survey_caps(&read, allowed.without, survey);
    trd_vk_survey_matrices(vk, allowed.without, survey);
    survey->asks = promises_of(&read, survey);
    keep_used(survey);
    return TRD_OK;
}
