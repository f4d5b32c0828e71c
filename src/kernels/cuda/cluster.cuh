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

// Copies `bytes`, a multiple of 16, to the place `to` in another group, and counts them at its
// barrier: see bulk.cuh. Unlike a release, this takes no trip to L2. `from` must last until then.
INLINE void send_to_group(uint32_t rank, uint32_t to, uint32_t from, uint32_t bytes,
                          uint32_t barrier)
{
    asm volatile(SM90
                 "{.reg .b32 a, b; mapa.shared::cluster.u32 a, %1, %0;"
                 "mapa.shared::cluster.u32 b, %4, %0; cp.async.bulk.shared::cluster.shared::cta"
                 ".mbarrier::complete_tx::bytes [a], [%2], %3, [b];}" ::"r"(rank),
                 "r"(to), "r"(from), "r"(bytes), "r"(barrier)
                 : "memory");
}

// The same place in the shared memory of another group, which must have started and not ended.
template <class T> INLINE T *in_group(uint32_t rank, T *own)
{
    asm(SM90 "mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(rank));
    return own;
}
