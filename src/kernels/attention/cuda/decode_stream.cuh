// The steps of a warp of decode.cu, of 16 keys each, and where they lie in the cache.
#pragma once

#include "kernels/attention/cuda/decode_shape.cuh"
#include "kernels/attention/cuda/scores.cuh"

// Where a lane's share of a step lies. In a token-major cache, it has chunk lane % 8 of each line
// of the keys lane / 8 + 4i, which are in two halves of a page each. In a split cache, it has every
// other chunk of key lane % 16, and half lane % 2 of every 16th column.
struct Step {
    bool exists;
    uint64_t keys[2], values[2];
    uint32_t present; // bit i for those four keys; or bit 0 for the key and bit 1 for the half
};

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

    INLINE Step step_at(uint32_t index) const
    {
        uint32_t first = first_key(index),
                 count = layout_kind == TRD_LAYOUT_DENSE ? 1 : p.paging.pages;
        Step step = {first < work.end};
        if (!step.exists)
            return step;
        auto page_of = [&](uint32_t key) {
            return __shfl_sync(ALL_LANES, pages, 2 * index + key / 8);
        };
        if (is_split()) {
            uint32_t key = lane() % 16, half = lane() % 2 * 8, page = page_of(key),
                     other = page_of(half);
            step.keys[0] = address_of(p.k, page, first + key);
            step.values[0] = address_of(p.v, other, first + half);
            step.present = (page < count && has(first + key)) | (other < count) << 1;
            return step;
        }
        EACH (i, 2) {
            uint32_t key = first + 8 * i + lane() / 8, page = page_of(8 * i);
            step.keys[i] = address_of(p.k, page, key) + lane() % 8 * 16;
            step.values[i] = address_of(p.v, page, key) + lane() % 8 * 16;
            step.present |= (page < count ? has(key) | has(key + 4) << 1 : 0) << 2 * i;
        }
        return step;
    }

  private:
    // Whether a mask or a pattern lets some row see one of the 8 keys from `key` on.
    INLINE bool is_shown(uint32_t key) const
    {
        if (mask_type == TRD_NONE && !sparse)
            return true;
        bool shown = false;
#pragma unroll 1
        for (uint32_t row = 0; row < work.rows && !shown; row++) {
            Query query = query_at(p, work, row);
            EACH (i, 8)
                shown |= mask_at(p, query, key + i) != -INFINITY;
            shown &= pattern_shows(p, query, key);
        }
        return shown;
    }

    // Strides fit in 32 bits.
    INLINE uint64_t address_of(const trd_cache &cache, uint32_t page, uint32_t key) const
    {
        if (layout_kind == TRD_LAYOUT_DENSE)
            return trd_cache_address(cache, work.sequence, work.first_key, work.kv_head) +
                   uint64_t(key) * uint32_t(cache.token_stride);
        return trd_cache_address(cache, 0, 0, work.kv_head) +
               uint64_t(page) * uint32_t(cache.outer_stride) +
               uint64_t(key & ((1U << p.paging.page_shift) - 1)) * uint32_t(cache.token_stride);
    }
};
