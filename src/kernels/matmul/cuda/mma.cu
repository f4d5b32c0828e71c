// A product on the matrix units of sm_80 and later, turned. A group of four warps owns SIZE rows of
// x by SIZE lines, and each warp all the rows by a quarter of the lines. Steps go through three
// stages of shared memory, whose rows of 128 bytes are swizzled in chunks of 16. Weights lie there
// as they do in memory, and are converted or decoded on their way to the registers.
#include "kernels/cuda/mma.cuh"
#include "kernels/matmul/cuda/slots.cuh"

constexpr uint32_t THREADS = 128, BLOCKS = SIZE / BLOCK_LINES / (THREADS / WARP);
constexpr uint32_t PLANE_BYTES =
    SIZE * TRD_LINE_BYTES; // f32 weights take two, for half a step each

INLINE uint32_t chunk_at(uint32_t plane, uint32_t line, uint32_t chunk)
{
    return plane + line * TRD_LINE_BYTES + (chunk ^ line % 8) * 16;
}

// Copies 128 bytes from `first` on of SIZE rows, where each thread has every 16th from `row` on.
// Rows from `end` on are zeros.
INLINE void copy_plane(uint32_t plane, uint64_t first, uint32_t stride, uint32_t row,
                       uint32_t rows_apart, uint32_t end)
{
    uint32_t chunk = threadIdx.x % 8, to = chunk_at(plane, threadIdx.x / 8, chunk);
    uint64_t from = first + uint64_t(row) * stride + 16 * chunk;
#pragma unroll
    for (uint32_t i = 0; i < SIZE / 16; i++)
        copy_async(to + i * 16 * TRD_LINE_BYTES, from + i * rows_apart * stride,
                   row + i * rows_apart < end);
}

// Past the last step, planes get zeros. A branch would keep this apart from the products around it.
INLINE void copy_step(const trd_matmul_params &p, uint32_t stage, Spot corner, uint32_t input)
{
    bool exists = input < p.inputs;
    uint32_t line = threadIdx.x / 8, group = line % 8;
    copy_plane(stage, p.x + 2 * input, 2 * p.x_stride, corner.row + line, 16, exists ? p.rows : 0);
    stage += PLANE_BYTES;
    if (PACKED) {
        if (exists && threadIdx.x < SIZE / TRD_PACKED_PANEL * SLOT_THREADS)
            copy_slots(p, stage, corner.output, input, threadIdx.x);
        return;
    }
    uint64_t w = element(has_up(group) ? p.up : p.w.address, w_type, input);
#pragma unroll
    for (uint32_t i = 0; i < 2; i++)
        if (i == 0 || w_type == TRD_F32)
            copy_plane(stage + i * PLANE_BYTES, w + i * TRD_LINE_BYTES,
                       p.w.stride * size_of(w_type), corner.output + output_of(0, group) + line / 8,
                       output_of(1, 0), exists ? p.outputs : 0);
}

INLINE uint4 load_weights(uint32_t plane, uint32_t block, uint32_t slice, float gain)
{
    uint32_t lane = threadIdx.x % WARP, top = block * BLOCK_LINES;
    uint4 bits = {};
    if (w_type != TRD_F32)
        bits = load_matrices(chunk_at(plane, top + lane % 16, 2 * slice + lane / 16));
    if (w_type == x_type)
        return bits;
    auto convert = [&](uint32_t word, uint32_t i) {
        uint32_t wide = chunk_at(plane + slice / 2 * PLANE_BYTES, top + lane / 4 + i % 2 * 8,
                                 slice % 2 * 4 + i / 2 * 2 + lane % 4 / 2);
        float2 pair = w_type == TRD_F32
                          ? static_cast<float2 *>(__cvta_shared_to_generic(wide))[lane % 2]
                          : unpack_pair(word, w_type);
        return pack_pair(pair.x * gain, pair.y * gain, x_type);
    };
    return {convert(bits.x, 0), convert(bits.y, 1), convert(bits.z, 2), convert(bits.w, 3)};
}

KERNEL(THREADS) mma(PARAMS(trd_matmul_params) p)
{
    let_next_start();
    uint32_t stage_bytes = trd_stage_bytes(SIZE, SIZE, w_type, w_coding);
    uint32_t stages = shared_address(dynamic_shared()), lane = threadIdx.x % WARP;
    float *books = reinterpret_cast<float *>(dynamic_shared() + TRD_MMA_STAGES * stage_bytes);
    Spot corner = corner_of(p, blockIdx.x, SIZE, tile_outputs());
    uint32_t first_block = threadIdx.x / WARP * BLOCKS;
    float gain = weight_gain(p);
    if (PACKED)
        load_books(p, books);
    wait_for_earlier();

    constexpr uint32_t AHEAD = TRD_MMA_STAGES - 1, UNITS_UNROLLED = PACKED ? 1 : 2;
    float sums[BLOCKS][SIZE / 8][4] = {};
    auto stage_of = [&](uint32_t step) { return stages + step % TRD_MMA_STAGES * stage_bytes; };
    auto fetch = [&](uint32_t step) {
        copy_step(p, stage_of(step), corner, step * STEP);
        close_batch();
    };
#pragma unroll 1
    for (uint32_t step = 0; step < AHEAD; step++)
        fetch(step);
#pragma unroll 1
    for (uint32_t step = 0; step * STEP < p.inputs; step++) {
        wait_for_batches<AHEAD - 1>();
        __syncthreads(); // this step has come, and the last has been read
        uint32_t x = stage_of(step), w = x + PLANE_BYTES;
#pragma unroll UNITS_UNROLLED
        for (uint32_t unit = 0; unit < 2; unit++) {
            uint4 weights[BLOCKS][UNIT_SLICES];
#pragma unroll
            for (uint32_t b = 0; b < BLOCKS; b++) {
                Lines lines(first_block + b, gain, books);
                if (PACKED)
                    lines.decode(weights[b], w, unit, lines.load_scales(w));
                for (uint32_t i = 0; i < UNIT_SLICES && !PACKED; i++)
                    weights[b][i] = load_weights(w, first_block + b, 2 * unit + i, gain);
            }
            uint32_t rows = chunk_at(x, lane % 8, 4 * unit + lane / 8);
#pragma unroll
            for (uint32_t j = 0; j < SIZE / 8; j++) {
                uint4 both = load_matrices(rows + j * 8 * TRD_LINE_BYTES);
                if (unit == 0 && j == SIZE / 16)
                    fetch(step + AHEAD); // here the matrix units have work to go on with
#pragma unroll
                for (uint32_t b = 0; b < BLOCKS; b++) {
                    multiply_add(sums[b][j], weights[b][0], {both.x, both.y}, x_type);
                    multiply_add(sums[b][j], weights[b][1], {both.z, both.w}, x_type);
                }
            }
        }
    }
    wait_for_batches<0>();
    finish_turned<BLOCKS, SIZE, (SIZE > 64)>(p, &sums[0][0][0], corner, first_block);
}
