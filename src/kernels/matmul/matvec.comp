// A product with few rows, in plain f32 arithmetic; its speed is that of reading the weights. A
// group owns TILE_M rows and 8 lines of weights, and its threads share out the inputs.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/product.glsl"

const uint TEAM = 1, TOTALS = 2 * TILE_M + 1, OTHER_QUADS = 0;
#include "kernels/matmul/totals.glsl"

// A thread loads AHEAD runs of each line at once. A run is a quad, or two where that is one load.
const bool OCTETS = (EXPECTS & TRD_W_PADDED) != 0 && w_type != TRD_F32;
const uint RUN_QUADS = OCTETS ? 2 : 1, AHEAD = TILE_K / THREADS / 4 / RUN_QUADS;

uvec2 corner;
vec4 left[TILE_M], right[TILE_M], squares; // the last has a row of x in each entry

// The input that a thread's run begins with.
#define run_at(step, run) ((step) + ((run)*THREADS + thread_index()) * 4 * RUN_QUADS)

uvec4 fetch(uint line, uint first)
{
    first = min(first, (p.inputs - 1) / (4 * RUN_QUADS) * (4 * RUN_QUADS));
    return OCTETS ? Constant4(element(line_address(corner.y, line), w_type, first)).bits
                  : floatBitsToUint(load(line_row(corner.y, line), first));
}

vec4 quad_of(uvec4 run, uint quad)
{
    return OCTETS ? unpack_quad(quad == 0 ? run.xy : run.zw, w_type) : uintBitsToFloat(run);
}

void multiply(mat4 w_left, mat4 w_right, uint first)
{
    uint held = min(first, (p.inputs - 1) / 4 * 4);
    [[unroll]] for (uint r = 0; r < TILE_M; r++) {
        vec4 x = load(x_row(corner.x + r), held);
        x = first < p.inputs ? x : vec4(0);
        if (NORMED) {
            squares[r] += dot(x, x);
            x *= load(norm_weights(), held);
        }
        left[r] += x * w_left;
        right[r] += x * w_right;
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

    if (p.inputs != 0) { // lavapipe would make the loads of a loop that never runs
        [[dont_unroll]] for (uint step = 0; step < p.inputs; step += TILE_K) {
            uvec4 runs[AHEAD * 8];
            [[unroll]] for (uint i = 0; i < AHEAD * 8; i++)
                runs[i] = fetch(i % 8, run_at(step, i / 8));
            [[unroll]] for (uint i = 0; i < AHEAD * RUN_QUADS; i++) {
                uint run = i / RUN_QUADS, quad = i % RUN_QUADS;
                mat4 w_left, w_right; // a line in each column
                [[unroll]] for (uint line = 0; line < 4; line++) {
                    w_left[line] = quad_of(runs[8 * run + line], quad);
                    w_right[line] = quad_of(runs[8 * run + line + 4], quad);
                }
                multiply(w_left, w_right, run_at(step, run) + 4 * quad);
            }
        }
    }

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
