// The shared memory of hopper.cu, and the barriers at which its warps hand it to each other.
#pragma once

#include "kernels/attention/cuda/batch.cuh"
#include "kernels/attention/cuda/tiled.h"
#include "kernels/cuda/bulk.cuh"
#include "kernels/cuda/wgmma.cuh"

// A crew is a warpgroup that multiplies. Of each tile, it owns as many whole queries as fit in
// ROWS.
constexpr uint32_t CREWS = 2, ROWS = TRD_BOX_ROWS, CREW_WARPS = WARPGROUP / WARP;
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

struct Tile {
    trd_work work;
    uint32_t query, queries; // the first among those of its sequence, and their count
    uint32_t steps;          // none after the last tile
};

constexpr uint32_t TILE_PLACES = 8, KEY_PLACES = 2, VALUE_PLACES = WIDTH > 128 ? 1 : 3;

struct Room {
    Heads<KEYS> keys[KEY_PLACES], values[VALUE_PLACES];
    Heads<ROWS> queries[CREWS], results[CREWS];
    Tile tiles[TILE_PLACES];
    Ring<TILE_PLACES> tile_ring;
    Ring<KEY_PLACES> key_ring;
    Ring<VALUE_PLACES> value_ring;
    Ring<1> query_ring[CREWS], result_ring[CREWS];

    INLINE const Tile &tile(uint32_t index) const
    {
        return tiles[index % TILE_PLACES];
    }
    // Returns its steps.
    INLINE uint32_t wait_for_tile(uint32_t index) const
    {
        tile_ring.wait_until_full(index);
        return __shfl_sync(ALL_LANES, tile(index).steps, 0);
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

// Among all the crews of the cluster.
INLINE uint32_t rank_of(uint32_t crew)
{
    return modulo(blockIdx.x, cluster_groups()) * CREWS + crew;
}

// Results of 16 bits go through shared memory; others straight from the crews' registers.
INLINE bool is_staged(const trd_work &work)
{
    return size_of(out_type) == 2 && !work.is_partial;
}
