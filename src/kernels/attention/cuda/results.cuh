// Where a row's results go: among the partial ones, or straight to the caller.
#pragma once

#include "kernels/attention/cuda/batch.cuh"
#include "kernels/merge/parts.cuh"

struct Result {
    uint64_t address, lse;
    bool is_partial;

    // `column` is a multiple of 4 below value_width.
    INLINE void store(uint32_t column, Quad quad) const
    {
        if (is_partial)
            store_quad(element(address, TRD_F32, column), TRD_F32, quad);
        else
            dense_row(address, value_width, out_type, expects_quads()).store(column, quad);
    }

    // `total` is the sum of the row's weights, each of which is exp(score - top).
    INLINE void store_totals(float top, float total) const
    {
        if (is_partial)
            at<float2>(address + trd_totals_offset(value_width)) = {total == 0 ? -INFINITY : top,
                                                                    total};
        else if (with_lse)
            at<float>(lse) = lse_of(top, total);
    }

    // Both, the second with the row's first quad.
    INLINE void store(uint32_t column, const Part &part, float scale) const
    {
        store(column, part.results() * scale);
        if (column == 0)
            store_totals(part.top, part.total);
    }
};

// For one of the group's rows. Its results are its sums times p.v_scale / total, or 0 for no total.
INLINE Result result_of(const trd_attention_params &p, const trd_work &work, uint32_t row)
{
    return {work.is_partial ? trd_partial_address(p.partials, work.partial + row, value_width)
                            : trd_row_address(p.batch, work, p.result, row),
            trd_row_address(p.batch, work, p.lse, row), work.is_partial};
}
