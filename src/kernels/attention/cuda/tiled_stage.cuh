// How tiled.cu brings heads into shared memory, in chunks of 8 entries and in the background. What
// does not exist becomes zeros.
//
// There is a line of trd_head_pitch for each query, key and value. But from a split cache, there is
// a line of 8 swizzled chunks for each column of the values.
#pragma once

#include "kernels/attention/cuda/heads.cuh"
#include "kernels/attention/cuda/tiled.h"
#include "kernels/cuda/copies.cuh"

constexpr uint32_t THREADS = 128, KEYS = TRD_STEP_KEYS;
constexpr uint32_t ACROSS = 8, DOWN = THREADS / ACROSS; // the threads, as a grid over chunks

INLINE bool is_split()
{
    return layout_kind == TRD_LAYOUT_SPLIT;
}

INLINE uint32_t padded(uint32_t columns)
{
    return ceil_div(columns, 16) * 16;
}

INLINE uint32_t column_chunk(uint32_t column, uint32_t chunk)
{
    return column * 2 * KEYS + 16 * (chunk ^ column % 8);
}

// A chunk of FP8 fills only the first half of its place, until it is mended.
INLINE void fetch_chunk(uint32_t to, uint64_t from, bool wanted)
{
    if (!is_fp8(kv_type))
        return copy_async(to, from, wanted);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(from),
                 "r"(wanted ? 8 : 0)
                 : "memory");
}

// Gives a chunk that the thread has fetched the type of q, and keeps the entries with a bit set.
INLINE void mend_chunk(uint32_t place, uint32_t kept)
{
    uint4 &chunk = *static_cast<uint4 *>(__cvta_shared_to_generic(place)), bits = chunk;
    uint32_t words[] = {bits.x, bits.y, bits.z, bits.w};
    EACH (i, 4) {
        if (is_fp8(kv_type))
            words[i] = fp8_pair_to_f16((i < 2 ? bits.x : bits.y) >> i % 2 * 16, kv_type);
        float2 pair = unpack_pair(words[i], TRD_F16);
        if (is_fp8(kv_type) && q_type == TRD_BF16)
            words[i] = pack_pair(pair.x, pair.y, TRD_BF16);
        words[i] &= (kept >> 2 * i & 1 ? 0xFFFF : 0) | (kept >> 2 * i & 2 ? 0xFFFF0000 : 0);
    }
    chunk = {words[0], words[1], words[2], words[3]};
}

struct Stage {
    const trd_attention_params &p;
    const trd_work &work;
    uint32_t queries = shared_address(dynamic_shared());
    uint32_t keys = queries + tile_m * trd_head_pitch(width);
    uint32_t values = keys + KEYS * trd_head_pitch(width);

    INLINE void fetch_queries() const
    {
        uint32_t first = threadIdx.x % ACROSS * 8;
#pragma unroll 1
        for (uint32_t row = threadIdx.x / ACROSS; row < tile_m; row += DOWN) {
            uint64_t head = trd_row_address(p.batch, work, p.q, min(row, work.rows - 1));
            EACH (turn, WIDTH / 8 / ACROSS) {
                uint32_t column = first + turn * 8 * ACROSS;
                if (turn * 8 * ACROSS < width && column < padded(width))
                    copy_async(queries + row * trd_head_pitch(width) + 2 * column,
                               head + 2 * column, column < width);
            }
        }
    }

    // Where a run of keys begins that lies in one page, unless that is absent.
    INLINE Place run_at(uint32_t key, uint32_t count) const
    {
        uint32_t inside = min(max(key, work.begin), key + count - 1);
        Place place = place_of(p, work, inside);
        place.token -= inside - key;
        return place;
    }

    INLINE bool has(uint32_t key) const
    {
        return key - work.begin < work.end - work.begin;
    }

    // A thread takes chunks of neighbouring tokens, which share a page.
    INLINE void fetch_heads(uint32_t to, const trd_cache &cache, uint32_t columns,
                            uint32_t first) const
    {
        constexpr uint32_t RUN = KEYS / DOWN;
        uint32_t line = threadIdx.x / ACROSS * RUN, pitch = trd_head_pitch(columns);
        Place place = run_at(first + line, RUN);
        uint64_t head = trd_cache_address(cache, place.outer, place.token, work.kv_head);
        EACH (turn, WIDTH / 8 / ACROSS) {
            uint32_t column = threadIdx.x % ACROSS * 8 + turn * 8 * ACROSS;
            uint32_t byte = column * size_of(kv_type);
            if (turn * 8 * ACROSS >= columns ||
                (padded(columns) % (8 * ACROSS) && column >= padded(columns)))
                continue;
            uint64_t from =
                head + (is_split() ? cache.column_stride * (byte / 16) + byte % 16 : byte);
            bool exists = place.present && (columns % 16 == 0 || column < columns);
            EACH (i, RUN)
                fetch_chunk(to + (line + i) * pitch + 2 * column, from + cache.token_stride * i,
                            exists && has(first + line + i));
        }
    }

    INLINE void mend_heads(uint32_t to, uint32_t columns) const
    {
        constexpr uint32_t RUN = KEYS / DOWN;
        to += threadIdx.x / ACROSS * RUN * trd_head_pitch(columns);
#pragma unroll 1
        for (uint32_t column = threadIdx.x % ACROSS * 8; column < padded(columns);
             column += 8 * ACROSS)
#pragma unroll 1
            for (uint32_t i = 0; i < RUN; i++)
                mend_chunk(to + i * trd_head_pitch(columns) + 2 * column, ~0U);
    }

    INLINE void fetch_keys(uint32_t first) const
    {
        if (first < work.end)
            fetch_heads(keys, p.k, width, first);
        close_batch();
    }

    INLINE void fetch_values(uint32_t first) const
    {
        if (is_split()) {
            uint32_t chunk = threadIdx.x % ACROSS;
            Place place = run_at(first + 8 * chunk, 8);
            uint64_t from = trd_cache_address(p.v, place.outer, place.token, work.kv_head);
#pragma unroll 1
            for (uint32_t column = threadIdx.x / ACROSS; column < padded(value_width);
                 column += DOWN)
                fetch_chunk(values + column_chunk(column, chunk), from + p.v.column_stride * column,
                            place.present && column < value_width);
        } else {
            fetch_heads(values, p.v, value_width, first);
        }
        close_batch();
    }

    // Each of these two also tells that all warps are done with the other kind.
    INLINE void wait_for_keys() const
    {
        wait_for_batches<0>();
        if (is_fp8(kv_type))
            mend_heads(keys, width);
        __syncthreads();
    }

    INLINE void wait_for_values(uint32_t first) const
    {
        wait_for_batches<0>();
        if (is_split() && (is_fp8(kv_type) || !has(first) || !has(first + KEYS - 1))) {
            uint32_t chunk = threadIdx.x % ACROSS, kept = 0;
            EACH (i, 8)
                kept |= has(first + 8 * chunk + i) << i;
#pragma unroll 1
            for (uint32_t column = threadIdx.x / ACROSS; column < padded(value_width);
                 column += DOWN)
                mend_chunk(values + column_chunk(column, chunk), kept);
        } else if (is_fp8(kv_type)) {
            mend_heads(values, value_width);
        }
        __syncthreads();
    }
};
