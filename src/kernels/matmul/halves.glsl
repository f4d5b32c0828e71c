// Moving a step of a tile's quantized weights to shared memory, as operands. They go in halves of
// units, which make two chunks. The includer defines DEPTH, the inputs in a step, and MOVERS, the
// threads that share it out, of which this one is `mover_index()`.
const uint LINE_HALVES = DEPTH / 16;
const uint HALVES = (TILE_N * LINE_HALVES + MOVERS - 1) / MOVERS; // for each thread

// Neighbouring threads take neighbouring lines, which lie side by side.
uint line_of_half(uint i)
{
    return (mover_index() + i / LINE_HALVES * MOVERS) % TILE_N;
}

uint place_of_half(uint i)
{
    return ((MOVERS > TILE_N ? mover_index() / TILE_N * HALVES : 0) + i) % LINE_HALVES;
}

bool moves_halves()
{
    return MOVERS <= TILE_N * LINE_HALVES || mover_index() < TILE_N * LINE_HALVES;
}

// The unit and the first quad of half `i` of the step that begins at input `first`. Past the last
// unit that one is taken again, and x is zeros there.
uvec2 find_half(uint first, uint i)
{
    uint unit = min(first / TRD_UNIT + place_of_half(i) / 2, trd_units_in(p.inputs) - 1);
    return uvec2(unit, (LINE_HALVES == 1 ? first / 16 : place_of_half(i)) % 2 * 4);
}

Codes load_half(uint first_output, uint first, uint i)
{
    uvec2 at = find_half(first, i);
    return load_codes(packed_line(first_output, line_of_half(i)), at.x, at.y, 4);
}

// This rounds to bf16 more cheaply than `pack_quad`, and a tie goes away from zero.
uvec2 pack_weights(vec4 quad)
{
    uvec4 bits = floatBitsToUint(quad) + 0x8000;
    return OPERAND_TYPE == TRD_BF16 ? bits.xz >> 16 | bits.yw & 0xFFFF0000u
                                    : pack_quad(quad, TRD_F16);
}

uvec4 decode_chunk(Codes codes, uint first_output, uint first, uint i, uint chunk)
{
    uvec2 at = find_half(first, i);
    PackedRow row = packed_line(first_output, line_of_half(i));
    float scale = weight_scale(line_of_half(i));
    return uvec4(pack_weights(decode(codes, row, at.x, at.y, 2 * chunk, scale)),
                 pack_weights(decode(codes, row, at.x, at.y, 2 * chunk + 1, scale)));
}
