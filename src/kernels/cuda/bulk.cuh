// sm_90's bulk copies, and the barriers in shared memory that count their bytes. They need
// has_sm90, and those without SM90 a kernel built with HOPPER. Shared memory is named by
// shared_address().
#pragma once

#include "kernels/cuda/kernel.cuh"

// The kernel's second argument, as PARAMS(Maps): the pass's trd_tensor_map entries, encoded.
struct alignas(64) Map {
    uint64_t opaque[16];
};
struct Maps {
    Map of[4];
};

// A barrier of 8 bytes passes through phases 0, 1, 0, ... A phase ends when `arrivals` threads have
// arrived and all the bytes that they announced have come.
INLINE void barrier_init(uint32_t barrier, uint32_t arrivals)
{
    asm volatile(SM90 "mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

// Follows the last barrier_init, before the group or cluster synchronizes.
INLINE void publish_barriers()
{
    asm volatile(SM90 "fence.mbarrier_init.release.cluster;" ::: "memory");
}

INLINE void barrier_arrive(uint32_t barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// Arrives at the same barrier in group `rank` of the cluster.
INLINE void barrier_arrive_in(uint32_t rank, uint32_t barrier)
{
    asm volatile("{.reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                 "mbarrier.arrive.shared::cluster.b64 _, [there];}" ::"r"(barrier),
                 "r"(rank)
                 : "memory");
}

// Arrives once the copies that this thread has begun with copies.cuh are done.
INLINE void barrier_arrive_after_copies(uint32_t barrier)
{
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

INLINE void barrier_arrive_expecting(uint32_t barrier, uint32_t bytes)
{
    asm volatile(SM90 "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                 "r"(bytes)
                 : "memory");
}

// Returns once `phase` has ended. A fresh barrier counts as having ended phase 1.
INLINE void barrier_wait(uint32_t barrier, uint32_t phase)
{
    asm volatile(SM90
                 "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 "@!done bra again;}" ::"r"(barrier),
                 "r"(phase)
                 : "memory");
}

// Copies the map's box that begins at (x, y), and counts all of its bytes at the barrier.
INLINE void box_load(uint32_t to, const Map &map, int32_t x, int32_t y, uint32_t barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                 "l"(&map), "r"(x), "r"(y), "r"(barrier)
                 : "memory");
}

// The same for each group of the cluster whose bit is in `ranks`, at the same addresses in each.
INLINE void box_load_for(uint32_t ranks, uint32_t to, const Map &map, int32_t x, int32_t y,
                         uint32_t barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                 "l"(&map), "r"(x), "r"(y), "r"(barrier), "h"(uint16_t(ranks))
                 : "memory");
}

// Has the device's cache fetch `bytes`, a multiple of 16 at an aligned address.
INLINE void bulk_prefetch(uint64_t address, uint32_t bytes)
{
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
}

INLINE void prefetch_map(const Map &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

// Copies a box the other way, or adds it to what is there. A thread closes these in batches.
INLINE void box_store(const Map &map, int32_t x, int32_t y, uint32_t from)
{
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 :
                 : "l"(&map), "r"(x), "r"(y), "r"(from)
                 : "memory");
}

INLINE void box_add(const Map &map, int32_t x, int32_t y, uint32_t from)
{
    asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group "
                 "[%0, {%1, %2}], [%3];" ::"l"(&map),
                 "r"(x), "r"(y), "r"(from)
                 : "memory");
}

INLINE void close_stores()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until all but the last PENDING of the thread's batches have read their shared memory.
template <int PENDING> INLINE void wait_for_stores_to_read()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

// The reverse of load_matrices in mma.cuh.
INLINE void store_matrices(uint32_t address, uint4 words)
{
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                 "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
}

// A thread that wrote shared memory calls this before a bulk copy or a wgmma may read it there.
INLINE void publish_shared()
{
    asm volatile(SM90 "fence.proxy.async.shared::cta;" ::: "memory");
}
