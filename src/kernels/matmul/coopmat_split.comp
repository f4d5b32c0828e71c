// A product with few rows on KHR cooperative matrices. There are too few tiles to hide the wait for
// memory behind other groups. So a group's PARTS_K subgroups each take a share of TILE_K inputs,
// and ask for their next share before they work on this one. It passes through their own shared
// memory a piece at a time, with no barrier for the group until their sums are added up.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/operands.glsl"

const uint DOWN = TILE_M / MATRIX_SIZE, ACROSS = TILE_N / MATRIX_SIZE;
const uint PIECE = 2 * MATRIX_SIZE; // inputs
const uint PIECES = TILE_K / PARTS_K / PIECE; // 1 or 2, so that a share is within the padding

const uint CHUNKS = PIECE / 8; // in a line
const uint PITCH = CHUNKS + 1; // the extra one puts the rows of a matrix in different banks
const uint LINES_AT_ONCE = SUBGROUP_SIZE / CHUNKS;
const uint X_LOADS = (TILE_M + LINES_AT_ONCE - 1) / LINES_AT_ONCE;
const uint W_LOADS = (TILE_N + LINES_AT_ONCE - 1) / LINES_AT_ONCE;

const uint SUMS_PITCH = TILE_N / 4 + 2;
const uint PIECE_CHUNKS = (TILE_M + TILE_N) * PITCH, SUMS_CHUNKS = TILE_M * SUMS_PITCH;
const uint ROOM = PIECE_CHUNKS > SUMS_CHUNKS ? PIECE_CHUNKS : SUMS_CHUNKS; // for a subgroup
shared uvec4 rooms[PARTS_K * ROOM];

uvec2 corner;
// Each of these has the pieces of the next share, and then those of this one.
uvec4 x_chunks[2 * PIECES * X_LOADS], w_chunks[2 * PIECES * W_LOADS];
Sums sums[DOWN * ACROSS];

const uint DEPTH = PIECE, MOVERS = SUBGROUP_SIZE;
#define mover_index() gl_SubgroupInvocationID
#include "kernels/matmul/halves.glsl"
Codes codes[2 * PIECES * HALVES];

// A lane moves the same chunk of every LINES_AT_ONCE-th line.
#define my_line(load)                                                                              \
    (spread_line(gl_SubgroupInvocationID / CHUNKS, LINES_AT_ONCE) + (load)*LINES_AT_ONCE)
#define my_chunk() (gl_SubgroupInvocationID % CHUNKS)

void fetch(uint piece, uint first)
{
    [[unroll]] for (uint i = 0; i < (PACKED ? HALVES : 0); i++)
        codes[piece * HALVES + i] = load_half(corner.y, first, i);
    first = min(first, padded_inputs() - PIECE) + 8 * my_chunk();
    [[unroll]] for (uint i = 0; i < (PACKED ? 0 : W_LOADS); i++) {
        uint line = min(my_line(i), TILE_N - 1);
        w_chunks[piece * W_LOADS + i] = load_weights(line_address(corner.y, line), first, line);
    }
    [[unroll]] for (uint i = 0; i < X_LOADS; i++)
        x_chunks[piece * X_LOADS + i] = load_x(x_address(corner.x + my_line(i)), first);
}

void fetch_share(uint first)
{
    fetch(0, first);
    if (PIECES > 1)
        fetch(1, first + PIECE);
}

void hold_share()
{
    [[unroll]] for (uint i = 0; i < PIECES * X_LOADS; i++)
        x_chunks[PIECES * X_LOADS + i] = x_chunks[i];
    [[unroll]] for (uint i = 0; i < (PACKED ? 0 : PIECES * W_LOADS); i++)
        w_chunks[PIECES * W_LOADS + i] = w_chunks[i];
    [[unroll]] for (uint i = 0; i < (PACKED ? PIECES * HALVES : 0); i++)
        codes[PIECES * HALVES + i] = codes[i];
}

void multiply(uint piece, uint first)
{
    uint room = gl_SubgroupID * ROOM;
    [[unroll]] for (uint i = 0; i < X_LOADS; i++)
        if (TILE_M % LINES_AT_ONCE == 0 || my_line(i) < TILE_M)
            rooms[room + my_line(i) * PITCH + my_chunk()] = x_chunks[piece * X_LOADS + i];
    [[unroll]] for (uint i = 0; i < (PACKED ? 2 * HALVES : 0); i++)
        if (moves_halves())
            rooms[room + (TILE_M + line_of_half(i / 2)) * PITCH + 2 * place_of_half(i / 2) +
                  i % 2] =
                decode_chunk(codes[piece * HALVES + i / 2], corner.y, first, i / 2, i % 2);
    [[unroll]] for (uint i = 0; i < (PACKED ? 0 : W_LOADS); i++)
        if (TILE_N % LINES_AT_ONCE == 0 || my_line(i) < TILE_N)
            rooms[room + (TILE_M + my_line(i)) * PITCH + my_chunk()] =
                w_chunks[piece * W_LOADS + i];
    subgroup_sync(); // the piece is written
    [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk += MATRIX_CHUNKS) {
        Left x[DOWN];
        [[unroll]] for (uint down = 0; down < DOWN; down++)
            coopMatLoad(x[down], rooms, room + down * MATRIX_SIZE * PITCH + chunk, PITCH, BY_ROWS);
        [[unroll]] for (uint across = 0; across < ACROSS; across++) {
            Right w;
            coopMatLoad(w, rooms, room + (TILE_M + across * MATRIX_SIZE) * PITCH + chunk, PITCH,
                        BY_COLUMNS);
            [[unroll]] for (uint down = 0; down < DOWN; down++)
                sums[down * ACROSS + across] =
                    coopMatMulAdd(x[down], w, sums[down * ACROSS + across]);
        }
    }
    subgroup_sync(); // and read
}

void main()
{
    corner = tile_corner();
    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
        sums[i] = Sums(0);
    uint first = gl_SubgroupID * PIECES * PIECE;
    fetch_share(first);
    load_books(p.w.address, p.up);
    // The pieces are written out, since NVIDIA's compiler would not unroll a loop over them.
    [[dont_unroll]] for (; first < p.inputs; first += TILE_K) {
        hold_share();
        fetch_share(first + TILE_K);
        subgroup_sync(); // keeps the compiler from moving each load down to its use
        multiply(PIECES, first);
        if (PIECES > 1)
            multiply(PIECES + 1, first + PIECE);
    }

    [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++) {
        uint at = i / ACROSS * MATRIX_SIZE * SUMS_PITCH + i % ACROSS * MATRIX_SIZE / 4;
        coopMatStore(sums[i], rooms, gl_SubgroupID * ROOM + at, SUMS_PITCH, BY_ROWS);
    }
    barrier(); // every subgroup's sums are written

    const uint WIDE = TILE_OUTPUTS / 4; // quads
    for (uint quad = thread_index(); quad < TILE_M * WIDE; quad += THREADS) {
        uint row = corner.x + quad / WIDE, first = corner.y + quad % WIDE * 4;
        Addends addends = addends_at(row, first);
        vec4 w_sums = vec4(0), up_sums = vec4(0);
        [[unroll]] for (uint part = 0; part < PARTS_K; part++) {
            uint at = part * ROOM + quad / WIDE * SUMS_PITCH + quad % WIDE;
            w_sums += uintBitsToFloat(rooms[at]);
            if (gated != 0)
                up_sums += uintBitsToFloat(rooms[at + WIDE]);
        }
        finish_operands(row, first, w_sums, up_sums, addends);
    }
}
