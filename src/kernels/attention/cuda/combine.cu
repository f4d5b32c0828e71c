// Merges the partial results of a call. A group owns tile_m rows of the result, and a warp shares
// out the quads of one.
#include "kernels/attention/cuda/results.cuh"

// Gives the caller a view of one partition.
INLINE void show(const trd_combine_params &p, const trd_combination &c, uint32_t partition,
                 uint64_t partial, uint32_t column)
{
    auto address = [&](trd_queries tensor) {
        return trd_query_address(tensor, c.sequence, partition, c.head);
    };
    dense_row(address(p.results), value_width, out_type, false)
        .store(column, load_quad(element(partial, TRD_F32, column), TRD_F32));
    if (column != 0)
        return;
    float2 totals = at<float2>(partial + trd_totals_offset(value_width));
    at<float>(address(p.tops)) = totals.x;
    at<float>(address(p.totals)) = totals.y;
}

KERNEL(128) combine(PARAMS(trd_combine_params) p)
{
    const trd_attention_params &call = p.call;
    uint32_t row = blockIdx.x * tile_m + threadIdx.x / WARP;
    let_next_start();
    if (ragged) // else nothing is read to find the work
        wait_for_earlier();
    trd_combination c = trd_find_combination(known_batch(call.batch), row);
    Result result = {trd_query_address(call.result, c.sequence, c.token, c.head),
                     trd_query_address(call.lse, c.sequence, c.token, c.head), false};
    auto partial = [&](uint32_t i) {
        return trd_partial_address(call.partials, c.partial + i * c.partial_step, value_width);
    };
    wait_for_earlier();
    if (!c.wanted)
        return;
#pragma unroll 1
    for (uint32_t column = threadIdx.x % WARP * 4; column < value_width; column += 4 * WARP) {
        Part whole = join_parts<16>(c.parts, [&](uint32_t i) {
            float4 quad = at<float4>(element(partial(i), TRD_F32, column));
            float2 totals = at<float2>(partial(i) + trd_totals_offset(value_width));
            return Part{Quad(quad.x, quad.y, quad.z, quad.w) * totals.y, totals.x, totals.y};
        });
        result.store(column, whole, 1);
#pragma unroll 1
        for (uint32_t i = 0; call.batch.partitions && i < c.parts; i++)
            show(p, c, i, partial(i), column);
    }
}
