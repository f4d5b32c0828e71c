// Gathering rows of a quantized table, exactly. A group owns tile_m rows by tile_n columns, and a
// thread decodes eight columns at a time. Few threads share a row, so that a warp also reads
// neighbouring rows, which lie side by side.
#include "kernels/cuda/packed.cuh"
#include "kernels/gather/params.h"

constexpr uint32_t STEPS = 4;

KERNEL(256) gather_packed(PARAMS(trd_gather_params) p)
{
    __shared__ float book[256];
    Packed table = {{table_coding}, p.table, p.table_rows, p.width};
    let_next_start();
    if (p.table_rows != 0)
        table.load_book(book);
    __syncthreads(); // the book is written
    wait_for_earlier();

    uint32_t lanes = quotient(tile_threads, tile_m),
             across = quotient(p.width + tile_n - 1, tile_n);
    uint32_t row = blockIdx.x / across * tile_m + quotient(threadIdx.x, lanes);
    uint32_t left = blockIdx.x % across * tile_n + modulo(threadIdx.x, lanes) * 8;
    if (row >= p.count)
        return;
    uint32_t id = trd_int_at(p.ids, row, int32_t(row)); // a negative one becomes too large
    Row residual = {p.residual + p.residual_stride * row, p.residual_step, p.width, residual_type,
                    expects_quads()};
    Row result = {p.result + p.result_stride * row, p.result_step, p.width, out_type,
                  expects_quads()};

    Quad values[STEPS][2] = {}; // all are loaded before any is stored, to overlap
    if (id < p.table_rows) {
#pragma unroll
        for (uint32_t i = 0; i < STEPS; i++) {
            uint32_t eighth = min(left + 8 * lanes * i, p.width - 1) / 8;
            values[i][0] = table.load_quad(id, 8 * eighth, book);
            values[i][1] = table.load_quad(id, 8 * eighth + 4, book);
        }
    }
    bool whole =
        expects_quads() && size_of(out_type) == 2 && (result.address | 2 * p.width) % 16 == 0;
#pragma unroll
    for (uint32_t i = 0, first = left; i < STEPS && first < p.width; i++, first += 8 * lanes) {
#pragma unroll
        for (uint32_t q = 0; q < 2 && first + 4 * q < p.width; q++) {
            if (residual_type != TRD_NONE)
                values[i][q] += residual.load(first + 4 * q);
            if (!whole)
                result.store(first + 4 * q, values[i][q]);
        }
        uint2 low = pack_quad(values[i][0], out_type), high = pack_quad(values[i][1], out_type);
        if (whole)
            store_quad_bits(element(result.address, out_type, first), TRD_F32,
                            {low.x, low.y, high.x, high.y});
    }
}
