// A product with few rows, in plain f32 arithmetic; its speed is that of reading the weights. A
// group owns TILE_M rows and 8 lines of weights, and its threads share out the inputs.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/product.glsl"

const uint LANES = THREADS;
#include "kernels/glsl/teams.glsl"

void main()
{
    uvec2 corner = tile_corner();
    vec4 left[TILE_M], right[TILE_M];
    [[unroll]] for (uint r = 0; r < TILE_M; r++)
        left[r] = right[r] = vec4(0);

    for (uint first = 4 * thread_index(); first < p.inputs; first += 4 * THREADS) {
        mat4 w_left, w_right; // a line in each column
        [[unroll]] for (uint line = 0; line < 4; line++) {
            w_left[line] = load(line_row(corner.y, line), first);
            w_right[line] = load(line_row(corner.y, line + 4), first);
        }
        [[unroll]] for (uint r = 0; r < TILE_M; r++) {
            vec4 x = load(x_row(corner.x + r), first);
            left[r] += x * w_left;
            right[r] += x * w_right;
        }
    }

    vec4 my_left, my_right; // thread r finishes row r
    [[unroll]] for (uint r = 0; r < TILE_M; r++) {
        vec4 left_sums = team_sum(left[r]), right_sums = team_sum(right[r]);
        if (thread_index() == r) {
            my_left = left_sums;
            my_right = right_sums;
        }
    }
    if (thread_index() >= TILE_M)
        return;
    finish(corner.x + thread_index(), corner.y, my_left, my_right);
    if (gated == 0)
        finish(corner.x + thread_index(), corner.y + 4, my_right, vec4(0));
}
