// A product with few rows on KHR cooperative matrices. There are too few tiles to hide the wait for
// memory behind other groups, so a group's PARTS_K subgroups each take a share of the inputs, and
// load their matrices straight from memory with no barrier between. Shared memory adds up their
// sums.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/matrices.glsl"
#include "kernels/matmul/product.glsl"

const uint DOWN = TILE_M / MATRIX_SIZE, ACROSS = TILE_N / MATRIX_SIZE;
const uint RUN = TILE_K / PARTS_K; // inputs that a subgroup takes at a time
const uint LINE_QUADS = TILE_N / 4, TILE_QUADS = TILE_M * LINE_QUADS;

shared vec4 partial[PARTS_K * TILE_QUADS];

// The first row of a matrix of x. One that would pass the last row is moved up to end there.
uint top_of(uint row)
{
    return min(row, max(p.rows, TRD_PADDED_ROWS) - MATRIX_SIZE);
}

uint64_t lines_address(uint first_output, uint line)
{
    uint row = min(first_output + line % TILE_OUTPUTS, (p.outputs - 1) / MATRIX_SIZE * MATRIX_SIZE);
    return element(line < TILE_OUTPUTS ? p.w.address : p.up, w_type, uint64_t(row) * p.w.stride);
}

void main()
{
    uvec2 corner = tile_corner();
    Sums sums[DOWN * ACROSS];
    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        sums[i] = Sums(0);

    for (uint run = gl_SubgroupID * RUN; run < p.inputs; run += TILE_K) {
        [[unroll]] for (uint first = 0; first < RUN; first += MATRIX_SIZE) {
            Left x[DOWN];
            [[unroll]] for (uint down = 0; down < DOWN; down++) {
                uint64_t top = uint64_t(top_of(corner.x + down * MATRIX_SIZE)) * p.x_stride;
                coopMatLoad(x[down], Operands(element(p.x, OPERAND_TYPE, top + run)).at, first,
                            p.x_stride & ~7u, BY_ROWS);
            }
            [[unroll]] for (uint across = 0; across < ACROSS; across++) {
                Right w;
                uint64_t lines = lines_address(corner.y, across * MATRIX_SIZE);
                coopMatLoad(w, Operands(element(lines, OPERAND_TYPE, run)).at, first,
                            p.w.stride & ~7u, BY_COLUMNS);
                [[unroll]] for (uint down = 0; down < DOWN; down++)
                    sums[down * ACROSS + across] =
                        coopMatMulAdd(x[down], w, sums[down * ACROSS + across]);
            }
        }
    }

    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        coopMatStore(sums[i], partial,
                     gl_SubgroupID * TILE_QUADS +
                         (i / ACROSS * LINE_QUADS * 4 + i % ACROSS) * MATRIX_SIZE / 4,
                     LINE_QUADS, BY_ROWS);
    barrier(); // every subgroup's sums are written

    for (uint i = thread_index(); i < TILE_M * TILE_OUTPUTS / 4; i += THREADS) {
        uint line = i / (TILE_OUTPUTS / 4), quad = i % (TILE_OUTPUTS / 4);
        vec4 w_sums = vec4(0), up_sums = vec4(0);
        [[unroll]] for (uint part = 0; part < PARTS_K; part++) {
            w_sums += partial[part * TILE_QUADS + line * LINE_QUADS + quad];
            if (gated != 0)
                up_sums += partial[part * TILE_QUADS + line * LINE_QUADS + LINE_QUADS / 2 + quad];
        }
        uint wanted = corner.x + line / MATRIX_SIZE * MATRIX_SIZE;
        uint row = top_of(wanted) + line % MATRIX_SIZE;
        if (row >= wanted) // else the matrix was moved, and another has this row
            finish(row, corner.y + 4 * quad, w_sums, up_sums);
    }
}
