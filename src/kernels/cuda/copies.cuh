// A thread's copies from device memory to shared memory that go on in the background, on sm_80 and
// later. They are waited for in batches, and other threads see them after a barrier that follows.
#pragma once

#include "kernels/cuda/kernel.cuh"

// Copies 16 aligned bytes; or, unless `wanted`, writes zeros and reads nothing.
INLINE void copy_async(uint32_t to, uint64_t from, bool wanted = true)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(wanted ? 16 : 0)
                 : "memory");
}

// The same for 8 bytes, which pass through L1.
INLINE void copy_half_async(uint32_t to, uint64_t from, bool wanted)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(from),
                 "r"(wanted ? 8 : 0)
                 : "memory");
}

INLINE void close_batch()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until no more than the last PENDING of this thread's batches are unfinished.
template <int PENDING> INLINE void wait_for_batches()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Brings the line of 128 bytes into L2. As that cannot make a later read stale, it may come before
// wait_for_earlier, whatever the memory.
INLINE void prefetch(uint64_t address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
