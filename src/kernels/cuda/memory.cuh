// Reading and writing numbers of any type at 64-bit addresses.
#pragma once

#include "kernels/cuda/numbers.cuh"

// The address of element `index`.
INLINE uint64_t element(uint64_t address, uint32_t type, uint64_t index)
{
    return address + index * size_of(type);
}

INLINE int32_t load_int(uint64_t address, uint32_t index)
{
    return at<int32_t>(element(address, TRD_I32, index));
}

// The same, or `otherwise` if `address` is 0.
INLINE int32_t trd_int_at(uint64_t address, uint32_t index, int32_t otherwise)
{
    return address ? load_int(address, index) : otherwise;
}

// An entry of an i32 or i64 vector. A negative one comes out too large for any tensor.
INLINE uint64_t load_index(uint64_t address, uint32_t type, uint32_t index)
{
    return type == TRD_I64 ? at<int64_t>(element(address, type, index)) : load_int(address, index);
}

// One element of `size` bytes, in the low bits of a word.
INLINE uint32_t load_sized(uint64_t address, uint32_t size)
{
    return size == 4   ? at<uint32_t>(address)
           : size == 2 ? at<uint16_t>(address)
                       : at<uint8_t>(address);
}

INLINE void store_sized(uint64_t address, uint32_t size, uint32_t bits)
{
    if (size == 4)
        at<uint32_t>(address) = bits;
    else if (size == 2)
        at<uint16_t>(address) = uint16_t(bits);
    else
        at<uint8_t>(address) = uint8_t(bits);
}

INLINE float load_one(uint64_t address, uint32_t type)
{
    return from_bits({load_sized(address, size_of(type)), 0, 0, 0}, type)[0];
}

INLINE void store_one(uint64_t address, uint32_t type, float value)
{
    store_sized(address, size_of(type), to_bits(Quad(value, 0, 0, 0), type).x);
}

// Four elements side by side, aligned to their joint size.
INLINE uint4 load_quad_bits(uint64_t address, uint32_t type)
{
    if (size_of(type) == 4)
        return at<uint4>(address);
    uint2 bits = size_of(type) == 2 ? at<uint2>(address) : uint2{at<uint32_t>(address), 0};
    return {bits.x, bits.y, 0, 0};
}

INLINE void store_quad_bits(uint64_t address, uint32_t type, uint4 bits)
{
    // As plain stores, nvcc would merge their first words, and so split the wide ones.
    if (size_of(type) == 4)
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(bits.x),
                     "r"(bits.y), "r"(bits.z), "r"(bits.w)
                     : "memory");
    else if (size_of(type) == 2)
        asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(bits.x), "r"(bits.y)
                     : "memory");
    else
        at<uint32_t>(address) = bits.x;
}

INLINE Quad load_quad(uint64_t address, uint32_t type)
{
    return from_bits(load_quad_bits(address, type), type);
}

INLINE void store_quad(uint64_t address, uint32_t type, Quad quad)
{
    store_quad_bits(address, type, to_bits(quad, type));
}

// A row of `width` elements that are `step` bytes apart. With `quads`, it is whole aligned quads.
// A quad begins at `first`, a multiple of 4 in the row; entries past the end read as 0, and are not
// written. Copies that must not pass through arithmetic take the bits.
struct Row {
    uint64_t address, step;
    uint32_t width, type;
    bool quads;

    INLINE uint4 load_bits(uint32_t first) const
    {
        if (quads)
            return load_quad_bits(element(address, type, first), type);
        uint32_t size = size_of(type), e[4];
#pragma unroll
        for (uint32_t i = 0; i < 4; i++)
            e[i] = first + i < width ? load_sized(address + step * (first + i), size) : 0;
        if (size == 1)
            return {e[0] | e[1] << 8 | e[2] << 16 | e[3] << 24, 0, 0, 0};
        return size == 2 ? uint4{e[0] | e[1] << 16, e[2] | e[3] << 16, 0, 0}
                         : uint4{e[0], e[1], e[2], e[3]};
    }

    INLINE void store_bits(uint32_t first, uint4 bits) const
    {
        if (quads)
            return store_quad_bits(element(address, type, first), type, bits);
        uint32_t size = size_of(type), words[] = {bits.x, bits.y, bits.z, bits.w};
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t one = size == 4   ? words[i]
                           : size == 2 ? words[i / 2] >> i % 2 * 16
                                       : bits.x >> 8 * i;
            if (first + i < width)
                store_sized(address + step * (first + i), size, one);
        }
    }

    INLINE Quad load(uint32_t first) const
    {
        return from_bits(load_bits(first), type);
    }

    INLINE void store(uint32_t first, Quad quad) const
    {
        store_bits(first, to_bits(quad, type));
    }

    // The quad, with `otherwise` for its entries past the end.
    INLINE Quad within(uint32_t first, Quad quad, float otherwise) const
    {
        return quad_of(
            [&](uint32_t i) { return quads || first + i < width ? quad[i] : otherwise; });
    }
};

INLINE Row dense_row(uint64_t address, uint32_t width, uint32_t type, bool quads)
{
    return {address, size_of(type), width, type, quads};
}

// Row `index` of a trd_row_space.
INLINE Row row_at(const trd_rows &rows, const trd_row_space &space, uint32_t index, uint32_t type,
                  bool quads = expects_quads())
{
    uint64_t address = rows.address;
    uint32_t axis = 0;
#pragma unroll 1
    for (; axis + 1 < space.axes; axis++) {
        address += rows.strides[axis] * (index % space.shape[axis]);
        index /= space.shape[axis];
    }
    return {address + rows.strides[axis] * index, rows.step, space.width, type, quads};
}
