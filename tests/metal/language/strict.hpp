// For checking a kernel as C++ for OpenCL, whose address spaces follow the same rules as Metal's.
// Nothing is run, so declarations are enough.
typedef unsigned long size_t;
typedef unsigned int lane_bits __attribute__((vector_size(16)));

void wait_for_group(int line);
void wait_for_simd_group(int line);
lane_bits shuffle_xor(lane_bits mine, unsigned int mask);
unsigned short trd_to_f16(float value);
float trd_from_f16(unsigned short bits);

#include "language/library.hpp"

#define thread __private
#define threadgroup __local
#define device __global
#define is_function_constant_defined(name) false
#define local local_name // a keyword only in OpenCL

namespace metal
{
#define ATOMIC(name, result)                                                                       \
    uint atomic_fetch_##name##_explicit(device atomic_uint *, uint, memory_order);                 \
    uint atomic_fetch_##name##_explicit(threadgroup atomic_uint *, uint, memory_order);
ATOMICS(ATOMIC)
} // namespace metal
