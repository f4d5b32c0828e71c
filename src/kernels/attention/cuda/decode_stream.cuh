// How a warp of decode.cu fetches its steps of 16 keys, in chunks of 16 bytes, and reads them back
// as operands. What does not exist becomes zeros. In a stage, heads lie like this:
//
//     token-major    [128 bytes of a head][key][chunk ^ key % 8]
//     split keys     [chunk of a head][key]
//     split values   [column][8 keys], and in 16 bits the two halves exchanged if column & 4
#pragma once

#include "kernels/attention/cuda/decode_room.h"
#include "kernels/attention/cuda/scores.cuh"
#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/mma.cuh"

constexpr uint32_t LINE = 128, BLOCK = LINE * TRD_STAGE_KEYS;
constexpr uint32_t SPAN = 32; // columns that are read back at once

INLINE uint32_t lane()
{
    return threadIdx.x % WARP;
}

INLINE trd_room room()
{
    return trd_room_for(tile_m, tile_threads / WARP, width, value_width, kv_type);
}

INLINE bool is_split()
{
    return layout_kind == TRD_LAYOUT_SPLIT;
}

INLINE bool in_bytes()
{
    return kv_type >= TRD_E4M3;
}

INLINE uint32_t bytes_of(uint32_t entries)
{
    return entries << !in_bytes();
}

// The address of a key's chunk in a token-major stage.
INLINE uint32_t in_lines(uint32_t stage, uint32_t key, uint32_t chunk)
{
    return stage + chunk / 8 * BLOCK + key * LINE + (chunk ^ key) % 8 * 16;
}

// A read that may come before wait_for_earlier: it leaves nothing in L1 that could go stale.
INLINE int32_t load_fresh(uint64_t address, uint32_t index)
{
    int32_t value;
    asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];"
                 : "=r"(value)
                 : "l"(element(address, TRD_I32, index))
                 : "memory");
    return value;
}

struct Stream {
    static constexpr uint32_t ABSENT = ~0U, KNOWN_STEPS = WARP / 2;

    const trd_attention_params &p;
    const trd_work &work;
    uint32_t warp;
    uint32_t pages; // lane l has the page of half l % 2 of step l / 2, among the next KNOWN_STEPS

    INLINE uint32_t first_key(uint32_t step) const
    {
        return (work.begin / TRD_STAGE_KEYS + warp) * TRD_STAGE_KEYS + step * tile_k;
    }

    INLINE bool has(uint32_t key) const
    {
        return key - work.begin < work.end - work.begin;
    }

    // `pages` for the steps from `step` on. What no row sees is absent, and so is never fetched.
    INLINE uint32_t look_up(uint32_t step) const
    {
        uint32_t key = first_key(step + lane() / 2) + lane() % 2 * 8;
        if (key >= work.end || key + 8 <= work.begin || !is_shown(key))
            return ABSENT;
        uint64_t table = p.paging.tables + p.paging.table_stride * work.sequence;
        return layout_kind == TRD_LAYOUT_DENSE ? 0 : load_fresh(table, key >> p.paging.page_shift);
    }

    // Begins to copy a step to `stage`.
    INLINE void fetch(uint32_t step, uint32_t stage) const
    {
        Step from = step_at(step);
        if (from.first >= work.end)
            return;
        if (is_askew(p.k, width))
            fetch_askew(p.k, from, width, stage);
        else if (is_split())
            fetch_runs(from, stage);
        else
            fetch_lines(p.k, from, bytes_of(width), stage);

        stage += room().keys;
        if (is_split())
            fetch_columns(from, stage);
        else if (is_askew(p.v, value_width))
            fetch_askew(p.v, from, value_width, stage);
        else
            fetch_lines(p.v, from, bytes_of(value_width), stage);
    }

    // Has a token-major step brought to L2.
    INLINE void hint(uint32_t step) const
    {
        Step from = step_at(step);
        Source key = source(p.k, from, lane() / 2), value = source(p.v, from, lane() / 2);
#pragma unroll 1
        for (uint32_t byte = lane() % 2 * LINE;
             key.present && byte < bytes_of(max(width, value_width)); byte += 2 * LINE) {
            if (byte < bytes_of(width))
                prefetch(key.address + byte);
            if (byte < bytes_of(value_width))
                prefetch(value.address + byte);
        }
    }

  private:
    struct Step {
        uint32_t first, first_page, second_page;
    };

    struct Source {
        uint64_t address;
        bool has_page, present;
    };

    INLINE Step step_at(uint32_t step) const
    {
        return {first_key(step), __shfl_sync(ALL_LANES, pages, 2 * step),
                __shfl_sync(ALL_LANES, pages, 2 * step + 1)};
    }

    // Whether a mask or a pattern lets some row see one of the 8 keys from `key` on.
    INLINE bool is_shown(uint32_t key) const
    {
        if (mask_type == TRD_NONE && !sparse)
            return true;
        bool shown = false;
#pragma unroll 1
        for (uint32_t row = 0; row < work.rows && !shown; row++) {
            Query query = query_at(p, work, row);
#pragma unroll
            for (uint32_t i = 0; i < 8; i++)
                shown |= mask_at(p, query, key + i) != -INFINITY;
            shown &= pattern_shows(p, query, key);
        }
        return shown;
    }

    // Where the step's key number `index` begins. Strides fit in 32 bits.
    INLINE Source source(const trd_cache &cache, Step step, uint32_t index) const
    {
        bool dense = layout_kind == TRD_LAYOUT_DENSE;
        uint32_t page = index < 8 ? step.first_page : step.second_page, key = step.first + index;
        uint64_t base = dense
                            ? trd_cache_address(cache, work.sequence, work.first_key, work.kv_head)
                            : trd_cache_address(cache, 0, 0, work.kv_head) +
                                  uint64_t(page) * uint32_t(cache.outer_stride);
        uint32_t token = dense ? key : key & ((1U << p.paging.page_shift) - 1);
        bool has_page = page < (dense ? 1 : p.paging.pages);
        return {base + uint64_t(token) * uint32_t(cache.token_stride), has_page,
                has_page && has(key)};
    }

    INLINE void fetch_lines(const trd_cache &cache, Step step, uint32_t bytes, uint32_t to) const
    {
        uint32_t chunk = lane() % 8;
        Source from[4];
#pragma unroll
        for (uint32_t i = 0; i < 4; i++)
            from[i] = source(cache, step, 4 * i + lane() / 8);
#pragma unroll
        for (uint32_t line = 0; line < 2 * TRD_MAX_HEAD_WIDTH / LINE && line * LINE < bytes;
             line++) {
            bool within = (line + 1) * LINE <= bytes || line * LINE + 16 * chunk < bytes;
#pragma unroll
            for (uint32_t i = 0; i < 4; i++)
                copy_async(in_lines(to, 4 * i + lane() / 8, chunk) + line * BLOCK,
                           from[i].address + 16 * chunk + line * LINE, from[i].present && within);
        }
    }

    INLINE void fetch_runs(Step step, uint32_t to) const
    {
        uint32_t stride = p.k.column_stride, chunks = bytes_of(width) / 16;
        uint32_t padded = bytes_of(ceil_div(width, SPAN) * SPAN) / 16;
        Source from = source(p.k, step, lane() % 16);
#pragma unroll
        for (uint32_t i = 0; i < TRD_MAX_HEAD_WIDTH / 8 && i < padded; i += 2) {
            uint32_t chunk = i + lane() / 16;
            copy_async(to + (16 * i + lane()) * 16, from.address + uint64_t(stride) * chunk,
                       from.present && (i + 2 <= chunks || chunk < chunks));
        }
    }

    // Keys that the work lacks come along. Columns past the last are left: they reach no result.
    INLINE void fetch_columns(Step step, uint32_t to) const
    {
        uint32_t stride = p.v.column_stride, columns = value_width;
        Source from = source(p.v, step, lane() % 2 * 8);
        bool halves = in_bytes();
#pragma unroll
        for (uint32_t i = 0; i < TRD_MAX_HEAD_WIDTH && i < columns; i += 16) {
            uint32_t column = i + lane() / 2;
            uint64_t address = from.address + uint64_t(stride) * column;
            bool wanted = from.has_page && (i + 16 <= columns || column < columns);
            if (halves)
                copy_half_async(to + 16 * i + 8 * lane(), address, wanted);
            else
                copy_async(to + 32 * i + 16 * (lane() ^ lane() / 8 % 2), address, wanted);
        }
    }

    // FP8 may be aligned to only half a chunk.
    static INLINE bool is_askew(const trd_cache &cache, uint32_t entries)
    {
        uint32_t offsets = cache.address | cache.outer_stride | cache.token_stride |
                           cache.head_stride | cache.column_stride | entries;
        return in_bytes() && offsets % 16;
    }

    INLINE void fetch_askew(const trd_cache &cache, Step step, uint32_t bytes, uint32_t to) const
    {
        uint32_t index = lane() / 2, half = lane() % 2 * 8;
        Source from = source(cache, step, index);
#pragma unroll 1
        for (uint32_t chunk = 0; 16 * chunk < ceil_div(bytes, SPAN) * SPAN; chunk++) {
            uint32_t place =
                is_split() ? to + (16 * chunk + index) * 16 : in_lines(to, index, chunk);
            copy_half_async(place + half, from.address + half,
                            from.present && 16 * chunk + half < bytes);
            from.address += is_split() ? cache.column_stride : 16;
        }
    }
};
