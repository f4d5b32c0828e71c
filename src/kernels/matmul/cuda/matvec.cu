// A product of up to four rows with plain weights, in f32; its speed is that of reading them. A
// group owns ROWS rows and 8 lines of weights: rows of W, or 4 of W and then 4 of U. Its threads
// share out the inputs, and take 16 bytes of each line at a step. Often there is only one step, and
// then all the weights are in registers before the kernels ahead of this one have ended.
#include "kernels/cuda/streams.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/matmul/cuda/few.cuh"

constexpr uint32_t LINES = 8, MOST_THREADS = 384;

struct Lines {
    uint4 bits[LINES];

    // Past the edges it loads the last line, and the first inputs.
    INLINE void load(const trd_matmul_params &p, uint32_t first_output, uint32_t first)
    {
        EACH (line, LINES) {
            uint32_t output = min(first_output + (gated ? line % 4 : line), p.outputs - 1);
            uint64_t matrix = gated && line >= 4 ? p.up : p.w.address;
            bits[line] = load_once(element(matrix, w_type, first < p.inputs ? first : 0) +
                                   uint64_t(output) * (p.w.stride * size_of(w_type)));
        }
    }

    INLINE Quad quad(uint32_t line, uint32_t index) const
    {
        uint4 all = bits[line];
        return index ? unpack_quad({all.z, all.w}, w_type) : from_bits(all, w_type);
    }
};

KERNEL(MOST_THREADS) matvec(PARAMS(trd_matmul_params) p)
{
    __shared__ float parts[MOST_THREADS / WARP][ROWS][LINES + 1]; // the last is x's squares
    uint32_t outputs = gated ? LINES / 2 : LINES, quads = w_type == TRD_F32 ? 1 : 2;
    uint32_t first_row = 0, first_output = blockIdx.x * outputs, mine = 4 * quads * threadIdx.x;
    if (p.rows > ROWS) { // groups that run together share weights
        uint32_t down = ceil_div(p.rows, ROWS);
        first_row = blockIdx.x % down * ROWS;
        first_output = blockIdx.x / down * outputs;
    }

    let_next_start();
    if (!(p.flags & TRD_W_FIXED))
        wait_for_earlier();
    Lines w;
    w.load(p, first_output, mine);
    prefetch_norm_weights(p);
    wait_for_earlier();

    uint32_t my_row = quotient(threadIdx.x, outputs), my_line = modulo(threadIdx.x, outputs);
    Result result(p, first_row + my_row, first_output + my_line, my_row < ROWS);
    float sums[ROWS][LINES] = {}, squares[ROWS] = {};
#pragma unroll 1
    for (uint32_t first = mine; first < p.inputs;) {
        uint4 x_bits[ROWS][2] = {};
        Quad weights[2] = {1, 1};
        EACH (q, 2) {
            bool exists = q < quads && first + 4 * q < p.inputs;
            EACH (r, ROWS)
                if (exists)
                    x_bits[r][q] = x_row(p, first_row + r).load_bits(first + 4 * q);
            if (exists && is_normed())
                weights[q] = norm_weights(p).load(first + 4 * q);
        }
#pragma unroll
        for (uint32_t q = 0; q < 2 && q < quads; q++) {
            Quad lines[LINES];
            EACH (line, LINES)
                lines[line] = w.quad(line, q);
            EACH (r, ROWS) {
                Quad x = from_bits(x_bits[r][q], x_type);
                squares[r] += sum_of(x * x);
                x = is_normed() ? x * weights[q] : x;
                EACH (i, 4 * LINES)
                    sums[r][i / 4] += x[i % 4] * lines[i / 4][i % 4];
            }
        }
        first += 4 * quads * tile_threads;
        if (first < p.inputs)
            w.load(p, first_output, first);
    }

    EACH (r, ROWS) {
        float *part = parts[threadIdx.x / WARP][r], sum = spread_sums<1>(sums[r]);
        float square = is_normed() ? team_sum(squares[r]) : 0;
        if (threadIdx.x % 4 == 0)
            part[threadIdx.x % WARP / 4] = sum;
        if (threadIdx.x % WARP == 0 && is_normed())
            part[LINES] = square;
    }
    __syncthreads(); // the parts are written
    if (!result.exists)
        return;
    auto total = [&](uint32_t i) { return over_warps(&parts[0][my_row][i], ROWS * (LINES + 1)); };
    result.finish(total(my_line), gated ? total(my_line + 4) : 0, norm_factor(p, total(LINES)));
}
