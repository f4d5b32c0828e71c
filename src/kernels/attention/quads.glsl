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

// The same for the four keys from `first` on, which is a multiple of 4, with a column for each. In
// a split cache, it is the keys that lie side by side.
mat4 value_square(uint first, uint column)
{
    mat4 square;
    if (!SPLIT_CACHE || !QUADS) {
        [[unroll]] for (uint i = 0; i < 4; i++)
            square[i] = value_quad(head_at(p.v, first + i), column);
        return square;
    }
    uint start = max(first, work.begin);
    Head head = head_at(p.v, start);
    head.address -= p.v.token_stride * (start - first);
    bvec4 present = lessThan(first + uvec4(0, 1, 2, 3) - work.begin, uvec4(work.end - work.begin));
    [[unroll]] for (uint i = 0; i < 4; i++) {
        square[i] = vec4(0);
        if (head.present && any(present) && column + i < value_width)
            square[i] = load_quad(head.address + p.v.column_stride * (column + i), kv_type);
        square[i] = mix(vec4(0), square[i], present);
    }
    return transpose(square);
}
