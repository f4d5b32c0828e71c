// How the kernels in plain arithmetic read their heads: four entries at a time, from `column` on.
// Those past a head's width are zeros.

// A key's or a value's head. One that is not `present` must not be read, and counts as zeros.
struct Head {
    uint64_t address;
    bool present;
};

Head head_at(trd_cache cache, uint key)
{
    bool present = key >= work.begin && key < work.end;
    uint outer = work.sequence, token = work.first_key + key;
    if (layout_kind != TRD_LAYOUT_DENSE) {
        uint64_t table = p.paging.tables + p.paging.table_stride * work.sequence;
        outer = uint(load_int(table, min(key, work.end - 1) >> p.paging.page_shift));
        token = key & (1u << p.paging.page_shift) - 1;
        present = present && outer < p.paging.pages;
    }
    return Head(trd_cache_address(cache, outer, token, work.kv_head), present);
}

vec4 query_quad(uint row, uint column)
{
    if (row >= work.rows || column >= width)
        return vec4(0);
    return load(dense_row(row_address(p.q, row), width, q_type, QUADS), column);
}

vec4 key_quad(Head key, uint column)
{
    if (!key.present || column >= width)
        return vec4(0);
    if (!SPLIT_CACHE)
        return load(dense_row(key.address, width, kv_type, QUADS), column);
    uint run = 16 / size_of(kv_type);
    uint64_t address = key.address + p.k.column_stride * (column / run);
    return load(dense_row(address, run, kv_type, QUADS), column % run);
}

vec4 value_quad(Head value, uint column)
{
    if (!value.present || column >= value_width)
        return vec4(0);
    return SPLIT_CACHE
               ? load(Row(value.address, p.v.column_stride, value_width, kv_type, false), column)
               : load(dense_row(value.address, value_width, kv_type, QUADS), column);
}
