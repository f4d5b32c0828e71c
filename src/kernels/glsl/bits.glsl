// Quads as the bits that memory holds, for copies that must not pass through arithmetic. The four
// elements lie side by side from the lowest bit of a uvec4. Rows are as for `load` and `store`.

uvec4 load_bits(Row row, uint first)
{
    uint size = size_of(row.type);
    if (row.quads) {
        uint64_t address = element(row.address, row.type, first);
        return size == 4   ? Word4(address).bits
               : size == 2 ? uvec4(Word2(address).bits, 0, 0)
                           : uvec4(Word(address).bits, 0, 0, 0);
    }
    uvec4 bits = uvec4(0);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        if (first + i >= row.width)
            continue;
        uint64_t address = row.address + row.step * (first + i);
        uint one = size == 4   ? Word(address).bits
                   : size == 2 ? uint(Half(address).bits)
                               : uint(Byte(address).bits);
        bits[i * size / 4] |= one << i * size % 4 * 8;
    }
    return bits;
}

void store_bits(Row row, uint first, uvec4 bits)
{
    uint size = size_of(row.type);
    if (row.quads) {
        uint64_t address = element(row.address, row.type, first);
        if (size == 4)
            Word4(address).bits = bits;
        else if (size == 2)
            Word2(address).bits = bits.xy;
        else
            Word(address).bits = bits.x;
        return;
    }
    [[unroll]] for (uint i = 0; i < 4; i++) {
        if (first + i >= row.width)
            continue;
        uint64_t address = row.address + row.step * (first + i);
        uint one = bits[i * size / 4] >> i * size % 4 * 8;
        if (size == 4)
            Word(address).bits = one;
        else if (size == 2)
            Half(address).bits = uint16_t(one);
        else
            Byte(address).bits = uint8_t(one);
    }
}

vec4 from_bits(uvec4 bits, uint type)
{
    if (is_fp8(type))
        return unpack_fp8(bits.x, type);
    return size_of(type) == 4 ? uintBitsToFloat(bits) : unpack_quad(bits.xy, type);
}

uvec4 to_bits(vec4 quad, uint type)
{
    if (is_fp8(type))
        return uvec4(pack_fp8(quad, type), 0, 0, 0);
    return size_of(type) == 4 ? floatBitsToUint(quad) : uvec4(pack_quad(quad, type), 0, 0);
}
