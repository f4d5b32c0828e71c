// One row of x times weights that lie as [inputs, outputs], in f32. A group owns 32 outputs. Eight
// threads take a quad of them each, and such teams share out the inputs. Only a tensor lies that
// way, so the product is not gated.
#include "kernels/matmul/cuda/few.cuh"

constexpr uint32_t OUTPUTS = 32, TEAM = OUTPUTS / 4, STEPS = 8, MOST_THREADS = 512;

KERNEL(MOST_THREADS) vecmat(PARAMS(trd_matmul_params) p)
{
    __shared__ float parts[MOST_THREADS / WARP][OUTPUTS];
    take_turn();
    uint32_t row = blockIdx.x % p.rows, left = blockIdx.x / p.rows * OUTPUTS;
    uint32_t first = left + threadIdx.x % TEAM * 4, teams = tile_threads / TEAM;
    Result result(p, row, left + threadIdx.x, threadIdx.x < OUTPUTS);
    Row x = x_row(p, row);
    bool quads = (p.w.address & (4 * size_of(w_type) - 1)) == 0 && (p.w.step | p.outputs) % 4 == 0;

    Quad sums = 0;
#pragma unroll 1
    for (uint32_t done = threadIdx.x / TEAM; first < p.outputs && done < p.inputs;
         done += STEPS * teams) {
        uint4 w[STEPS] = {}; // all are loaded before any is used, to overlap
        uint32_t x_bits[STEPS] = {};
#pragma unroll
        for (uint32_t i = 0, input = done; i < STEPS; i++, input += teams) {
            uint64_t line = element(p.w.address, w_type, uint64_t(input) * p.w.step);
            if (input < p.inputs) {
                w[i] = dense_row(line, p.outputs, w_type, quads).load_bits(first);
                x_bits[i] = load_sized(x.address + x.step * input, size_of(x_type));
            }
        }
        EACH (i, STEPS)
            sums += from_bits(w[i], w_type) * from_bits({x_bits[i], 0, 0, 0}, x_type)[0];
    }
    parts[threadIdx.x / WARP][threadIdx.x % TEAM * 4 + threadIdx.x % WARP / TEAM] =
        spread_sums<TEAM>(sums.entries);
    __syncthreads(); // the parts are written
    if (result.exists)
        result.finish(over_warps(&parts[0][threadIdx.x], OUTPUTS), 0, 1);
}
