// A product with quantized weights on Hopper, turned, in the frame of ring.cuh. Each multiplying
// warp decodes a block of lines, a unit at a time, while the unit before is multiplied by the
// tile's ROWS rows of x. The later warps of the first warpgroup copy the weights.
#include "kernels/matmul/cuda/ring.cuh"
#include "kernels/matmul/cuda/slots.cuh"

constexpr uint32_t X_BYTES = ROWS * TRD_LINE_BYTES;
constexpr bool NEEDS_REGISTERS = ROWS > 128;

INLINE void fill_x(Ring ring, const Maps &maps)
{
    wait_for_earlier();
    ring.for_each_step([&](Spot corner, uint32_t input, Stage stage) {
        barrier_arrive_expecting(ring.filled(ring.stage), X_BYTES);
        ring.fetch_x(stage.x, maps, input, corner.row);
    });
    ring.close();
}

INLINE void fill_slots(Ring ring, uint32_t mover)
{
    ring.for_each_step([&](Spot corner, uint32_t input, Stage stage) {
        copy_slots(ring.launch.product, stage.w, corner.output, input, mover);
        barrier_arrive_after_copies(ring.filled(ring.stage));
    });
    close_batch();
    wait_for_batches<0>();
}

INLINE void multiply(Ring ring, uint32_t block, const float *books)
{
    const trd_matmul_params &p = ring.launch.product;
    Lines lines(block, weight_gain(p), books);
    float sums[ROWS / 2];
    wait_for_earlier();
#pragma unroll 1
    for (uint32_t tile = ring.first_tile; tile < ring.launch.tiles; tile += ring.clusters) {
        Spot corner = ring.corner(tile);
        uint32_t row = threadIdx.x - WARPGROUP;
        if (row < ROWS)
            prefetch_residuals(p, corner.row + row, corner.output);
#pragma unroll 1
        for (uint32_t step = 0; step < ring.steps; step++, ring.advance()) {
            Stage stage = ring.take();
            uint64_t x = shared_operand(stage.x);
            uint2 scales = lines.load_scales(stage.w);
#pragma unroll
            for (uint32_t unit = 0; unit < 2; unit++) {
                uint4 weights[UNIT_SLICES];
                lines.decode(weights, stage.w, unit, scales);
                pin(weights);
                pin(sums);
                products_begin();
#pragma unroll
                for (uint32_t i = 0; i < UNIT_SLICES; i++)
                    product(sums, weights[i], x + 2 * (unit * UNIT_SLICES + i),
                            unit + i > 0 || step > 0, x_type);
                products_commit();
                products_wait<1>();
                if (unit == 0 && step > 0)
                    ring.release_last();
            }
        }
        products_wait<0>();
        pin(sums);
        ring.release_last();
        if (ring.join(sums, block))
            finish_turned<1, ROWS, true>(p, sums, corner, block);
    }
}

KERNEL((NEEDS_REGISTERS ? 3 : 4) * WARPGROUP, 1)
wgmma_packed(PARAMS(trd_ring_params) launch, PARAMS(Maps) maps)
{
    Ring ring(launch);
    uint32_t warp = warp_index(), movers = tile_n / TRD_PACKED_PANEL * SLOT_THREADS;
    float *books = static_cast<float *>(__cvta_shared_to_generic(ring.kept()));
    if (threadIdx.x == WARP)
        prefetch_map(maps.of[TRD_MAP_X]);
    load_books(launch.product, books);
    ring.open(1 + movers);
    if (warp < 4) {
        if (NEEDS_REGISTERS)
            shed_registers<56>();
        if (threadIdx.x == 0)
            fill_x(ring, maps);
        else if (threadIdx.x - WARP < movers)
            fill_slots(ring, threadIdx.x - WARP);
    } else {
        if (NEEDS_REGISTERS)
            take_registers<224>();
        multiply(ring, warp - 4, books);
    }
}
