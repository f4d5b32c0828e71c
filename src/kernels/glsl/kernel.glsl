// What every kernel opens with: its tile, facts about the device, its place in the grid, and its
// parameter block.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_shader_subgroup_shuffle : require

#include "kernels/blocks.h"

// The driver sets these; ids below 12 are the operator's. See trd_tile and trd_caps.
layout(constant_id = 12) const uint TILE_M = 64;
layout(constant_id = 13) const uint TILE_N = 64;
layout(constant_id = 14) const uint TILE_K = 64;
layout(constant_id = 15) const uint THREADS = 128;
layout(constant_id = 16) const uint PARTS_M = 1;
layout(constant_id = 17) const uint PARTS_N = 1;
layout(constant_id = 18) const uint PARTS_K = 1;
layout(constant_id = 19) const uint EXPECTS = 0;
layout(constant_id = 20) const uint SUBGROUP_SIZE = 32; // 1 where subgroups cannot be trusted
layout(constant_id = 21) const uint MATRIX_SIZE = 16;
layout(constant_id = 22) const uint NATIVE_F16 = 0;
layout(constant_id = 23) const uint EMULATED = 0;

#ifdef METAL
// There a dispatch gives the size. SPIRV-Cross (1.3.239) would declare constant 15 twice.
layout(local_size_x = 1024) in;
#else
layout(local_size_x_id = 15) in;
#endif

const bool QUADS = (EXPECTS & TRD_QUADS) != 0;

#define INFINITY uintBitsToFloat(0x7F800000u)

// The first declares a parameter block of at most 120 bytes as `p`. A larger one is in a buffer:
// the second declares it as `stored.block`, which such kernels call `p` too.
#define PUSHED_PARAMS(type) layout(push_constant) uniform Push { uint first_group; type p; }
#define STORED_PARAMS(type)                                                                        \
    layout(buffer_reference, std430, buffer_reference_align = 8) restrict readonly buffer Stored { \
        type block;                                                                                \
    };                                                                                             \
    layout(push_constant) uniform Push { uint first_group; Stored stored; }

#define group_index() (first_group + gl_WorkGroupID.x)

// From 0 to THREADS - 1, with the invocations of a subgroup next to each other.
uint thread_index()
{
    return SUBGROUP_SIZE > 1 ? gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID
                             : gl_LocalInvocationIndex;
}

// Orders a subgroup's uses of shared memory. Lavapipe (26.2) makes the whole group wait at a
// subgroup's barrier, and goes wrong if others skip it; but its lanes are always in step.
void subgroup_sync()
{
#ifndef METAL // SPIRV-Cross (1.3.239) would take the second for a repeat of the first, and drop it
    if (EMULATED != 0)
        subgroupMemoryBarrierShared();
    else
#endif
        subgroupBarrier();
}

// How far a score is below the top one. A driver may rearrange whatever is not precise, and scaling
// the two before it subtracts them would lose digits, or overflow to a NaN.
float below(float score, float top)
{
    precise float difference = score - top;
    return difference;
}

vec4 below(vec4 scores, vec4 tops)
{
    precise vec4 differences = scores - tops;
    return differences;
}

uint ceil_div(uint value, uint divisor)
{
    return (value + divisor - 1) / divisor;
}
