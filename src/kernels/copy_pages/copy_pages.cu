// to[pairs[i, 1]] = from[pairs[i, 0]]. A group owns tile_n bytes of one pair, and each thread four
// units of them: of 16 bytes if the pages are aligned for that, and else of one.
#include "kernels/copy_pages/params.h"
#include "kernels/cuda/memory.cuh"

constexpr uint32_t THREADS = 256, STEPS = 4;

template <class Unit> INLINE void copy(uint64_t to, uint64_t from, uint32_t bytes)
{
    Unit units[STEPS]; // all are loaded before any is stored, so that the loads overlap
#pragma unroll
    for (uint32_t i = 0; i < STEPS; i++)
        if (uint32_t offset = (i * THREADS + threadIdx.x) * sizeof(Unit); offset < bytes)
            units[i] = at<Unit>(from + offset);
#pragma unroll
    for (uint32_t i = 0; i < STEPS; i++)
        if (uint32_t offset = (i * THREADS + threadIdx.x) * sizeof(Unit); offset < bytes)
            at<Unit>(to + offset) = units[i];
}

KERNEL(THREADS) copy_pages(PARAMS(trd_copy_pages_params) p)
{
    take_turn();
    uint32_t across = (p.page_bytes + tile_n - 1) / tile_n, pair = blockIdx.x / across;
    uint64_t source = load_index(p.pairs, pair_type, 2 * pair);
    uint64_t target = load_index(p.pairs, pair_type, 2 * pair + 1);
    if (source >= p.from.count || target >= p.to.count)
        return;
    uint64_t first = uint64_t(blockIdx.x % across) * tile_n;
    uint64_t to = p.to.address + p.to.stride * target + first;
    uint64_t from = p.from.address + p.from.stride * source + first;
    uint32_t bytes = min(p.page_bytes - first, uint64_t(tile_n));
    if (expects & TRD_WIDE_PAGES)
        copy<uint4>(to, from, bytes);
    else
        copy<uint8_t>(to, from, bytes);
}
