// Joining the rows that the warps of decode.cu leave in their rings, and then those of a cluster.
// There, row r belongs to group r % parts, and the others send theirs to its inbox.
#pragma once

#include "kernels/attention/cuda/decode_stream.cuh"
#include "kernels/attention/cuda/results.cuh"
#include "kernels/cuda/cluster.cuh"

INLINE float2 &totals_of(char *row)
{
    return *reinterpret_cast<float2 *>(row + room().row - 16);
}

// Four columns of `count` rows that are `step` bytes apart.
INLINE Part join_rows(char *first, uint32_t step, uint32_t count, uint32_t column)
{
    float2 *first_totals = &totals_of(first);
    return join_parts<8>(count, [&](uint32_t i) {
        float4 sums = *reinterpret_cast<float4 *>(first + i * step + 4 * column);
        float2 totals = first_totals[i * (step / 8)];
        return Part{Quad(sums.x, sums.y, sums.z, sums.w), totals.x, totals.y};
    });
}

// A warp takes a row at a time. The threads of a cluster have arrived once, as they began.
INLINE void join_and_store(const trd_attention_params &p, trd_work work, uint32_t warp,
                           bool in_cluster, float scale)
{
    uint32_t warps = tile_threads / WARP;
    char *rows = dynamic_shared(), *inbox = rows + room().inbox_at;
    uint32_t first = 0, apart = 1; // the rows that the group stores
    uint32_t row_step = room().row, part_step = room().ring, parts = warps;
    __syncthreads(); // the warps' rows are written
    if (in_cluster) {
        cluster_wait();
#pragma unroll 1
        for (uint32_t row = warp; row < work.rows; row += warps) {
            uint32_t owner = row % work.parts;
            char *to = in_group(owner, inbox + (row - owner + work.part) * room().row);
#pragma unroll 1
            for (uint32_t column = 4 * lane(); column < value_width; column += 4 * WARP) {
                Part part = join_rows(rows + row * row_step, part_step, parts, column);
                *reinterpret_cast<float4 *>(to + 4 * column) = {part.sums[0], part.sums[1],
                                                                part.sums[2], part.sums[3]};
                if (column == 0)
                    totals_of(to) = {part.top, part.total};
            }
        }
        cluster_arrive();
        first = work.part;
        apart = parts = work.parts;
        rows = inbox - first * room().row;
        part_step = room().row;
        work.is_partial = false;
    }
    uint32_t row = first + warp * apart;
    Result result = result_of(p, work, row);
    if (in_cluster)
        cluster_wait(); // the inbox is written
#pragma unroll 1
    while (row < work.rows) {
#pragma unroll 1
        for (uint32_t column = 4 * lane(); column < value_width; column += 4 * WARP)
            result.store(column, join_rows(rows + row * row_step, part_step, parts, column), scale);
        row += warps * apart;
        if (row < work.rows)
            result = result_of(p, work, row);
    }
}
