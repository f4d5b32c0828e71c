// cache[slots[t]] = input[t] / scale, for keys and values. A group owns one head of tile_m tokens,
// and each token is shared by a team of threads that take a quad at a time.
#include "kernels/cache_write/params.h"
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"

INLINE Row input_row(const trd_cache_write_side &side, uint32_t token, uint32_t head)
{
    const trd_heads &from = side.from;
    return dense_row(from.address + from.token_stride * token + from.head_stride * head, side.width,
                     in_type, expects_quads());
}

INLINE uint4 convert(uint4 bits, float scale)
{
    if (in_type == cache_type && scale == 1)
        return bits;
    Quad quad = from_bits(bits, in_type);
    return to_bits(scale == 1 ? quad : quad / scale, cache_type);
}

KERNEL(256) cache_write(PARAMS(trd_cache_write_params) p)
{
    take_turn();
    // Neighbouring threads take what is side by side in the cache. If it is split, that is the same
    // entry of neighbouring tokens, as a prompt's slots mostly follow each other.
    bool split = cache_layout == TRD_LAYOUT_SPLIT;
    Team team = team_of_row(), across(tile_m);
    uint32_t lane = split ? across.index : team.lane, row = split ? across.lane : team.index;
    uint32_t token = blockIdx.x / p.heads * tile_m + row, head = blockIdx.x % p.heads;
    if (token >= p.tokens)
        return;
    uint64_t slot = load_index(p.slots, slot_type, token);
    if (slot >> p.page_shift >= p.pages)
        return;

    uint32_t page = slot >> p.page_shift, place = slot - (uint64_t(page) << p.page_shift);
    Row keys = input_row(p.k, token, head), values = input_row(p.v, token, head);
    Row k_to = dense_row(trd_cache_address(p.k.to, page, place, head), p.k.width, cache_type,
                         expects_quads());
    Row v_to = dense_row(trd_cache_address(p.v.to, page, place, head), p.v.width, cache_type,
                         expects_quads() && !split);
    if (split)
        v_to.step = p.v.to.column_stride;
    for (uint32_t i = 4 * lane; i < max(p.k.width, p.v.width); i += 4 * team.lanes) {
        // Both are loaded before either is stored, so that the loads overlap.
        uint4 key = i < p.k.width ? keys.load_bits(i) : uint4{};
        uint4 value = i < p.v.width ? values.load_bits(i) : uint4{};
        Row run = k_to; // a split cache has a gap after each 16 bytes of a key
        run.address += split ? i * size_of(cache_type) / 16 * (p.k.to.column_stride - 16) : 0;
        if (i < p.k.width)
            run.store_bits(i, convert(key, p.k.scale));
        if (i < p.v.width)
            v_to.store_bits(i, convert(value, p.v.scale));
    }
}
