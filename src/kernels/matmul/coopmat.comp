// A product on KHR cooperative matrices. For each step of TILE_K inputs, the group copies its rows
// of x and lines of weights to shared memory. Each of its PARTS_M by PARTS_N subgroups keeps DOWN
// by ACROSS matrices of sums, and in a gated product the second half of those across are U's.
//
// Operands pass from memory to registers, to the one tile of shared memory, and to matrices, and
// each stage runs ahead of the next. A step is cut into slices one matrix deep, and a slice is
// taken into matrices while the one before is multiplied. So the tile is free to refill during the
// last.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/operands.glsl"

const uint DOWN = TILE_M / PARTS_M / MATRIX_SIZE, ACROSS = TILE_N / PARTS_N / MATRIX_SIZE;
const uint OUTPUTS_ACROSS = gated != 0 ? ACROSS / 2 : ACROSS;
const uint SLICES = TILE_K / MATRIX_SIZE; // an even number

// A load of half a cache line takes as much of an H100's time as a whole one. So short steps are
// fetched in pairs, and each load covers both steps of a line.
const bool PAIRED = 2 * TILE_K <= TRD_PADDED_INPUTS;
const uint FETCHED = PAIRED ? 2 : 1; // steps

const uint CHUNKS = TILE_K / 8; // in a line
const uint PITCH = CHUNKS + 1;  // the extra one puts the rows of a matrix in different banks
const uint LINES_AT_ONCE = THREADS / CHUNKS;
const uint X_LOADS = (TILE_M + LINES_AT_ONCE - 1) / LINES_AT_ONCE;
const uint W_LOADS = (TILE_N + LINES_AT_ONCE - 1) / LINES_AT_ONCE;

// At the end, each subgroup takes its sums through the same memory, a strip of ACROSS at a time.
const uint STRIP_PITCH = ACROSS * MATRIX_SIZE / 4 + 2;
const uint TILE_CHUNKS = (TILE_M + TILE_N) * PITCH;
const uint STRIP_CHUNKS = PARTS_M * PARTS_N * MATRIX_SIZE * STRIP_PITCH;
shared uvec4 tile[TILE_CHUNKS > STRIP_CHUNKS ? TILE_CHUNKS : STRIP_CHUNKS];

uvec2 corner;
uvec4 x_chunks[FETCHED * X_LOADS], w_chunks[FETCHED * W_LOADS];

const uint DEPTH = TILE_K, MOVERS = THREADS;
#define mover_index() thread_index()
#include "kernels/matmul/halves.glsl"
Codes codes[FETCHED * HALVES];
uvec4 decoded[2 * HALVES];

// A thread moves the same chunk of every LINES_AT_ONCE-th line. Two runs of CHUNKS threads share
// two lines, four apart so that they write to different banks. With PAIRED, the first run takes the
// first step of the upper line and the second step of the lower, and the other run the rest.
#define my_chunk() (thread_index() % CHUNKS)
#define my_run() (thread_index() / CHUNKS % 2)
#define my_line(load, lower)                                                                       \
    (spread_line(thread_index() / CHUNKS / 2 * 2 + (lower), LINES_AT_ONCE) + (load)*LINES_AT_ONCE)

// Past the last steps, this fetches them again.
void fetch(uint first)
{
    first = min(first, padded_inputs() - FETCHED * TILE_K);
    [[unroll]] for (uint i = 0; i < FETCHED * X_LOADS; i++) {
        uint lower = PAIRED ? i % 2 : my_run(), chunk = (lower ^ my_run()) * CHUNKS + my_chunk();
        uint64_t row = x_address(corner.x + my_line(i / FETCHED, lower));
        x_chunks[i] = load_x(element(row, x_type, 8 * chunk), first);
    }
    [[unroll]] for (uint i = 0; i < (PACKED ? FETCHED * HALVES : 0); i++)
        codes[i] = load_half(corner.y, first + i / HALVES * TILE_K, i % HALVES);
    [[unroll]] for (uint i = 0; i < (PACKED ? 0 : FETCHED * W_LOADS); i++) {
        uint lower = PAIRED ? i % 2 : my_run(), chunk = (lower ^ my_run()) * CHUNKS + my_chunk();
        uint line = min(my_line(i / FETCHED, lower), TILE_N - 1);
        w_chunks[i] =
            load_weights(element(line_address(corner.y, line), w_type, 8 * chunk), first, line);
    }
}

// `second` tells which of a pair of steps.
void decode_step(uint first, uint second)
{
    [[unroll]] for (uint i = 0; i < (PACKED ? 2 * HALVES : 0); i++)
        decoded[i] = decode_chunk(codes[second * HALVES + i / 2], corner.y, first, i / 2, i % 2);
}

void put(uint second)
{
    uint lower = my_run() ^ second;
    bvec4 latter = bvec4(lower != 0);
    [[unroll]] for (uint i = 0; i < X_LOADS; i++)
        if (TILE_M % LINES_AT_ONCE == 0 || my_line(i, lower) < TILE_M)
            tile[my_line(i, lower) * PITCH + my_chunk()] =
                mix(x_chunks[FETCHED * i], x_chunks[FETCHED * i + FETCHED - 1], latter);
    [[unroll]] for (uint i = 0; i < (PACKED ? 2 * HALVES : 0); i++)
        if (moves_halves())
            tile[(TILE_M + line_of_half(i / 2)) * PITCH + 2 * place_of_half(i / 2) + i % 2] =
                decoded[i];
    [[unroll]] for (uint i = 0; i < (PACKED ? 0 : W_LOADS); i++)
        if (TILE_N % LINES_AT_ONCE == 0 || my_line(i, lower) < TILE_N)
            tile[(TILE_M + my_line(i, lower)) * PITCH + my_chunk()] =
                mix(w_chunks[FETCHED * i], w_chunks[FETCHED * i + FETCHED - 1], latter);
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

Left x[2 * DOWN]; // for even and odd slices
Right w[2 * ACROSS];
Sums sums[DOWN * ACROSS];

void take(uint slice)
{
    uint chunk = slice * MATRIX_CHUNKS;
    [[unroll]] for (uint down = 0; down < DOWN; down++)
        coopMatLoad(x[slice % 2 * DOWN + down], tile, row_of(down) * PITCH + chunk, PITCH, BY_ROWS);
    [[unroll]] for (uint across = 0; across < ACROSS; across++)
        coopMatLoad(w[slice % 2 * ACROSS + across], tile,
                    (TILE_M + line_of(across)) * PITCH + chunk, PITCH, BY_COLUMNS);
}

void multiply(uint slice, uint first_down, uint count)
{
    [[unroll]] for (uint down = first_down; down < first_down + count; down++)
        [[unroll]] for (uint across = 0; across < ACROSS; across++)
            sums[down * ACROSS + across] =
                coopMatMulAdd(x[slice % 2 * DOWN + down], w[slice % 2 * ACROSS + across],
                              sums[down * ACROSS + across]);
}

// Puts the step that begins at input `first` in the tile, and fetches more once it is the last
// left.
void refill(uint first, uint second)
{
    put(second);
    if (second == FETCHED - 1) {
        subgroup_sync(); // keeps the compiler from moving the loads up, into other registers
        fetch(first + TILE_K);
    }
}

// Multiplies a step whose first slice is taken, and leaves the next one so.
void run(uint next, uint next_is_second)
{
    [[unroll]] for (uint slice = 0; slice < SLICES - 1; slice++) {
        take(slice + 1);
        multiply(slice, 0, DOWN);
    }
    decode_step(next, next_is_second);
    barrier(); // the tile has been read
    refill(next, next_is_second);
    multiply(SLICES - 1, 0, DOWN / 2);
    barrier(); // and written
    take(0);
    multiply(SLICES - 1, DOWN / 2, DOWN - DOWN / 2);
}

// Which thread holds which sum is the driver's secret, so they go through shared memory.
void finish_strip(uint down)
{
    const uint WIDE = OUTPUTS_ACROSS * MATRIX_SIZE / 4, ALL = MATRIX_SIZE * WIDE; // quads
    const uint MINE = (ALL + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE;
    uint strip = gl_SubgroupID * MATRIX_SIZE * STRIP_PITCH;
    uint top = corner.x + row_of(down), left = corner.y + line_of(0);

    Addends addends[MINE];
    [[unroll]] for (uint i = 0; i < MINE; i++) {
        uint quad = gl_SubgroupInvocationID + i * SUBGROUP_SIZE;
        addends[i] = addends_at(top + quad / WIDE, left + quad % WIDE * 4);
    }
    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        if (i / ACROSS == down) // an index that is no constant would move the sums out of registers
            coopMatStore(sums[i], tile, strip + i % ACROSS * MATRIX_SIZE / 4, STRIP_PITCH, BY_ROWS);
    subgroup_sync(); // the sums are written
    [[unroll]] for (uint i = 0; i < MINE; i++) {
        uint quad = gl_SubgroupInvocationID + i * SUBGROUP_SIZE;
        uint at = strip + quad / WIDE * STRIP_PITCH + quad % WIDE;
        if (ALL % SUBGROUP_SIZE == 0 || quad < ALL)
            finish_operands(top + quad / WIDE, left + quad % WIDE * 4, uintBitsToFloat(tile[at]),
                            gated != 0 ? uintBitsToFloat(tile[at + WIDE]) : vec4(0), addends[i]);
    }
    subgroup_sync(); // and read
}

void main()
{
    corner = tile_corner();
    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        sums[i] = Sums(0);
    fetch(0);
    load_books(p.w.address, p.up);
    decode_step(0, 0);
    refill(0, 0);
    barrier();
    take(0);
    [[dont_unroll]] for (uint first = 0; first < p.inputs; first += FETCHED * TILE_K) {
        if (PAIRED)
            run(first + TILE_K, 1);
        run(first + FETCHED * TILE_K, 0);
    }
    barrier(); // the tile is free for the sums
    [[dont_unroll]] for (uint down = 0; down < DOWN; down++)
        finish_strip(down);
}
