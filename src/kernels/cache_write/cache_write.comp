// cache[slots[t]] = input[t] / scale, for keys and values. A group owns one head of TILE_M tokens,
// and each token is shared by LANES threads that take a quad at a time.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/cache_write/params.h"
#include "kernels/glsl/bits.glsl"
#include "kernels/glsl/divide.glsl"

STORED_PARAMS(trd_cache_write_params);
#define p stored.block

const uint LANES = THREADS / TILE_M;
const bool SPLIT = cache_layout == TRD_LAYOUT_SPLIT;

Row input_row(trd_cache_write_side side, uint token, uint head)
{
    trd_heads from = side.from;
    return dense_row(from.address + from.token_stride * token + from.head_stride * head, side.width,
                     in_type, QUADS);
}

// Where a head begins in the cache.
uint64_t head_in(trd_cache cache, uint64_t slot, uint head)
{
    uint page = uint(slot >> p.page_shift), place = uint(slot) & (1u << p.page_shift) - 1;
    return trd_cache_address(cache, page, place, head);
}

uvec4 convert(uvec4 bits, float scale)
{
    if (in_type == cache_type && scale == 1)
        return bits;
    return to_bits(divide(from_bits(bits, in_type), scale, cache_type), cache_type);
}

void store_keys(trd_cache_write_side k, uint64_t address, uint first, uvec4 bits)
{
    uint run = 16 / size_of(cache_type);
    if (SPLIT)
        store_bits(dense_row(address + k.to.column_stride * (first / run), run, cache_type, QUADS),
                   first % run, bits);
    else
        store_bits(dense_row(address, k.width, cache_type, QUADS), first, bits);
}

void store_values(trd_cache_write_side v, uint64_t address, uint first, uvec4 bits)
{
    if (SPLIT)
        store_bits(Row(address, v.to.column_stride, v.width, cache_type, false), first, bits);
    else
        store_bits(dense_row(address, v.width, cache_type, QUADS), first, bits);
}

void main()
{
    // Neighbouring threads take what is side by side in the cache. If it is split, that is the same
    // entry of neighbouring tokens, as a prompt's slots mostly follow each other.
    uint row = SPLIT ? thread_index() % TILE_M : thread_index() / LANES;
    uint lane = SPLIT ? thread_index() / TILE_M : thread_index() % LANES;
    uint token = group_index() / p.heads * TILE_M + row, head = group_index() % p.heads;
    if (token >= p.tokens)
        return;
    uint64_t slot = load_index(p.slots, slot_type, token);
    if (slot >> p.page_shift >= p.pages)
        return;

    trd_cache_write_side k = p.k, v = p.v;
    Row keys = input_row(k, token, head), values = input_row(v, token, head);
    uint64_t k_address = head_in(k.to, slot, head), v_address = head_in(v.to, slot, head);
    for (uint i = 4 * lane; i < max(k.width, v.width); i += 4 * LANES) {
        // Both are loaded before either is stored, so that the loads overlap.
        uvec4 key = i < k.width ? load_bits(keys, i) : uvec4(0);
        uvec4 value = i < v.width ? load_bits(values, i) : uvec4(0);
        if (i < k.width)
            store_keys(k, k_address, i, convert(key, k.scale));
        if (i < v.width)
            store_values(v, v_address, i, convert(value, v.scale));
    }
}
