// Joining the rows that the warps of decode.cu leave in their rings, and then those of a cluster.
// There, row r belongs to group r % parts, and the others send theirs to its inbox.
#pragma once

#include "kernels/attention/cuda/decode_shape.cuh"
#include "kernels/attention/cuda/results.cuh"
#include "kernels/cuda/bulk.cuh"
#include "kernels/cuda/cluster.cuh"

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

// A warp takes a row at a time.
struct Join {
    bool in_cluster;
    uint32_t warp;
    uint32_t row; // the next that the warp stores
    Result result;

    static INLINE uint32_t warps()
    {
        return tile_threads / WARP;
    }

    // It counts the group's threads, and the bytes that come to the inbox.
    static INLINE uint32_t barrier()
    {
        return shared_address(dynamic_shared() + room().size - 16);
    }

    INLINE void open() const
    {
        if (!in_cluster)
            return;
        if (threadIdx.x == 0)
            barrier_init(barrier(), tile_threads);
        publish_barriers();
        cluster_arrive<false>();
    }

    // The kernel calls this while it waits for its keys anyway.
    INLINE void aim(const trd_attention_params &p, trd_work work, uint32_t turn)
    {
        row = warp + turn * warps();
        if (in_cluster) {
            row = row * work.parts + work.part;
            work.is_partial = false;
        }
        result = result_of(p, work, row);
        asm volatile("" : "+l"(result.address)); // or nvcc would put it off
    }

    // Joins the group's own warps. A bulk copy must go to another group, so a row that stays is put
    // straight in the inbox. The others are sent from the place of the first warp's row.
    INLINE void exchange(const trd_work &work) const
    {
        uint32_t expected = 0; // bytes, for the rows that stay
        cluster_wait();        // all have opened
#pragma unroll 1
        for (uint32_t index = warp; index < work.rows; index += warps()) {
            uint32_t owner = index < work.parts ? index : index % work.parts;
            bool stays = owner == work.part;
            char *own = dynamic_shared() + index * room().row;
            char *place = own + room().inbox_at + work.part * room().row - owner * room().row;
            char *to = stays ? place : own;
            Part part;
#pragma unroll 1
            for (uint32_t column = 4 * lane(); column < value_width; column += 4 * WARP) {
                part = join_rows(own, room().ring, warps(), column);
                *reinterpret_cast<float4 *>(to + 4 * column) = {part.sums[0], part.sums[1],
                                                                part.sums[2], part.sums[3]};
            }
            __syncwarp(); // the totals have been read
            if (lane() == 0)
                totals_of(to) = {part.top, part.total};
            publish_shared();
            __syncwarp(); // the row is written
            if (stays)
                expected += (work.parts - 1) * room().row;
            else if (lane() == 0)
                send_to_group(owner, shared_address(place), shared_address(own), room().row,
                              barrier());
        }
        barrier_arrive_expecting(barrier(), lane() == 0 ? expected : 0);
        barrier_wait(barrier(), 0);
        cluster_arrive<false>();
    }

    INLINE void finish(const trd_attention_params &p, const trd_work &work, float scale)
    {
        __syncthreads(); // the warps' rows are written
        if (in_cluster)
            exchange(work);
        char *rows = dynamic_shared() + (in_cluster ? room().inbox_at - work.part * room().row : 0);
        uint32_t step = in_cluster ? room().row : room().ring;
        uint32_t parts = in_cluster ? work.parts : warps();
#pragma unroll 1
        for (uint32_t turn = 1; row < work.rows; turn++) {
#pragma unroll 1
            for (uint32_t column = 4 * lane(); column < value_width; column += 4 * WARP)
                result.store(column, join_rows(rows + row * room().row, step, parts, column),
                             scale);
            if (turn * warps() >= work.rows)
                break;
            aim(p, work, turn);
        }
        if (in_cluster)
            cluster_wait(); // what the group sent has come
    }
};
