// result[i] = table[ids[i]] + residual[i]. A group owns tile_m rows, and a team each of them.
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/gather/params.h"

constexpr uint32_t STEPS = 2; // quads that a thread loads before it stores them

KERNEL(256) gather(PARAMS(trd_gather_params) p)
{
    take_turn();
    auto [lanes, team, lane] = team_of_row();
    uint32_t row = blockIdx.x * tile_m + team;
    if (row >= p.count)
        return;
    uint32_t id = trd_int_at(p.ids, row, row); // a negative one becomes too large
    bool quads = expects_quads();
    Row entry = {element(p.table.address, table_type, uint64_t(id) * p.table.stride),
                 uint64_t(p.table.step) * size_of(table_type), p.width, table_type, quads};
    Row residual = {p.residual + p.residual_stride * row, p.residual_step, p.width, residual_type,
                    quads};
    Row result = {p.result + p.result_stride * row, p.result_step, p.width, out_type, quads};

    for (uint32_t first = lane * 4; first < p.width; first += 4 * lanes * STEPS) {
        Quad values[STEPS];
#pragma unroll
        for (uint32_t i = 0, column = first; i < STEPS; i++, column += 4 * lanes) {
            values[i] = column < p.width && id < p.table_rows ? entry.load(column) : 0;
            if (column < p.width && residual_type != TRD_NONE)
                values[i] += residual.load(column);
        }
#pragma unroll
        for (uint32_t i = 0, column = first; i < STEPS; i++, column += 4 * lanes)
            if (column < p.width)
                result.store(column, values[i]);
    }
}
