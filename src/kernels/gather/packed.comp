// As gather.comp, from a quantized table. A group owns TILE_M rows by TILE_N columns, and a thread
// decodes eight columns at a time. LANES threads share a row: few, so that a subgroup also reads
// neighbouring rows, which lie side by side.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/gather/params.h"

PUSHED_PARAMS(trd_gather_params);

const uint CODING = table_coding, BOOKS = 1;
const bool EXACT = true;
#define packed_matrix p.table
#define packed_outputs p.table_rows
#define packed_inputs p.width
#include "kernels/glsl/packed.glsl"

const uint LANES = THREADS / TILE_M, CHUNKS = TILE_N / 8 / LANES;

void main()
{
    if (p.table_rows != 0)
        load_books(p.table.address, 0);
    uint across = ceil_div(p.width, TILE_N);
    uint row = group_index() / across * TILE_M + thread_index() / LANES;
    uint left = group_index() % across * TILE_N + thread_index() % LANES * 8;
    if (row >= p.count)
        return;
    uint id = uint(load_optional_int(p.ids, row, int(row), p.table.address));
    bool found = id < p.table_rows; // a negative one has become too large
    PackedRow entry = PackedRow(p.table.address, found ? id : 0, 0);
    Row residual =
        Row(p.residual + p.residual_stride * row, p.residual_step, p.width, residual_type, QUADS);
    Row result = Row(p.result + p.result_stride * row, p.result_step, p.width, out_type, QUADS);

    Codes codes[CHUNKS];
    if (p.table_rows != 0) {
        [[unroll]] for (uint i = 0; i < CHUNKS; i++) {
            uint unit = min(left + 8 * LANES * i, p.width - 1) / TRD_UNIT;
            codes[i] = load_codes(entry, unit, left % TRD_UNIT / 4, 2);
        }
    }
    bool whole = QUADS && size_of(out_type) == 2 && (result.address | 2 * p.width) % 16 == 0;
    [[unroll]] for (uint i = 0; i < CHUNKS; i++) {
        uint first = left + 8 * LANES * i;
        vec4 values[2];
        [[unroll]] for (uint q = 0; q < 2; q++) {
            values[q] = decode(codes[i], entry, first / TRD_UNIT, left % TRD_UNIT / 4, q, 1);
            values[q] = found ? values[q] : vec4(0);
            if (residual_type != TRD_NONE && first + 4 * q < p.width)
                values[q] += load(residual, first + 4 * q);
        }
        if (whole && first < p.width)
            Word4(element(result.address, out_type, first)).bits =
                uvec4(pack_quad(values[0], out_type), pack_quad(values[1], out_type));
        if (!whole && first < p.width)
            store(result, first, values[0]);
        if (!whole && first + 4 < p.width)
            store(result, first + 4, values[1]);
    }
}
