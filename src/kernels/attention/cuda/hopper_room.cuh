// The shared memory of hopper.cu, and the barriers at which its warps hand it to each other.
#pragma once

#include "kernels/attention/cuda/batch.cuh"
#include "kernels/attention/cuda/tiled.h"
#include "kernels/cuda/bulk.cuh"
#include "kernels/cuda/wgmma.cuh"

// A crew is a warpgroup that multiplies, and owns ROWS rows of each tile.
constexpr uint32_t CREWS = 2, ROWS = 64, CREW_WARPS = WARPGROUP / WARP;
constexpr uint32_t LINE = 2 * TRD_BOX_COLUMNS, SLABS = WIDTH / TRD_BOX_COLUMNS;

// Places that are filled and emptied in turn. Both sides count their uses from 0.
template <uint32_t PLACES> struct Ring {
    uint64_t filled[PLACES], emptied[PLACES];

    INLINE void init(uint32_t fillers, uint32_t emptiers)
    {
        for (uint32_t i = 0; i < PLACES; i++) {
            barrier_init(full(i), fillers);
            barrier_init(empty(i), emptiers);
        }
    }
    INLINE uint32_t full(uint32_t use) const
    {
        return shared_address(filled + use % PLACES);
    }
    INLINE uint32_t empty(uint32_t use) const
    {
        return shared_address(emptied + use % PLACES);
    }
    INLINE void wait_until_full(uint32_t use) const
    {
        barrier_wait(full(use), use / PLACES % 2);
    }
    INLINE void wait_until_empty(uint32_t use) const
    {
        barrier_wait(empty(use), ~(use / PLACES) % 2);
    }
};

// Heads are cut into slabs of 64 columns, in which each is a line of 8 swizzled chunks.
template <uint32_t LINES> struct Heads {
    char bytes[SLABS * LINES * LINE];

    INLINE uint32_t slab(uint32_t index) const
    {
        return shared_address(bytes) + index * LINES * LINE;
    }
    INLINE uint32_t chunk(uint32_t line, uint32_t index) const
    {
        return slab(index / 8) + line * LINE + 16 * (index % 8 ^ line % 8);
    }
    // The columns from 16 * `depth` on.
    INLINE uint64_t operand(uint32_t depth) const
    {
        return shared_operand(slab(0)) + (depth / 4 * LINES * LINE + depth % 4 * 32) / 16;
    }
    // The lines from 16 * `depth` on.
    INLINE uint64_t transposed_operand(uint32_t depth) const
    {
        return shared_operand(slab(0), 8 * LINE, LINES * LINE) + depth * LINE;
    }
};

constexpr uint32_t WORK_PLACES = 8, KEY_PLACES = 2, VALUE_PLACES = WIDTH > 128 ? 1 : 3;

struct Room {
    Heads<KEYS> keys[KEY_PLACES], values[VALUE_PLACES];
    Heads<ROWS> queries[CREWS], results[CREWS];
    trd_work works[WORK_PLACES]; // one with no rows follows the last
    Ring<WORK_PLACES> work_ring;
    Ring<KEY_PLACES> key_ring;
    Ring<VALUE_PLACES> value_ring;
    Ring<1> query_ring[CREWS], result_ring[CREWS];

    INLINE const trd_work &work(uint32_t tile) const
    {
        return works[tile % WORK_PLACES];
    }
    // False after the last.
    INLINE bool wait_for_work(uint32_t tile) const
    {
        work_ring.wait_until_full(tile);
        return __any_sync(ALL_LANES, work(tile).rows);
    }
};
static_assert(sizeof(Room) <= TRD_HOPPER_SHARED_BYTES);

INLINE Room &room()
{
    return *dynamic_shared<Room>();
}

// The groups of a cluster share a tile.
INLINE uint32_t cluster_groups()
{
    return tile_m / (CREWS * ROWS);
}

INLINE uint32_t first_row_of(uint32_t crew)
{
    return (modulo(blockIdx.x, cluster_groups()) * CREWS + crew) * ROWS;
}

// A tile that sees no key still takes a step, over zeros.
INLINE uint32_t steps_of(const trd_work &work)
{
    return max(ceil_div(work.end - work.begin, KEYS), 1U);
}

// Results of 16 bits go through shared memory; others straight from the crews' registers.
INLINE bool is_staged(const trd_work &work)
{
    return size_of(out_type) == 2 && !work.is_partial;
}
