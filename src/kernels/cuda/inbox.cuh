// Shared memory that the groups of a cluster fill for each other, once. Unlike a cluster's barrier,
// it takes no fence that would wait for a thread's traffic with device memory. All of this needs
// has_sm90. Every thread calls each function, in this order.
#pragma once

#include "kernels/cuda/cluster.cuh"

struct Inbox {
    uint64_t *barrier;
    float4 *room;

    INLINE void open() const
    {
        if (threadIdx.x == 0) {
            asm volatile(SM90
                         "mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(barrier))
                         : "memory");
            asm volatile(SM90 "fence.mbarrier_init.release.cluster;" ::: "memory");
        }
        __syncwarp();
        cluster_arrive<false>();
    }

    // Sends each other one of the `groups` its own `count` entries of `parts`, which the group has
    // just written. They go to place number `rank` in its room.
    INLINE void send(const float4 *parts, uint32_t count, uint32_t rank, uint32_t groups) const
    {
        asm volatile(SM90 "fence.proxy.async.shared::cta;" ::: "memory");
        __syncthreads(); // the parts are written
        cluster_wait();  // and every inbox is open
        uint32_t to = threadIdx.x;
        if (to == 0)
            asm volatile(SM90 "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                             shared_address(barrier)),
                         "r"(16 * count * (groups - 1))
                         : "memory");
        if (to < groups && to != rank)
            asm volatile(SM90 "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::"
                              "bytes [%0], [%1], %2, [%3];" ::"r"(there(to, room + rank * count)),
                         "r"(shared_address(parts + to * count)), "r"(16 * count),
                         "r"(there(to, barrier))
                         : "memory");
        __syncwarp();
    }

    INLINE void receive() const
    {
        asm volatile(SM90 "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, "
                          "[%0], 0; @!done bra again;}" ::"r"(shared_address(barrier))
                     : "memory");
        cluster_arrive<false>();
    }

    // The group must not end until what it has sent has been received.
    INLINE void close() const
    {
        cluster_wait();
    }

  private:
    static INLINE uint32_t there(uint32_t rank, const void *own)
    {
        uint32_t address = shared_address(own);
        asm(SM90 "mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
        return address;
    }
};
