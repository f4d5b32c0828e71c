// sm_90's bulk copies, and the barriers in shared memory that count their bytes. For kernels built
// with HOPPER. Shared memory is named by shared_address().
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
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

// Follows the last barrier_init, before the group or cluster synchronizes.
INLINE void publish_barriers()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

INLINE void barrier_arrive(uint32_t barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

INLINE void barrier_arrive_expecting(uint32_t barrier, uint32_t bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// Returns once `phase` has ended. A fresh barrier counts as having ended phase 1.
INLINE void barrier_wait(uint32_t barrier, uint32_t phase)
{
    asm volatile("{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 "@!done bra again;}" ::"r"(barrier),
                 "r"(phase)
                 : "memory");
}

// Copies `bytes`, a multiple of 16 at aligned addresses, and counts them at the barrier.
INLINE void bulk_load(uint32_t to, uint64_t from, uint32_t bytes, uint32_t barrier)
{
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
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

// A thread that wrote shared memory calls this before a bulk copy or a wgmma may read it there.
INLINE void publish_shared()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
