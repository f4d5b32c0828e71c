// A product with few rows, in plain f32 arithmetic; its speed is that of reading the weights. A
// group owns TILE_M rows and 8 lines of weights, and its threads share out the inputs.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/product.glsl"

const uint TEAM = 1, TOTALS = 2 * TILE_M + 1, OTHER_QUADS = 0;
#include "kernels/matmul/totals.glsl"

uvec2 corner;
vec4 left[TILE_M], right[TILE_M], squares; // the last has a row of x in each entry

// A line in each column.
mat4 fetch(uint first_line, uint first)
{
    mat4 w;
    [[unroll]] for (uint line = 0; line < 4; line++)
        w[line] = load(line_row(corner.y, first_line + line), first);
    return w;
}

// Past the end, the last quad is loaded again, and x is taken as zeros.
void multiply(uint first)
{
    uint held = min(first, (p.inputs - 1) / 4 * 4);
    mat4 w_left = fetch(0, held), w_right = fetch(4, held);
    vec4 x[TILE_M], x_weights = NORMED ? load(norm_weights(), held) : vec4(1);
    [[unroll]] for (uint r = 0; r < TILE_M; r++)
        x[r] = load(x_row(corner.x + r), held);
    subgroup_sync(); // keeps the compiler from moving each load down to its use
    [[unroll]] for (uint r = 0; r < TILE_M; r++) {
        x[r] = first < p.inputs ? x[r] : vec4(0);
        squares[r] += dot(x[r], x[r]);
        left[r] += x[r] * x_weights * w_left;
        right[r] += x[r] * x_weights * w_right;
    }
}

void main()
{
    corner = tile_corner();
    // Thread r finishes the left quad of row r, and thread TILE_M + r the right one.
    uint row = thread_index() % TILE_M, side = gated != 0 ? 0 : thread_index() / TILE_M % 2;
    Addends addends = addends_at(corner.x + row, corner.y + 4 * side);
    [[unroll]] for (uint r = 0; r < TILE_M; r++)
        left[r] = right[r] = vec4(0);
    squares = vec4(0);

    if (p.inputs != 0) // lavapipe makes the loads of a loop that never runs
        [[dont_unroll]] for (uint step = 0; step < p.inputs; step += 4 * THREADS)
            multiply(step + 4 * thread_index());

    [[unroll]] for (uint r = 0; r < TILE_M; r++) {
        put_sums(2 * r, left[r]);
        put_sums(2 * r + 1, right[r]);
    }
    if (NORMED)
        put_sums(2 * TILE_M, squares);
    barrier(); // the sums are written
    if (thread_index() >= (gated != 0 ? TILE_M : 2 * TILE_M))
        return;
    float factor = NORMED ? norm_factor(take_sums(2 * TILE_M, 0)[row]) : 1;
    finish(corner.x + row, corner.y + 4 * side, take_sums(2 * row + side, 0) * factor,
           gated != 0 ? take_sums(2 * row + 1, 0) * factor : vec4(0), addends);
}
