// The steps of a group that attends for many queries: which it can skip, and which need no bias.
#pragma once

#include "kernels/attention/cuda/scores.cuh"
#include "kernels/attention/cuda/tiled.h"

constexpr uint32_t STEP = TRD_STEP_KEYS;

// mask_at for the keys key_at(0) to key_at(COUNT - 1), in far less PTX.
template <uint32_t COUNT, class KeyAt>
INLINE void load_mask(const trd_attention_params &p, const Query &query, float (&entries)[COUNT],
                      KeyAt key_at)
{
    uint64_t addresses[COUNT];
    EACH (i, COUNT)
        addresses[i] = query.mask + p.mask.step * min(key_at(i), p.mask.keys - 1);
    auto fill = [&](auto entry_at) {
        EACH (i, COUNT)
            entries[i] = entry_at(addresses[i]);
    };
    if (mask_type == TRD_BOOL)
        fill([](uint64_t address) { return at<uint8_t>(address) ? 0 : -INFINITY; });
    else if (mask_type == TRD_F16)
        fill([](uint64_t address) { return load_one(address, TRD_F16); });
    else if (mask_type == TRD_BF16)
        fill([](uint64_t address) { return load_one(address, TRD_BF16); });
    else
        fill([](uint64_t address) { return mask_type == TRD_F32 ? at<float>(address) : 0; });
}

// Only reading a mask or a pattern tells which steps it hides. So the group surveys 32 steps at a
// time, and all its threads must call these together.
struct Steps {
    const trd_attention_params &p;
    const trd_work &work;
    uint32_t *votes; // two words of shared memory

    uint32_t origin = 1;            // the survey's first key, once there is one
    uint32_t shown = 0, marked = 0; // its steps that show some key, and that are not all zeros

    // Of the four entries from `key` on, bit 0 tells if any shows its key, and bit 1 if any is not
    // 0.
    template <bool WHOLE> INLINE uint32_t look_at(const Query &query, uint32_t key) const
    {
        if (!WHOLE && !pattern_shows(p, query, key))
            return 2;
        if (WHOLE && mask_type == TRD_BOOL) {
            uint32_t flags = at<uint32_t>(query.mask + key);
            return (flags != 0) | ((flags - 0x01010101 & ~flags & 0x80808080) != 0) << 1;
        }
        Quad quad;
        if (!WHOLE)
            load_mask(p, query, quad.entries, [&](uint32_t i) { return key + i; });
        else if (mask_type == TRD_F32)
            quad = load_quad(element(query.mask, TRD_F32, key), TRD_F32);
        else
            quad = unpack_quad(at<uint2>(element(query.mask, TRD_F16, key)), mask_type);
        uint32_t found = 0;
        EACH (i, 4)
            found |= (quad[i] != -INFINITY) | (quad[i] != 0) << 1;
        return found;
    }

    // A warp takes a row, and each lane has LOADS quads under way.
    template <bool WHOLE, uint32_t LOADS> INLINE void survey_row(const Query &query, uint32_t last)
    {
        uint32_t first = max(work.begin, origin) / 4 * 4 + threadIdx.x % WARP * 4;
#pragma unroll 1
        for (; first <= last; first += 4 * WARP * LOADS)
            EACH (i, LOADS) {
                uint32_t key = min(first + 4 * WARP * i, last), found = look_at<WHOLE>(query, key);
                shown |= found % 2 << key / STEP % 32;
                marked |= found / 2 << key / STEP % 32;
            }
    }

    INLINE void survey()
    {
        __syncthreads(); // the last votes have been read
        if (threadIdx.x < 2)
            votes[threadIdx.x] = 0;
        __syncthreads();
        uint32_t apart = !sparse && p.mask.rows.head_stride == 0 ? p.batch.heads_per_kv : 1;
        uint32_t last = (min(work.end, origin + 32 * STEP) - 1) / 4 * 4;
        shown = marked = 0;
#pragma unroll 1
        for (uint32_t row = threadIdx.x / WARP * apart; row < work.rows - 1 + apart;
             row += tile_threads / WARP * apart) {
            Query query = query_at(p, work, row);
            if (mask_type != TRD_NONE && !sparse && p.mask_quads && last + 4 <= p.mask.keys)
                survey_row<true, 8>(query, last);
            else
                survey_row<false, 1>(query, last);
        }
        shown = __reduce_or_sync(ALL_LANES, shown);
        marked = __reduce_or_sync(ALL_LANES, marked);
        if (threadIdx.x % WARP < 2)
            atomicOr(votes + threadIdx.x % WARP, threadIdx.x % WARP ? marked : shown);
        __syncthreads(); // the votes are in
        shown = votes[0];
        marked = votes[1];
    }

    INLINE uint32_t start() const
    {
        return work.begin < work.end ? work.begin / STEP * STEP : work.end;
    }

    // The first step from the key `first` on that is not hidden; after the last, work.end or more.
    INLINE uint32_t from(uint32_t first)
    {
        uint32_t span = 32 * STEP;
        while ((mask_type != TRD_NONE || sparse) && first < work.end) {
            if (first / span * span != origin) {
                origin = first / span * span;
                survey();
            }
            uint32_t ahead = shown >> first / STEP % 32;
            if (ahead)
                return first + (__ffs(ahead) - 1) * STEP;
            first = origin + span;
        }
        return first;
    }

    // Whether a mask or a pattern touches the step that `from` gave last.
    INLINE bool is_marked(uint32_t first) const
    {
        return marked >> first / STEP % 32 & 1;
    }
};
