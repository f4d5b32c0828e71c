// The frame of the products on warpgroups. Groups stay for the whole product and take tile after
// tile. In each, one thread of the first warpgroup has bulk copies fill a ring of stages, a step of
// the sum to a stage, and the other warpgroups multiply. The groups of a cluster have tiles side by
// side or one above the other, and each fetches half of what they share for both.
// Where tiles are few, the groups of a cluster instead share the steps of a single tile.
//
// A stage has two barriers. `filled` counts its bytes. `drained` counts the multiplying warps of
// the whole cluster, since a copy writes to that stage in more than one group. Lanes read quantized
// weights themselves, so then it also counts each lane of its own group.
#pragma once

#include "kernels/cuda/bulk.cuh"
#include "kernels/cuda/cluster.cuh"
#include "kernels/cuda/wgmma.cuh"
#include "kernels/matmul/cuda/tiles.cuh"

TRD_LATE(TRD_RING_STAGES_ID, stages);

// Where a stage has its rows of x and its weights. The rows of all stages come first.
struct Stage {
    uint32_t x, w;
};

struct Ring {
    const trd_ring_params &launch;
    uint32_t first_tile, clusters; // the group has every `clusters`th tile
    uint32_t share, first_step, steps;
    uint32_t stage = 0, phase = 0;

    INLINE Ring(const trd_ring_params &launch) : launch(launch), share(blockIdx.x % launch.shares)
    {
        first_tile = blockIdx.x / (members() * launch.shares);
        clusters = gridDim.x / (members() * launch.shares);
        uint32_t all = ceil_div(launch.product.inputs, STEP);
        first_step = share * all / launch.shares;
        steps = (share + 1) * all / launch.shares - first_step;
    }

    static INLINE uint32_t stage_bytes()
    {
        return trd_stage_bytes(tile_m, tile_n, w_type, w_coding);
    }

    INLINE Stage current() const
    {
        uint32_t start = shared_address(dynamic_shared()), x_bytes = tile_m * TRD_LINE_BYTES;
        return {start + stage * x_bytes,
                start + stages * x_bytes + stage * (stage_bytes() - x_bytes)};
    }

    static INLINE uint32_t barriers()
    {
        return shared_address(dynamic_shared()) + stages * stage_bytes();
    }

    INLINE uint32_t kept() const
    {
        return barriers() + TRD_RING_BARRIER_BYTES;
    }

    INLINE uint32_t filled(uint32_t index) const
    {
        return barriers() + 16 * index;
    }

    INLINE uint32_t drained(uint32_t index) const
    {
        return filled(index) + 8;
    }

    INLINE uint32_t members() const
    {
        return launch.down * launch.across;
    }

    // The group's place in its cluster.
    INLINE uint32_t row_rank() const
    {
        return blockIdx.x & (launch.down - 1);
    }

    INLINE uint32_t column_rank() const
    {
        return blockIdx.x >> (launch.down - 1) & (launch.across - 1);
    }

    // The whole cluster calls this first.
    INLINE void open(uint32_t fillers) const
    {
        let_next_start();
        if (threadIdx.x < stages) {
            barrier_init(filled(threadIdx.x), fillers);
            barrier_init(drained(threadIdx.x),
                         (tile_threads - WARPGROUP) / WARP * (members() + (w_coding ? WARP : 0)));
            publish_barriers();
        }
        cluster_arrive<false>();
        __syncthreads(); // whatever else the group keeps is written
        cluster_wait();  // the barriers of every group are ready
    }

    INLINE Spot corner(uint32_t tile) const
    {
        Spot first =
            corner_of(launch.product, tile, tile_m * launch.down, tile_outputs() * launch.across);
        return {first.row + row_rank() * tile_m, first.output + column_rank() * tile_outputs()};
    }

    INLINE void advance()
    {
        if (++stage == stages) {
            stage = 0;
            phase ^= 1;
        }
    }

    // For the threads that fill: calls work(corner, input, stage) once each stage is free.
    template <class Work> INLINE void for_each_step(Work work)
    {
#pragma unroll 1
        for (uint32_t tile = first_tile; tile < launch.tiles; tile += clusters) {
            Spot first = corner(tile);
#pragma unroll 1
            for (uint32_t step = 0; step < steps; step++, advance()) {
                barrier_wait(drained(stage), phase ^ 1);
                work(first, (first_step + step) * STEP, current());
            }
        }
    }

    INLINE void fetch_x(uint32_t to, const Maps &maps, uint32_t input, uint32_t row) const
    {
        uint32_t rows = tile_m / 2;
        if (launch.across == 2) {
            uint32_t half = column_rank(), sharers = (1 | 1 << launch.down) << row_rank();
            box_load_for(sharers, to + half * rows * TRD_LINE_BYTES, maps.of[TRD_MAP_X], input,
                         row + half * rows, filled(stage));
            return;
        }
        for (uint32_t half = 0; half < 2; half++)
            box_load(to + half * rows * TRD_LINE_BYTES, maps.of[TRD_MAP_X], input,
                     row + half * rows, filled(stage));
    }

    // A group must outlast the others' signals to it.
    INLINE void close()
    {
#pragma unroll 1
        for (uint32_t i = 0; i < stages; i++, advance())
            barrier_wait(drained(stage), phase ^ 1);
    }

    // For the warps that multiply: gives the stage once it is filled.
    INLINE Stage take() const
    {
        barrier_wait(filled(stage), phase);
        return current();
    }

    // The warp has done with the stage before this one.
    INLINE void release_last() const
    {
        uint32_t barrier = drained((stage ? stage : uint32_t(stages)) - 1);
        if (w_coding)
            barrier_arrive(barrier);
        if (threadIdx.x % WARP < members())
            barrier_arrive_in(share + threadIdx.x % WARP, barrier);
    }

    // Where a tile is shared, each multiplying warp has one group add up its sums, in the place of
    // the stages. With quantized weights they fit in the rows of x, clear of the lanes' own copies.
    // Tells whether this warp has the totals.
    template <uint32_t COUNT> INLINE bool join(float (&sums)[COUNT], uint32_t warp) const
    {
        if (launch.shares == 1)
            return true;
        uint32_t owner = warp % launch.shares, lane = threadIdx.x % WARP;
        auto part = [&](uint32_t of) {
            return dynamic_shared<float4>() + (warp - owner + of) * (COUNT / 4 * WARP) + lane;
        };
        cluster_arrive();
        cluster_wait(); // every group has done with its stages
        if (share != owner) {
            float4 *to = in_group(owner, part(share));
#pragma unroll
            for (uint32_t i = 0; i < COUNT; i += 4)
                to[i / 4 * WARP] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
        }
        cluster_arrive();
        cluster_wait(); // the parts are written
#pragma unroll 1
        for (uint32_t other = 0; share == owner && other < launch.shares; other++) {
            if (other == owner)
                continue;
#pragma unroll
            for (uint32_t i = 0; i < COUNT; i += 4) {
                float4 more = part(other)[i / 4 * WARP];
                for (uint32_t j = 0; j < 4; j++)
                    sums[i + j] += (&more.x)[j];
            }
        }
        return share == owner;
    }
};

// Has the cache fetch a row of a tile's residuals, which the epilogue will soon want.
INLINE void prefetch_residuals(const trd_matmul_params &p, uint32_t row, uint32_t first)
{
    if (residual_type != TRD_NONE && row < p.rows && first < p.outputs)
        bulk_prefetch(residuals<true>(p).place(row, first),
                      min(tile_outputs(), p.outputs - first) * size_of(residual_type));
}
