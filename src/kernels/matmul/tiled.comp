// A product in plain f32 arithmetic, for any types and strides. For each TILE_K inputs, the group
// copies its rows of x and lines of weights to shared memory, transposed. A thread keeps ROWS rows
// by two quads of lines in registers, one quad from each half of the tile.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/product.glsl"

const uint COLUMNS = TILE_N / 8;                // threads across the tile
const uint ROWS = TILE_M / (THREADS / COLUMNS); // a multiple of 4
const uint LINES = TILE_M + TILE_N;             // x's rows, then the weights
const uint LOADS = LINES * TILE_K / 4 / THREADS;

// One extra quad in each row spreads the transposing writes over the banks.
const uint PITCH = LINES + 4;
shared float tile[TILE_K * PITCH];

vec4 tile_quad(uint k, uint line)
{
    uint at = k * PITCH + line;
    return vec4(tile[at], tile[at + 1], tile[at + 2], tile[at + 3]);
}

// The line, and the first of four inputs, of a thread's load.
uvec2 place_of(uint load)
{
    uint index = load * THREADS + thread_index();
    return uvec2(index / (TILE_K / 4), index % (TILE_K / 4) * 4);
}

vec4 fetch(uvec2 corner, uint step, uint index)
{
    uvec2 place = place_of(index);
    if (step + place.y >= p.inputs)
        return vec4(0);
    if (place.x < TILE_M)
        return load(x_row(corner.x + place.x), step + place.y);
    return PACKED ? load_packed_quad(packed_line(corner.y, place.x - TILE_M), step + place.y)
                  : load(line_row(corner.y, place.x - TILE_M), step + place.y);
}

void main()
{
    uvec2 corner = tile_corner();
    uint column = thread_index() % COLUMNS, top = thread_index() / COLUMNS * ROWS;
    vec4 left[ROWS], right[ROWS], fetched[LOADS];
    load_books(p.w.address, p.up);
    [[unroll]] for (uint r = 0; r < ROWS; r++)
        left[r] = right[r] = vec4(0);
    [[unroll]] for (uint i = 0; i < LOADS; i++)
        fetched[i] = fetch(corner, 0, i);

    for (uint step = 0; step < p.inputs; step += TILE_K) {
        [[unroll]] for (uint i = 0; i < LOADS; i++) {
            uvec2 place = place_of(i);
            [[unroll]] for (uint k = 0; k < 4; k++)
                tile[(place.y + k) * PITCH + place.x] = fetched[i][k];
            fetched[i] = fetch(corner, step + TILE_K, i); // arrives during the sums below
        }
        barrier(); // the tile is written
        [[unroll]] for (uint k = 0; k < TILE_K; k++) {
            vec4 w_left = tile_quad(k, TILE_M + 4 * column);
            vec4 w_right = tile_quad(k, TILE_M + 4 * (COLUMNS + column));
            [[unroll]] for (uint r = 0; r < ROWS; r++) {
                float x = tile[k * PITCH + top + r];
                left[r] += x * w_left;
                right[r] += x * w_right;
            }
        }
        barrier(); // and read
    }

    [[unroll]] for (uint r = 0; r < ROWS; r++) {
        finish(corner.x + top + r, corner.y + 4 * column, left[r], right[r]);
        if (gated == 0)
            finish(corner.x + top + r, corner.y + 4 * (COLUMNS + column), right[r], vec4(0));
    }
}
