// result[i] = table[ids[i]] + residual[i]. A group owns TILE_M rows, each shared by LANES threads.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/gather/params.h"

PUSHED_PARAMS(trd_gather_params);

const uint LANES = THREADS / TILE_M;

void main()
{
    uint row = group_index() * TILE_M + thread_index() / LANES;
    if (row >= p.count)
        return;
    uint id = p.ids == 0 ? row : uint(load_int(p.ids, row)); // a negative one becomes too large
    Row entry = Row(element(p.table.address, table_type, uint64_t(id) * p.table.stride),
                    uint64_t(p.table.step) * size_of(table_type), p.width, table_type, QUADS);
    Row residual =
        Row(p.residual + p.residual_stride * row, p.residual_step, p.width, residual_type, QUADS);
    Row result = Row(p.result + p.result_stride * row, p.result_step, p.width, out_type, QUADS);

    for (uint i = thread_index() % LANES * 4; i < p.width; i += 4 * LANES) {
        vec4 value = id < p.table_rows ? load(entry, i) : vec4(0);
        store(result, i, residual_type != TRD_NONE ? value + load(residual, i) : value);
    }
}
