// What both CUDA kernels of RoPE know of the group's token: its angles, and where its heads lie.
#pragma once

#include "kernels/cuda/memory.cuh"
#include "kernels/rope/params.h"

struct Head {
    Row x, result, weight;
    Row values, cached_key, cached_values;
    bool has_result, is_cached;
};

struct Token {
    const trd_rope_params &p;
    bool quads;
    uint32_t index, first_head;
    int32_t position, slot;

    INLINE Token(const trd_rope_params &params, bool in_quads) : p(params), quads(in_quads)
    {
        uint32_t across = tiles_across(p.heads);
        index = blockIdx.x / across;
        first_head = blockIdx.x % across * tile_n;
    }

    INLINE void load()
    {
        position = trd_int_at(p.positions, index, index);
        slot = cache_type != TRD_NONE ? load_int(p.cache.slots, index) : -1;
    }

    INLINE uint64_t frequency_of(uint32_t pair) const
    {
        if (angles_from == TRD_ANGLES_LISTED)
            return at<uint64_t>(p.frequencies + 8 * pair) >> (64 - TRD_FREQUENCY_BITS);
        uint64_t frequency = p.first_frequency;
#pragma unroll 1
        for (uint64_t ratio = p.ratio; pair; pair /= 2, ratio = __umul64hi(ratio, ratio))
            frequency = pair % 2 ? __umul64hi(frequency, ratio) : frequency;
        return frequency;
    }

    // The cosine and the sine. Within half a turn of 0, the card's own are right to 2^-21.
    INLINE float2 angle_of(uint32_t pair) const
    {
        float c, s;
        if (angles_from == TRD_ANGLES_TABLES) {
            uint64_t offset = p.table_stride * min(max(position, 0), int32_t(p.table_rows) - 1) +
                              4 * uint64_t(pair);
            c = at<float>(p.cos_table + offset);
            s = at<float>(p.sin_table + offset);
        } else {
            int32_t phase = frequency_of(pair) * int64_t(position) >> (TRD_FREQUENCY_BITS - 32);
            __sincosf(phase * float(6.283185307179586 / 4294967296.0), &s, &c);
        }
        return {p.magnitude * c, p.magnitude * s};
    }

    INLINE uint64_t address_in(const trd_heads &tensor, uint32_t head) const
    {
        return tensor.address + tensor.token_stride * index + tensor.head_stride * head;
    }

    INLINE Head head_at(uint32_t head) const
    {
        bool is_key = head >= p.q_heads;
        uint32_t own = is_key ? head - p.q_heads : head;
        const trd_rope_side &side = p.sides[is_key];
        const trd_rope_cache &cache = p.cache;
        uint32_t page = slot >> cache.page_shift, place = slot - (page << cache.page_shift);
        return {
            {address_in(side.x, own), side.x_step, p.width, x_type, quads},
            {address_in(side.result, own), side.result_step, p.width, out_type, quads},
            dense_row(side.weight, p.width, weight_type, quads),
            dense_row(address_in(cache.values, own), p.width, x_type, quads),
            dense_row(trd_cache_address(cache.k, page, place, own), p.width, cache_type, quads),
            dense_row(trd_cache_address(cache.v, page, place, own), p.width, cache_type, quads),
            cache_type == TRD_NONE || side.result.address,
            cache_type != TRD_NONE && is_key && slot >= 0 && page < cache.pages,
        };
    }
};
