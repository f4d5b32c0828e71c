// Reading a stage of decode_fetch.cuh as the `a` of mma.cuh, and the queries as the `b`. FP8 is
// widened to f16, whatever the queries' type. Its words hold four entries where the instruction
// wants two, so it is taken in another order, which the other operand or the results follow.
#pragma once

#include "kernels/attention/cuda/decode_fetch.cuh"
#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/teams.cuh"

// The two operands of 16 columns each that make a span.
struct Span {
    uint4 halves[2];
};

// The step's key that is row `index` of the scores.
INLINE uint32_t key_in_step(uint32_t index)
{
    return is_split() && in_bytes() ? index % 8 / 2 * 4 + index / 8 * 2 + index % 2 : index;
}

// Which of 16 columns of the values is row g + 8 * `half` of the sums.
INLINE uint32_t column_of(uint32_t half)
{
    return !is_split() && in_bytes() ? lane() / 4 * 2 + half : lane() / 4 + 8 * half;
}

// Two words of FP8 as an operand. They are of rows g and g + 8; or with `squares`, each has two
// keys of two columns.
INLINE uint4 widen(uint32_t first, uint32_t second, bool squares)
{
    uint32_t low = __byte_perm(first, second, squares ? 0x3120 : 0x5410);
    uint32_t high = __byte_perm(first, second, squares ? 0x7564 : 0x7632), type = kv_type;
    return {fp8_pair_to_f16(low, type), fp8_pair_to_f16(low >> 16, type),
            fp8_pair_to_f16(high, type), fp8_pair_to_f16(high >> 16, type)};
}

// Reads the spans of a stage's keys or values. The lane gives the address of a row of the first
// matrices. From there, the next ones are 512 bytes on; or where they lie in lines, two chunks on.
struct Reader {
    uint32_t first;
    bool lines, transposed, bytes;

    INLINE uint4 load(uint32_t index) const
    {
        uint32_t address =
            lines ? (first ^ index % 4 * 32) + index / 4 * BLOCK : first + index * 512;
        return transposed ? load_matrices<true>(address) : load_matrices(address);
    }

    INLINE Span span(uint32_t index) const
    {
        if (!bytes)
            return {load(2 * index), load(2 * index + 1)};
        uint4 words = load(index);
        return {widen(words.x, words.y, transposed), widen(words.z, words.w, transposed)};
    }
};

INLINE Reader key_reader(uint32_t stage)
{
    uint32_t key = key_in_step(lane() % 16), chunk = lane() / 16;
    return {is_split() ? stage + (16 * chunk + key) * 16 : in_lines(stage, key, chunk), !is_split(),
            false, in_bytes()};
}

INLINE Reader value_reader(uint32_t stage)
{
    uint32_t in_columns =
        in_bytes() ? lane() * 16 : lane() % 16 * 32 + (lane() / 16 ^ lane() / 4 % 2) * 16;
    uint32_t key = in_bytes() ? lane() % 16 : lane() / 16 * 8 + lane() % 8;
    uint32_t chunk = in_bytes() ? lane() / 16 : lane() / 8 % 2;
    return {is_split() ? stage + in_columns : in_lines(stage, key, chunk), !is_split(), !is_split(),
            in_bytes()};
}

constexpr uint32_t SPANS = TRD_MAX_HEAD_WIDTH / SPAN;

// Eight queries, of which the lane holds a part of number g.
struct Queries {
    uint2 pairs[2 * SPANS];
    float2 factors; // that the products of queries 2t and 2t + 1 lack

    INLINE void load(uint64_t address)
    {
        uint32_t columns = width;
        bool bytes = in_bytes();
        address += lane() % 4 * (bytes ? 8 : 4);
        EACH (i, 2 * SPANS) {
            bool whole = 16 * i + 16 <= columns, half = 16 * i < columns;
            pairs[i] = {0, 0};
            if (bytes && (whole || (half && lane() % 4 < 2)))
                pairs[i] = at<uint2>(address + 32 * i);
            if (!bytes && half)
                pairs[i].x = at<uint32_t>(address + 32 * i);
            if (!bytes && whole)
                pairs[i].y = at<uint32_t>(address + 32 * i + 16);
        }
    }

    // To meet FP8, bf16 becomes f16, by a power of two that takes a query's largest entry to 2^14.
    // That is exact for all entries within a factor of 2^31 of it.
    INLINE void match_keys()
    {
        factors = {1, 1};
        if (!in_bytes() || q_type != TRD_BF16)
            return;
        uint32_t tops = 0;
#pragma unroll
        for (uint2 pair : pairs)
            tops = __vmaxu2(tops, __vmaxu2(pair.x & 0x7F807F80, pair.y & 0x7F807F80));
        tops = max(tops << 16, tops & 0xFFFF0000);
        float largest = fmaxf(team_max(__uint_as_float(tops), 4), 0x1p-112F);
        uint32_t exponent = __float_as_uint(largest) - (14 << 23);
        float gain = __uint_as_float((254 << 23) - exponent);
        auto narrow = [&](uint32_t bits) {
            float2 pair = unpack_pair(bits, TRD_BF16);
            return pack_pair(pair.x * gain, pair.y * gain, TRD_F16);
        };
#pragma unroll
        for (uint2 &pair : pairs)
            pair = {narrow(pair.x), narrow(pair.y)};
        factors = {__uint_as_float(__shfl_sync(ALL_LANES, exponent, lane() % 4 * 8)),
                   __uint_as_float(__shfl_sync(ALL_LANES, exponent, lane() % 4 * 8 + 4))};
    }
};
