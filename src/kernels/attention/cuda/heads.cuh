// Finding a key in a cache, and reading heads of any type and alignment four entries at a time.
#pragma once

#include "kernels/attention/cuda/batch.cuh"

// Where a key and its value lie. Those that are not `present` must not be read, and count as zeros.
struct Place {
    uint32_t outer, token;
    bool present;
};

// The page of a key of the work's sequence, which the cache may lack.
INLINE uint32_t page_of(const trd_attention_params &p, const trd_work &work, uint32_t key)
{
    uint64_t table = p.paging.tables + p.paging.table_stride * work.sequence;
    return load_int(table, key >> p.paging.page_shift);
}

INLINE Place place_of(const trd_attention_params &p, const trd_work &work, uint32_t key)
{
    bool present = key >= work.begin && key < work.end;
    if (layout_kind == TRD_LAYOUT_DENSE)
        return {work.sequence, work.first_key + key, present};
    uint32_t page = present ? page_of(p, work, key) : ~0U;
    return {page, key & ((1U << p.paging.page_shift) - 1), page < p.paging.pages};
}

// `column` is a multiple of 4 in these three. What does not exist is zeros.
INLINE Quad query_quad(const trd_attention_params &p, const trd_work &work, uint32_t row,
                       uint32_t column)
{
    Row head = dense_row(trd_row_address(p.batch, work, p.q, row), width, q_type, expects_quads());
    return row < work.rows && column < width ? head.load(column) : 0;
}

// These two give the bits, of kv_type, so that many loads can be under way before one is used.
INLINE uint4 key_bits(const trd_attention_params &p, const trd_work &work, Place place,
                      uint32_t column)
{
    uint64_t address = trd_cache_address(p.k, place.outer, place.token, work.kv_head);
    uint32_t run = 16 / size_of(kv_type);
    if (layout_kind == TRD_LAYOUT_SPLIT)
        address += (p.k.column_stride - 16) * (column / run);
    Row head = dense_row(address, width, kv_type, expects_quads());
    return place.present && column < width ? head.load_bits(column) : uint4{};
}

INLINE uint4 value_bits(const trd_attention_params &p, const trd_work &work, Place place,
                        uint32_t column)
{
    bool split = layout_kind == TRD_LAYOUT_SPLIT;
    Row head = {trd_cache_address(p.v, place.outer, place.token, work.kv_head),
                split ? p.v.column_stride : size_of(kv_type), value_width, kv_type,
                !split && expects_quads()};
    return place.present && column < value_width ? head.load_bits(column) : uint4{};
}
