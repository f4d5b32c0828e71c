// A product in f32 with weights that lie in any way, or have any coding. A group owns one row by
// tile_n lines of weights, and a team one output, whose inputs it shares out in quads.
#include "kernels/cuda/packed.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/matmul/cuda/few.cuh"

__shared__ float books[2][256];

INLINE Packed packed(const trd_matmul_params &p, bool is_up)
{
    trd_matrix matrix = p.w;
    matrix.address = is_up ? p.up : p.w.address;
    return {{w_coding}, matrix, p.outputs, p.inputs};
}

INLINE Quad weights_at(const trd_matmul_params &p, bool is_up, uint32_t output, uint32_t first)
{
    if (w_coding)
        return packed(p, is_up).load_quad(output, first, books[is_up]);
    uint64_t line = element(is_up ? p.up : p.w.address, w_type, uint64_t(output) * p.w.stride);
    return Row{line, uint64_t(p.w.step) * size_of(w_type), p.inputs, w_type, expects_quads()}.load(
        first);
}

KERNEL(256) matvec_any(PARAMS(trd_matmul_params) p)
{
    take_turn();
    packed(p, false).load_book(books[0]);
    if (gated)
        packed(p, true).load_book(books[1]);
    __syncthreads(); // the books are written
    uint32_t row = blockIdx.x % p.rows, outputs = gated ? tile_n / 2 : tile_n;
    uint32_t lanes = quotient(tile_threads, outputs), lane = modulo(threadIdx.x, lanes);
    uint32_t output = blockIdx.x / p.rows * outputs + quotient(threadIdx.x, lanes);
    Result result(p, row, output, lane == 0);
    output = min(output, p.outputs - 1);

    Quad sums = 0, ups = 0, squares = 0;
#pragma unroll 1
    for (uint32_t first = lane * 4; first < p.inputs; first += 4 * lanes) {
        Quad x = x_row(p, row).load(first);
        squares += x * x;
        if (is_normed())
            x *= norm_weights(p).load(first);
        sums += x * weights_at(p, false, output, first);
        if (gated)
            ups += x * weights_at(p, true, output, first);
    }
    result.finish(team_sum(sum_of(sums), lanes), gated ? team_sum(sum_of(ups), lanes) : 0,
                  norm_factor(p, is_normed() ? team_sum(sum_of(squares), lanes) : 0));
}
