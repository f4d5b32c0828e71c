// A cluster's groups, which can write to each other's shared memory. All of this needs has_sm90.
#pragma once

#include "kernels/cuda/kernel.cuh"

// This alone also works without has_sm90, and is then 1.
INLINE uint32_t cluster_size()
{
    uint32_t size = 1;
    asm(SM90 "mov.u32 %0, %%cluster_nctarank;" : "+r"(size));
    return size;
}

// Every thread of the cluster arrives and then waits, in turns. What it wrote before it arrived is
// seen by all who have waited, but only with RELEASE.
template <bool RELEASE = true> INLINE void cluster_arrive()
{
    if (RELEASE)
        asm volatile(SM90 "barrier.cluster.arrive;" ::: "memory");
    else
        asm volatile(SM90 "barrier.cluster.arrive.relaxed;" ::: "memory");
}

INLINE void cluster_wait()
{
    asm volatile(SM90 "barrier.cluster.wait;" ::: "memory");
}

// The same place in the shared memory of another group, which must have started and not ended.
template <class T> INLINE T *in_group(uint32_t rank, T *own)
{
    asm(SM90 "mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(rank));
    return own;
}
