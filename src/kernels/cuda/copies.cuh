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

INLINE void close_batch()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until no more than the last PENDING of this thread's batches are unfinished.
template <int PENDING> INLINE void wait_for_batches()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
