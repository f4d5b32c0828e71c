// Reading and writing numbers of any type at 64-bit addresses. `type` is always a constant, so only
// one branch of each function is compiled.
#include "kernels/glsl/fp8.glsl"

layout(buffer_reference, std430, buffer_reference_align = 1) buffer Byte { uint8_t bits; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Half { uint16_t bits; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Word { uint bits; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Word2 { uvec2 bits; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Word4 { uvec4 bits; };

// For memory that nothing writes meanwhile. A compiler may move such loads past barriers.
#define CONSTANT(bytes)                                                                            \
    layout(buffer_reference, std430, buffer_reference_align = bytes) restrict readonly buffer
CONSTANT(1) ConstantByte { uint8_t bits; };
CONSTANT(2) ConstantHalf { uint16_t bits; };
CONSTANT(4) Constant { uint bits; };
CONSTANT(16) Constant4 { uvec4 bits; };

uint size_of(uint type)
{
    if (type == TRD_F16 || type == TRD_BF16)
        return 2;
    return type == TRD_BOOL || is_fp8(type) ? 1 : type == TRD_I64 ? 8 : 4;
}

// The address of element `index`.
uint64_t element(uint64_t address, uint type, uint64_t index)
{
    return address + index * size_of(type);
}

// Vulkan lets a driver's f16 conversions round either way and flush subnormals, so unless they are
// known to be exact, these work on the bits as src/core/half.h does.
float from_f16(uint bits)
{
    uint size = bits & 0x7FFFu;
    uint rebias = size < 0x7C00u ? 127 - 15 : 255 - 31;
    uint wide = size < 0x400u ? floatBitsToUint(float(size) * exp2(-24.0)) // a quotient is inexact
                              : (size << 13) + (rebias << 23);
    return uintBitsToFloat(wide | (bits & 0x8000u) << 16);
}

uint to_f16(float value)
{
    uint bits = floatBitsToUint(value), size = bits & 0x7FFFFFFFu;
    uint narrow = (size - ((127 - 15) << 23) + 0xFFFu + (size >> 13 & 1)) >> 13;
    if (size < 0x38800000u)
        narrow = nearest_whole(uintBitsToFloat(size) * 16777216.0);
    if (size >= 0x47800000u)
        narrow = size > 0x7F800000u ? 0x7E00u : 0x7C00u;
    return narrow | (bits >> 16 & 0x8000u);
}

uint to_bf16(float value)
{
    uint bits = floatBitsToUint(value);
    bool is_nan = (bits & 0x7FFFFFFFu) > 0x7F800000u; // rounding could make it infinite
    return (is_nan ? bits | 0x400000u : bits + 0x7FFFu + (bits >> 16 & 1)) >> 16;
}

// Two 16-bit numbers in a word, the first in its low half.
vec2 unpack_pair(uint bits, uint type)
{
    if (type == TRD_BF16)
        return uintBitsToFloat(uvec2(bits << 16, bits & 0xFFFF0000u));
    return NATIVE_F16 != 0 ? unpackHalf2x16(bits) : vec2(from_f16(bits), from_f16(bits >> 16));
}

uint pack_pair(vec2 pair, uint type)
{
    if (type == TRD_BF16)
        return to_bf16(pair.x) | to_bf16(pair.y) << 16;
    return NATIVE_F16 != 0 ? packHalf2x16(pair) : to_f16(pair.x) | to_f16(pair.y) << 16;
}

vec4 unpack_quad(uvec2 bits, uint type)
{
    return vec4(unpack_pair(bits.x, type), unpack_pair(bits.y, type));
}

uvec2 pack_quad(vec4 quad, uint type)
{
    return uvec2(pack_pair(quad.xy, type), pack_pair(quad.zw, type));
}

vec4 unpack_fp8(uint bits, uint type)
{
    return unpack_quad(widen_fp8(bits, type), TRD_F16).xzyw * widened_scale(type);
}

uint pack_fp8(vec4 quad, uint type)
{
    return to_fp8(quad.x, type) | to_fp8(quad.y, type) << 8 | to_fp8(quad.z, type) << 16 |
           to_fp8(quad.w, type) << 24;
}

// As packUint2x32, on which lavapipe's compiler (26.2) crashes with 512-bit vectors.
uint64_t join_words(uvec2 words)
{
    return uint64_t(words.y) << 32 | words.x;
}

// An entry of an i32 or i64 vector. A negative one comes out too large for any tensor.
uint64_t load_index(uint64_t address, uint type, uint index)
{
    address = element(address, type, index);
    return type == TRD_I64 ? join_words(Word2(address).bits)
                           : uint64_t(int64_t(int(Word(address).bits)));
}

int load_int(uint64_t address, uint index)
{
    return int(Constant(element(address, TRD_I32, index)).bits);
}

// The same, or `otherwise` if `address` is 0. Lavapipe (26.2) makes a load that all lanes share
// even in a branch that none takes, so this loads from `readable` instead of branching. Nothing may
// write there meanwhile.
int load_optional_int(uint64_t address, uint index, int otherwise, uint64_t readable)
{
    int value = load_int(address != 0 ? element(address, TRD_I32, index) : readable, 0);
    return address != 0 ? value : otherwise;
}

float load_one(uint64_t address, uint type)
{
    if (is_fp8(type))
        return unpack_fp8(uint(Byte(address).bits), type).x;
    return size_of(type) == 4 ? uintBitsToFloat(Word(address).bits)
                              : unpack_pair(uint(Half(address).bits), type).x;
}

void store_one(uint64_t address, uint type, float value)
{
    if (is_fp8(type))
        Byte(address).bits = uint8_t(to_fp8(value, type));
    else if (size_of(type) == 4)
        Word(address).bits = floatBitsToUint(value);
    else
        Half(address).bits = uint16_t(pack_pair(vec2(value, 0), type));
}

// Four elements side by side, aligned to their joint size.
vec4 load_quad(uint64_t address, uint type)
{
    if (is_fp8(type))
        return unpack_fp8(Word(address).bits, type);
    return size_of(type) == 4 ? uintBitsToFloat(Word4(address).bits)
                              : unpack_quad(Word2(address).bits, type);
}

void store_quad(uint64_t address, uint type, vec4 quad)
{
    if (is_fp8(type))
        Word(address).bits = pack_fp8(quad, type);
    else if (size_of(type) == 4)
        Word4(address).bits = floatBitsToUint(quad);
    else
        Word2(address).bits = pack_quad(quad, type);
}

// A row of `width` elements that are `step` bytes apart. With `quads`, it is whole aligned quads.
struct Row {
    uint64_t address, step;
    uint width, type;
    bool quads;
};

Row dense_row(uint64_t address, uint width, uint type, bool quads)
{
    return Row(address, size_of(type), width, type, quads);
}

// Which of the four elements from `first` on are in the row.
bvec4 within(Row row, uint first)
{
    return lessThan(first + uvec4(0, 1, 2, 3), uvec4(row.width));
}

// The four elements from `first` on, which is a multiple of 4 and in the row. Those past its end
// read as 0, and are not written.
vec4 load(Row row, uint first)
{
    if (row.quads)
        return load_quad(element(row.address, row.type, first), row.type);
    vec4 quad = vec4(0);
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (first + i < row.width)
            quad[i] = load_one(row.address + row.step * (first + i), row.type);
    return quad;
}

void store(Row row, uint first, vec4 quad)
{
    if (row.quads) {
        store_quad(element(row.address, row.type, first), row.type, quad);
        return;
    }
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (first + i < row.width)
            store_one(row.address + row.step * (first + i), row.type, quad[i]);
}
