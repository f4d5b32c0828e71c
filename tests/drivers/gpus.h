// The capabilities of GPUs that are not here.
#ifndef TRD_TESTS_DRIVERS_GPUS_H
#define TRD_TESTS_DRIVERS_GPUS_H

#include "drivers/caps.h"

enum {
    PLAIN = TRD_ON_VULKAN | TRD_HAS_SUBGROUPS,
    METAL = PLAIN | TRD_ON_METAL,
    CONTROLLED = PLAIN | TRD_HAS_SUBGROUP_CONTROL,
    KHR_F16 = CONTROLLED | TRD_HAS_COOPMAT,
    EVERY_TIER = KHR_F16 | TRD_HAS_NATIVE_F16 | TRD_HAS_COOPMAT2 | TRD_HAS_BF16_MATRICES,
    AMPERE = TRD_ON_CUDA | TRD_HAS_COOPMAT | TRD_HAS_BF16_MATRICES,
    HOPPER = AMPERE | TRD_HAS_SM90 | TRD_HAS_WGMMA,
};

// clang-format off
//                               features       units threads shared subgroup
static const trd_caps h100 =     {EVERY_TIER,    132,  1024,   49152, 32, .matrix_size = 16};
static const trd_caps khr_f16 =  {KHR_F16,       48,   1024,   49152, 32, .matrix_size = 16};
static const trd_caps khr_wide = {KHR_F16,       40,   256,    32768, 64, .matrix_size = 16};
static const trd_caps plain =    {PLAIN,         36,   1024,   32768, 64, .matrix_size = 16};
static const trd_caps least =    {TRD_ON_VULKAN, 1,    256,    16384, 1,  .matrix_size = 16};

// Typical of each maker, and not read from a device. Intel's oblong matrices go unused.
static const trd_caps makers[] = {
    {PLAIN,      8,  1024, 32768, 32, .matrix_size = 16}, // Apple M1, through MoltenVK
    {KHR_F16,    96, 1024, 65536, 32, .matrix_size = 16}, // AMD RDNA 3, in subgroups of 32
    {KHR_F16,    96, 1024, 65536, 64, .matrix_size = 16}, // and of 64
    {CONTROLLED, 64, 1024, 65536, 64, .matrix_size = 16}, // AMD Vega
    {CONTROLLED, 32, 1024, 65536, 32, .matrix_size = 16}, // Intel Arc
    {CONTROLLED, 8,  448,  32768, 16, .matrix_size = 16}, // Intel's integrated GPUs
    {METAL,      8,  1024, 32768, 32, .matrix_size = 16}, // Apple M1, through Metal
};
static const trd_caps cuda_cards[] = {
    {HOPPER,                132, 1024, 227 << 10, 32, .matrix_size = 16}, // H100
    {AMPERE | TRD_HAS_SM90, 170, 1024, 99 << 10,  32, .matrix_size = 16}, // RTX 5090
    {AMPERE,                108, 1024, 163 << 10, 32, .matrix_size = 16}, // A100
    {AMPERE,                28,  1024, 99 << 10,  32, .matrix_size = 16}, // RTX 3060
};
// clang-format on

#endif
