// A product of few rows with quantized weights, in plain f32 arithmetic. A group owns TILE_M rows
// and TILE_N lines of weights. A team of threads takes one unit of inputs at a time, each thread
// for four lines, which it reads with the same loads. Levels are multiplied by x as they are, and
// each run with one scale is scaled once.
//
// A team shares the work on x: its threads convert a part each, and pass it on through shared
// memory, along with the sums that the minimums need.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/product.glsl"

const uint TEAM = TILE_N / 4, TEAMS = THREADS / TEAM, WORDS = LOW_BITS + HIGH_BITS;
const uint X_QUADS = 8 / TEAM; // for each thread
#define my_team() (thread_index() / TEAM)

// A team has eight quads of each row of x, at an odd pitch that spreads teams over the banks.
const uint PITCH = 8 * TILE_M + 1, OTHER_QUADS = TEAMS * PITCH, TOTALS = TILE_M + 1;
#include "kernels/matmul/totals.glsl"
shared float x_sums[HAS_MINIMUM ? TILE_M * THREADS : 1]; // of each thread's part

// What a thread loads. The arrays have room for the most, and the compiler drops the rest.
struct Unit {
    uvec4 words[8];
    uvec4 entries, supers;
    vec4 x[8], x_weights[2];
};

uvec2 corner;
PackedRow lines; // the first of the thread's four
vec4 sums[TILE_M], squares; // the latter has a row of x in each entry

void team_sync()
{
    if (SUBGROUP_SIZE < TEAM)
        barrier();
    else
        subgroup_sync();
}

PackedRow line_at(uint line)
{
    return PackedRow(lines.address, lines.row + line, lines.book);
}

Unit fetch(uint unit)
{
    Unit u;
    uint64_t words = codes_address(lines, unit), entries = entry_address(lines, unit);
    [[unroll]] for (uint i = 0; i < WORDS; i++)
        u.words[i] = Word4(words + i * RUN_BYTES).bits;
    uint size = trd_scale_bytes(SCALES);
    if (size == 4)
        u.entries = Word4(entries).bits;
    else if (size == 2)
        u.entries = Word2(entries).bits.xxyy;
    else if (size == 1)
        u.entries = uvec4(Word(entries).bits);
    if (trd_has_supers(SCALES))
        u.supers = Word4(super_address(lines, unit)).bits;
    if (CROSSES_ROWS) {
        [[unroll]] for (uint line = 0; line < 4; line++) {
            uvec2 kept = load_scales(line_at(line), unit);
            u.entries[line] = kept.x;
            u.supers[line] = kept.y;
        }
    }

    [[unroll]] for (uint i = 0; i < X_QUADS; i++) {
        uint first = min(unit * TRD_UNIT + 4 * (my_place() * X_QUADS + i), (p.inputs - 1) / 4 * 4);
        [[unroll]] for (uint r = 0; r < TILE_M; r++)
            u.x[r * X_QUADS + i] = load(x_row(corner.x + r), first);
        if (NORMED)
            u.x_weights[i] = load(norm_weights(), first);
    }
    return u;
}

// Inputs past the end become zeros.
void share_x(Unit u, uint unit)
{
    team_sync(); // the last unit has been read
    [[unroll]] for (uint r = 0; r < TILE_M; r++) {
        uint at = my_team() * PITCH + 8 * r;
        vec4 total = vec4(0);
        [[unroll]] for (uint i = 0; i < X_QUADS; i++) {
            uint quad = my_place() * X_QUADS + i;
            vec4 x = unit * TRD_UNIT + 4 * quad < p.inputs ? u.x[r * X_QUADS + i] : vec4(0);
            if (NORMED) {
                squares[r] += dot(x, x);
                x *= u.x_weights[i];
            }
            room[at + quad] = x;
            total += x;
        }
        if (HAS_MINIMUM)
            x_sums[r * THREADS + thread_index()] = total.x + total.y + total.z + total.w;
    }
    team_sync(); // and this one written
}

float sum_of_x(uint r, uint first_half, uint halves)
{
    uint first = r * THREADS + my_team() * TEAM + first_half * TEAM / 2;
    float total = x_sums[first];
    [[unroll]] for (uint i = 1; i < halves * TEAM / 2; i++)
        total += x_sums[first + i];
    return total;
}

uvec2 kept_scales(Unit u, uint line)
{
    uint size = CROSSES_ROWS ? 4 : trd_scale_bytes(SCALES);
    return uvec2(u.entries[line] >> line * size % 4 * 8, u.supers[line]);
}

// Adds the products of `halves` halves of the unit, which share a scale.
void multiply(Unit u, uint unit, uint first_half, uint halves)
{
    vec4 dots[TILE_M];
    [[unroll]] for (uint r = 0; r < TILE_M; r++)
        dots[r] = vec4(0);
    [[unroll]] for (uint quad = 4 * first_half; quad < 4 * (first_half + halves); quad++) {
        mat4 w; // a line in each column
        [[unroll]] for (uint line = 0; line < 4; line++) {
            w[line] = readings_of(u.words[low_word(quad)][line],
                                  u.words[high_word(quad) % WORDS][line], quad, lines.book);
            if (CROSSES_ROWS)
                w[line] =
                    weights_of(line_at(line), unit, quad, w[line], kept_scales(u, line), 0, 1);
        }
        w = transpose(w);
        [[unroll]] for (uint r = 0; r < TILE_M; r++) {
            vec4 x = room[my_team() * PITCH + 8 * r + quad];
            dots[r] = fma(w[0], x.xxxx, fma(w[1], x.yyyy, dots[r]));
            dots[r] = fma(w[2], x.zzzz, fma(w[3], x.wwww, dots[r]));
        }
    }

    vec4 scales, minimums;
    [[unroll]] for (uint line = 0; line < 4; line++) {
        vec2 both = CROSSES_ROWS ? vec2(1, 0) : decode_scales(kept_scales(u, line), first_half);
        scales[line] = both.x;
        minimums[line] = both.y;
    }
    [[unroll]] for (uint r = 0; r < TILE_M; r++) {
        sums[r] += scales * (dots[r] * READING_GAIN);
        if (HAS_MINIMUM)
            sums[r] -= minimums * sum_of_x(r, first_half, halves);
    }
}

void main()
{
    corner = tile_corner();
    lines = packed_line(corner.y, 4 * my_place());
    lines.row &= ~3;
    // A thread of the first few finishes four outputs of one row.
    const uint WIDE = TILE_OUTPUTS / 4;
    uint row = thread_index() / WIDE % TILE_M, place = thread_index() % WIDE;
    Addends addends = addends_at(corner.x + row, corner.y + 4 * place);
    [[unroll]] for (uint r = 0; r < TILE_M; r++)
        sums[r] = vec4(0);
    squares = vec4(0);

    uint units = trd_units_in(p.inputs);
    // In this form NVIDIA's compiler keeps one copy of the body. Given a fetch ahead of the loop
    // it makes two, and a whole model then decodes a sixth more slowly.
    if (units != 0) { // lavapipe makes the loads of a loop that never runs
        [[dont_unroll]] for (uint first = 0; first < units; first += TEAMS) {
            uint unit = first + my_team();
            Unit u = fetch(min(unit, units - 1));
            if (first == 0)
                load_books(p.w.address, p.up);
            share_x(u, unit);
            multiply(u, unit, 0, IN_HALVES ? 1 : 2);
            if (IN_HALVES)
                multiply(u, unit, 1, 1);
        }
    }

    barrier(); // x has been read
    [[unroll]] for (uint r = 0; r < TILE_M; r++)
        put_sums(r, sums[r]);
    if (NORMED)
        put_sums(TILE_M, squares);
    barrier(); // the sums are written
    if (thread_index() >= TILE_M * WIDE)
        return;
    float factor = 1;
    if (NORMED) {
        vec4 total = vec4(0);
        [[unroll]] for (uint i = 0; i < TEAM; i++)
            total += take_sums(TILE_M, i);
        factor = norm_factor(total[row]);
    }
    finish(corner.x + row, corner.y + 4 * place, take_sums(row, place) * factor,
           gated != 0 ? take_sums(row, place + WIDE) * factor : vec4(0), addends);
}
