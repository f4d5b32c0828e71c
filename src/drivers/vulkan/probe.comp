// Each invocation reports its index as kernels compute it, and its partner's across the widest
// shuffle. Both come out right only if subgroups are full and SUBGROUP_SIZE wide.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"

PUSHED_PARAMS(uint64_t);

layout(buffer_reference, std430, buffer_reference_align = 8) buffer Reports { uvec2 of[]; };

void main()
{
    uint partner = subgroupShuffleXor(thread_index(), SUBGROUP_SIZE / 2);
    Reports(p).of[gl_LocalInvocationIndex] = uvec2(thread_index(), partner);
}
