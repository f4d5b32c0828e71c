// A product in plain f32 arithmetic, in tiles of SIZE rows by SIZE lines. For each DEPTH inputs,
// the group copies its rows of x and lines of weights to shared memory, transposed. A thread keeps
// ROWS rows by two quads of lines in registers, one quad from each half of the tile. The small tile
// serves any strides and formats.
#include "kernels/cuda/packed.cuh"
#include "kernels/matmul/cuda/slots.cuh"

constexpr bool GENERAL = SIZE == 64;
constexpr uint32_t THREADS = 2 * SIZE, DEPTH = GENERAL ? 8 : 16, LOADS = DEPTH / 8;
constexpr uint32_t COLUMNS = SIZE / 8, ROWS = SIZE * COLUMNS / THREADS;
constexpr uint32_t PITCH = SIZE + 4; // the extra quad spreads the transposing writes over the banks

// Past the edge, these give the last row: its products are computed and never stored.
INLINE Quad load_row(const trd_matmul_params &p, uint64_t address, uint32_t stride, uint32_t step,
                     uint32_t type, uint32_t row, uint32_t first)
{
    return Row{element(address, type, uint64_t(row) * stride), uint64_t(step) * size_of(type),
               p.inputs, type, !GENERAL}
        .load(first);
}

INLINE Quad load_line(const trd_matmul_params &p, uint32_t first_output, uint32_t line,
                      uint32_t first, const float *books)
{
    bool up = gated && line >= SIZE / 2;
    uint32_t row = min(first_output + (up ? line - SIZE / 2 : line), p.outputs - 1);
    if (GENERAL && w_coding)
        return packed_matrix(p, up).load_quad(row, first, books + up * TRD_BOOK_ENTRIES(w_coding));
    return load_row(p, up ? p.up : p.w.address, p.w.stride, p.w.step, w_type, row, first);
}

KERNEL(THREADS, 2) tiled(PARAMS(trd_matmul_params) p)
{
    __shared__ __align__(16) float xs[2][DEPTH][PITCH], ws[2][DEPTH][PITCH];
    __shared__ float books[GENERAL ? 2 * 256 : 1];
    if (GENERAL && w_coding)
        load_books(p, books);
    take_turn();
    Spot corner = corner_of(p, blockIdx.x, SIZE, tile_outputs());
    uint32_t left = threadIdx.x % COLUMNS * 4, top = threadIdx.x / COLUMNS * ROWS;
    uint32_t line = threadIdx.x / 2, within = threadIdx.x % 2 * 4;
    float sums[2][ROWS][4] = {};

    // Each turn fetches a step while it multiplies the one before.
#pragma unroll 1
    for (uint32_t input = 0, turn = 0; input < p.inputs + DEPTH; input += DEPTH, turn ^= 1) {
        __syncthreads(); // the last step is written, and the one before it read
        Quad x[LOADS] = {}, w[LOADS] = {};
#pragma unroll
        for (uint32_t i = 0, first = input + within; i < LOADS; i++, first += 8) {
            if (first >= p.inputs)
                continue;
            x[i] = load_row(p, p.x, p.x_stride, p.x_step, x_type,
                            min(corner.row + line, p.rows - 1), first);
            w[i] = load_line(p, corner.output, line, first, books);
        }
#pragma unroll 4
        for (uint32_t k = 0; k < (input ? DEPTH : 0); k++) {
            float4 lines[2], rows[ROWS / 4];
            for (uint32_t half = 0; half < 2; half++)
                lines[half] = reinterpret_cast<float4 &>(ws[turn ^ 1][k][half * SIZE / 2 + left]);
            for (uint32_t i = 0; i < ROWS / 4; i++)
                rows[i] = reinterpret_cast<float4 &>(xs[turn ^ 1][k][top + 4 * i]);
#pragma unroll
            for (uint32_t i = 0; i < 8 * ROWS; i++)
                sums[i / 4 % 2][i / 8][i % 4] +=
                    (&rows[i / 32].x)[i / 8 % 4] * (&lines[i / 4 % 2].x)[i % 4];
        }
#pragma unroll
        for (uint32_t i = 0; i < 4 * LOADS; i++) {
            xs[turn][i / 4 * 8 + within + i % 4][line] = x[i / 4][i % 4];
            ws[turn][i / 4 * 8 + within + i % 4][line] = w[i / 4][i % 4];
        }
    }

    constexpr uint32_t PIECES = ROWS / 4; // of a half
#pragma unroll 1
    for (uint32_t index = 0; index < (gated ? PIECES : 2 * PIECES); index++) {
        Spot first = {corner.row + top + index % PIECES * 4,
                      corner.output + index / PIECES * SIZE / 2 + left};
        finish<false>(p, piece_of<2 * PIECES>(&sums[0][0][0], index),
                      gated ? piece_of<PIECES>(&sums[1][0][0], index) : Piece{}, [&](uint32_t i) {
                          return Spot{first.row + i / 2, first.output + i % 2 * 2};
                      });
    }
}
