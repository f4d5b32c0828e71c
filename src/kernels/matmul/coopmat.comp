// A product on KHR cooperative matrices. For each TILE_K inputs, the group copies its rows of x and
// lines of weights to shared memory, converting weights of another type on the way. Each of its
// PARTS_M by PARTS_N subgroups keeps DOWN by ACROSS matrices of sums, and in a gated product the
// second half of those across are U's.
//
// The next step's operands are fetched into registers while this step's are multiplied. Where two
// copies of the tile fit in shared memory, they alternate and a step takes one barrier, not two.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/matrices.glsl"
#include "kernels/matmul/product.glsl"

const uint DOWN = TILE_M / PARTS_M / MATRIX_SIZE, ACROSS = TILE_N / PARTS_N / MATRIX_SIZE;
const uint OUTPUTS_ACROSS = gated != 0 ? ACROSS / 2 : ACROSS;

const uint CHUNKS = TILE_K / 8; // in a line
const uint PITCH = CHUNKS + 1;  // the extra one puts the rows of a matrix in different banks
const uint TILE_CHUNKS = (TILE_M + TILE_N) * PITCH;
const uint COPIES = 2 * 16 * TILE_CHUNKS <= SHARED_BYTES ? 2 : 1;
const uint LINES_AT_ONCE = THREADS / CHUNKS;
const uint X_LOADS = (TILE_M + LINES_AT_ONCE - 1) / LINES_AT_ONCE;
const uint W_LOADS = (TILE_N + LINES_AT_ONCE - 1) / LINES_AT_ONCE;

// At the end, each subgroup takes its sums through two matrices' worth of the same memory.
const uint QUADS_ACROSS = MATRIX_SIZE / 4, MATRIX_QUADS = MATRIX_SIZE * QUADS_ACROSS;
const uint END_CHUNKS = PARTS_M * PARTS_N * 2 * MATRIX_QUADS;
shared uvec4 tile[COPIES * TILE_CHUNKS > END_CHUNKS ? COPIES *TILE_CHUNKS : END_CHUNKS];

const bool RESCALED = OPERAND_TYPE == TRD_F16 && w_type != TRD_F16;

// The eight weights at `address` as operands.
uvec4 load_weights(uint64_t address, uint line)
{
    if (w_type == OPERAND_TYPE)
        return Word4(address).bits;
    float scale = !RESCALED ? 1 : line < TILE_OUTPUTS ? p.w.f16_scale : p.up_f16_scale;
    vec4 low = load_quad(address, w_type), high = load_quad(element(address, w_type, 4), w_type);
    return uvec4(pack_quad(low * scale, OPERAND_TYPE), pack_quad(high * scale, OPERAND_TYPE));
}

uvec4 x_chunks[X_LOADS], w_chunks[W_LOADS];

// A thread moves the same chunk of every LINES_AT_ONCE-th line.
#define my_line(load) (thread_index() / CHUNKS + (load)*LINES_AT_ONCE)
#define my_chunk() (thread_index() % CHUNKS)

void fetch(uvec2 corner, uint step)
{
    uint first = step + 8 * my_chunk();
    [[unroll]] for (uint i = 0; i < X_LOADS; i++)
        x_chunks[i] = Word4(element(x_address(corner.x + my_line(i)), OPERAND_TYPE, first)).bits;
    [[unroll]] for (uint i = 0; i < W_LOADS; i++) {
        uint line = min(my_line(i), TILE_N - 1);
        w_chunks[i] = load_weights(element(line_address(corner.y, line), w_type, first), line);
    }
}

void put(uint copy)
{
    [[unroll]] for (uint i = 0; i < X_LOADS; i++)
        if (TILE_M % LINES_AT_ONCE == 0 || my_line(i) < TILE_M)
            tile[copy + my_line(i) * PITCH + my_chunk()] = x_chunks[i];
    [[unroll]] for (uint i = 0; i < W_LOADS; i++)
        if (TILE_N % LINES_AT_ONCE == 0 || my_line(i) < TILE_N)
            tile[copy + (TILE_M + my_line(i)) * PITCH + my_chunk()] = w_chunks[i];
}

// Where the subgroup's matrices begin in the tile.
uint row_of(uint down)
{
    return (gl_SubgroupID / PARTS_N * DOWN + down) * MATRIX_SIZE;
}

uint line_of(uint across)
{
    return across / OUTPUTS_ACROSS * TILE_OUTPUTS +
           (gl_SubgroupID % PARTS_N * OUTPUTS_ACROSS + across % OUTPUTS_ACROSS) * MATRIX_SIZE;
}

Sums sums[DOWN * ACROSS];

void multiply(uint copy)
{
    [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk += MATRIX_CHUNKS) {
        Left x[DOWN];
        [[unroll]] for (uint down = 0; down < DOWN; down++)
            coopMatLoad(x[down], tile, copy + row_of(down) * PITCH + chunk, PITCH, BY_ROWS);
        [[unroll]] for (uint across = 0; across < ACROSS; across++) {
            Right w;
            coopMatLoad(w, tile, copy + (TILE_M + line_of(across)) * PITCH + chunk, PITCH,
                        BY_COLUMNS);
            [[unroll]] for (uint down = 0; down < DOWN; down++)
                sums[down * ACROSS + across] =
                    coopMatMulAdd(x[down], w, sums[down * ACROSS + across]);
        }
    }
}

// Which thread holds which sum is the driver's secret, so they go through shared memory.
void finish_matrix(uvec2 corner, Sums w_sums, Sums up_sums)
{
    uint mine = gl_SubgroupID * 2 * MATRIX_QUADS;
    coopMatStore(w_sums, tile, mine, QUADS_ACROSS, BY_ROWS);
    if (gated != 0)
        coopMatStore(up_sums, tile, mine + MATRIX_QUADS, QUADS_ACROSS, BY_ROWS);
    subgroupBarrier(); // the sums are written
    for (uint i = gl_SubgroupInvocationID; i < MATRIX_QUADS; i += SUBGROUP_SIZE) {
        vec4 quad = uintBitsToFloat(tile[mine + i]);
        vec4 ups = gated != 0 ? uintBitsToFloat(tile[mine + MATRIX_QUADS + i]) : vec4(0);
        finish(corner.x + i / QUADS_ACROSS, corner.y + i % QUADS_ACROSS * 4,
               RESCALED ? quad / p.w.f16_scale : quad, RESCALED ? ups / p.up_f16_scale : ups);
    }
    subgroupBarrier(); // and read
}

void main()
{
    uvec2 corner = tile_corner();
    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        sums[i] = Sums(0);

    fetch(corner, 0);
    put(0);
    uint copy = 0;
    for (uint step = TILE_K; step < p.inputs; step += TILE_K) {
        fetch(corner, step);
        barrier(); // this copy is written, and the other has been read
        multiply(copy);
        if (COPIES == 1)
            barrier(); // the only copy has been read
        copy = (COPIES - 1) * TILE_CHUNKS - copy;
        put(copy);
    }
    barrier();
    multiply(copy);
    barrier(); // the tile is free for the sums

    [[unroll]] for (uint down = 0; down < DOWN; down++)
        [[unroll]] for (uint across = 0; across < OUTPUTS_ACROSS; across++)
            finish_matrix(corner + uvec2(row_of(down), line_of(across)),
                          sums[down * ACROSS + across],
                          sums[down * ACROSS + ACROSS - OUTPUTS_ACROSS + across]);
}
