// What the kernels that attend share: the group's work, and where its heads and results lie. A tile
// has TILE_M rows, and takes TILE_K keys in a step.
#include "kernels/attention/params.h"

STORED_PARAMS(trd_attention_params);
#define p stored.block

#define trd_int_at(address, index, otherwise)                                                      \
    load_optional_int(address, index, otherwise, uint64_t(stored))
#include "kernels/attention/work.h"

const bool SPLIT_CACHE = layout_kind == TRD_LAYOUT_SPLIT;

trd_work work;

uint query_of(uint row)
{
    return (work.first_row + row) / p.batch.heads_per_kv;
}

uint head_of(uint row)
{
    return work.kv_head * p.batch.heads_per_kv + (work.first_row + row) % p.batch.heads_per_kv;
}

uint64_t row_address(trd_queries tensor, uint row)
{
    return trd_query_address(tensor, work.sequence, work.first_query + query_of(row), head_of(row));
}

// A key's or a value's head. One that is not `present` must not be read, and counts as zeros.
struct Head {
    uint64_t address;
    bool present;
};

// With a `count` above 1, the first of that many keys in one page, of which some may be present.
Head head_at(trd_cache cache, uint key, uint count)
{
    bool present = key + count > work.begin && key < work.end;
    uint outer = work.sequence, token = work.first_key + key;
    if (layout_kind != TRD_LAYOUT_DENSE) {
        uint64_t table = p.paging.tables + p.paging.table_stride * work.sequence;
        outer = uint(load_int(table, min(key, work.end - 1) >> p.paging.page_shift));
        token = key & (1u << p.paging.page_shift) - 1;
        present = present && outer < p.paging.pages;
    }
    return Head(trd_cache_address(cache, outer, token, work.kv_head), present);
}

// Four entries of a head, from `column` on. Those past its width are zeros.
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
    uint run = 16 / size_of(kv_type);
    return SPLIT_CACHE ? load(dense_row(key.address + p.k.column_stride * (column / run), run,
                                        kv_type, QUADS),
                              column % run)
                       : load(dense_row(key.address, width, kv_type, QUADS), column);
}

vec4 value_quad(Head value, uint column)
{
    if (!value.present || column >= value_width)
        return vec4(0);
    return SPLIT_CACHE
               ? load(Row(value.address, p.v.column_stride, value_width, kv_type, false), column)
               : load(dense_row(value.address, value_width, kv_type, QUADS), column);
}

// Where a row's results go: among the partial ones, or straight to the caller.
uint64_t result_address(uint row)
{
    return work.is_partial ? trd_partial_address(p.partials, work.partial + row, value_width)
                           : row_address(p.result, row);
}

// What turns a row's weighted sums of values into its results.
float result_factor(float total, float scale)
{
    return total == 0 ? 0 : scale * p.v_scale / total;
}

void store_result(uint64_t address, uint column, vec4 quad)
{
    if (column < value_width && work.is_partial)
        store_quad(element(address, TRD_F32, column), TRD_F32, quad);
    else if (column < value_width)
        store(dense_row(address, value_width, out_type, QUADS), column, quad);
}

// `total` is the sum of the row's weights, each of which is exp(score - top).
void store_totals(uint row, float top, float total)
{
    top = total == 0 ? -INFINITY : top;
    if (work.is_partial)
        store_quad(result_address(row) + trd_totals_offset(value_width), TRD_F32,
                   vec4(top, total, 0, 0));
    else if (with_lse != 0)
        store_one(row_address(p.lse, row), TRD_F32, total == 0 ? top : top + log(total));
}
