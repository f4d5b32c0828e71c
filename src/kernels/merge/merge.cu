// A group owns tile_m rows, and a warp shares out the quads of one.
#include "kernels/cuda/memory.cuh"
#include "kernels/merge/params.h"
#include "kernels/merge/parts.cuh"

KERNEL(128) merge(PARAMS(trd_merge_params) p)
{
    take_turn();
    uint32_t row = blockIdx.x * tile_m + threadIdx.x / WARP;
    if (row >= p.space.count)
        return;
    Row first = row_at(p.parts, p.space, row, parts_type);
    Row result = row_at(p.result, p.space, row, out_type);
    uint64_t first_lse = row_at(p.part_lse, p.space, row, TRD_F32).address;
#pragma unroll 1
    for (uint32_t column = threadIdx.x % WARP * 4; column < p.space.width; column += 4 * WARP) {
        Part whole = join_parts<2>(p.count, [&](uint32_t i) {
            Row part = first;
            part.address += p.part_stride * i;
            return part_of(part.load(column), at<float>(first_lse + p.part_lse_stride * i), 1);
        });
        result.store(column, whole.results());
        if (with_lse && column == 0)
            at<float>(row_at(p.lse, p.space, row, TRD_F32).address) =
                lse_of(whole.top, whole.total);
    }
}
