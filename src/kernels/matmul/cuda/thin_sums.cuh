// Adding up the sums of thin.cu, and making results of them. A group's warps leave theirs in shared
// memory, as rows of lines in which U's come after all of W's. In a cluster, each group owns a run
// of the rows, and the others send it their totals for those.
#pragma once

#include "kernels/cuda/activations.cuh"
#include "kernels/cuda/inbox.cuh"
#include "kernels/matmul/cuda/thin_weights.cuh"

constexpr uint32_t MOST_EIGHTS = 8, MOST_SLICES = 8;

using Sums = float[2][MOST_EIGHTS][4]; // by panel and eight rows

INLINE uint32_t slices()
{
    return quotient(tile_threads, tile_n);
}

// A cluster's tile, and this group's place among the 2^split_bits that share it.
struct Tile {
    uint32_t first_row, first_output, rank, split_bits;

    INLINE uint32_t rows_each() const
    {
        return tile_m >> split_bits;
    }
};

INLINE void put_sums(const Sums &sums, uint32_t part, uint32_t slice)
{
    uint32_t pitch = trd_thin_pitch(tile_n), lane = threadIdx.x % WARP;
    float *mine = dynamic_shared<float>() + (slice * tile_m + lane % 4 * 2) * pitch +
                  part * (TRD_THIN_LINES >> gated) + lane / 4 * 2;
    EACH (i, 4 * MOST_EIGHTS) {
        uint32_t j = i / 4, panel = i / 2 % 2, odd = i % 2;
        float *pair = mine + (8 * j + odd) * pitch + panel * (gated ? tile_n / 2 : 16);
        if (8 * j < tile_m)
            *reinterpret_cast<float2 *>(pair) = {sums[panel][j][odd], sums[panel][j][odd + 2]};
    }
}

INLINE Quad quad_in(float4 values)
{
    return Quad(values.x, values.y, values.z, values.w);
}

// The group's total for a row's quad of lines.
INLINE Quad over_slices(uint32_t row, uint32_t quad)
{
    uint32_t pitch = trd_thin_pitch(tile_n) / 4;
    const float4 *first = dynamic_shared<float4>() + row * pitch + quad;
    Quad total = quad_in(*first);
    EACH (slice, MOST_SLICES)
        if (slice > 0 && slice < slices())
            total += quad_in(first[slice * tile_m * pitch]);
    return total;
}

INLINE void send_totals(Tile tile, Inbox inbox)
{
    uint32_t quads = tile_n / 4, pitch = trd_thin_pitch(tile_n) / 4;
#pragma unroll 2
    for (uint32_t i = threadIdx.x; slices() > 1 && i < tile_m * quads; i += tile_threads) {
        uint32_t row = quotient(i, quads), quad = modulo(i, quads);
        Quad total = over_slices(row, quad);
        dynamic_shared<float4>()[row * pitch + quad] = {total[0], total[1], total[2], total[3]};
    }
    inbox.send(dynamic_shared<float4>(), tile.rows_each() * pitch, tile.rank, 1 << tile.split_bits);
}

// The cluster's total for a quad of one of the group's rows.
INLINE Quad over_groups(Tile tile, Inbox inbox, uint32_t row, uint32_t quad)
{
    uint32_t pitch = trd_thin_pitch(tile_n) / 4;
    const float4 *own = dynamic_shared<float4>() + row * pitch + quad;
    const float4 *sent = inbox.room + (row - tile.rank * tile.rows_each()) * pitch + quad;
    Quad total = 0;
    EACH (group, TRD_THIN_MOST_SPLITS)
        if (group >> tile.split_bits == 0)
            total += quad_in(*(group == tile.rank ? own : sent + group * tile.rows_each() * pitch));
    return total;
}

// Number `index` of the quads of results that the group owns. Its residual is loaded at once, to be
// there by the time that the sums are.
struct Results {
    uint32_t row, quad; // within the tile
    bool owned, exist;
    uint4 residual = {};

    INLINE Results(const trd_matmul_params &p, Tile tile, uint32_t index)
    {
        uint32_t across = (tile_n >> gated) / 4;
        row = tile.rank * tile.rows_each() + quotient(index, across);
        quad = modulo(index, across);
        owned = row < min((tile.rank + 1) * tile.rows_each(), p.rows - tile.first_row);
        exist = owned && tile.first_output + 4 * quad < p.outputs;
        if (exist && residual_type != TRD_NONE)
            residual = load_quad_bits(in(tile, p.residual, residual_type, p.residual_stride),
                                      residual_type);
    }

    INLINE void finish(const trd_matmul_params &p, Tile tile, Inbox inbox) const
    {
        float factor = x_form == TRD_X_SCALED
                           ? at<float>(element(p.x_factors, TRD_F32, tile.first_row + row))
                           : 1;
        auto total = [&](uint32_t panel) {
            uint32_t place = quad + panel * tile_n / 8;
            Quad sums =
                tile.split_bits ? over_groups(tile, inbox, row, place) : over_slices(row, place);
            return x_type == TRD_F16 ? sums * fast_inverse(gain_of(p, panel)) * factor : sums;
        };
        Quad values = total(0);
        if (bias_type != TRD_NONE)
            values += load_quad(in(tile, p.bias, bias_type, 0), bias_type);
        values = activate(values, activation);
        if (gated)
            values *= total(1);
        if (residual_type != TRD_NONE)
            values += from_bits(residual, residual_type);
        store_quad(in(tile, p.result, out_type, p.result_stride), out_type, values);
    }

  private:
    INLINE uint64_t in(Tile tile, uint64_t address, uint32_t type, uint32_t stride) const
    {
        return element(address, type,
                       uint64_t(tile.first_row + row) * stride + (tile.first_output + 4 * quad));
    }
};
