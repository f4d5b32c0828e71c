// A product of up to 64 rows on mma.sync, with W as the `a`, so that rows come in eights. A cluster
// owns tile_m rows by tile_n lines of weights, and its groups share out the steps of tile_k inputs.
// In a step, each warp takes 32 of the lines and a slice of the inputs. thin.h lays out the ring of
// stages, whose first weights come while the kernels ahead of this one still run. At the end, sums
// in f32 are added up within each group, and then across the cluster.
#include "kernels/cuda/activations.cuh"
#include "kernels/cuda/cluster.cuh"
#include "kernels/cuda/streams.cuh"
#include "kernels/matmul/cuda/thin_weights.cuh"

constexpr uint32_t STAGES = PACKED ? TRD_THIN_PACKED_STAGES : TRD_THIN_PLAIN_STAGES;
constexpr uint32_t MOST_EIGHTS = 8, MOST_SPLITS = TRD_THIN_MOST_SPLITS;

using Sums = float[2][MOST_EIGHTS][4]; // by panel and eight rows

INLINE uint32_t tile_outputs()
{
    return tile_n >> gated;
}

INLINE uint32_t slices()
{
    return tile_k / Weights::SLICE;
}

// x lies in blocks of 64 inputs, each tile_m swizzled rows. Past the edges, it is zeros.
INLINE void copy_x(const trd_matmul_params &p, uint32_t to, uint32_t first_row, uint32_t step)
{
    uint32_t chunks = tile_k / 8, chunk = modulo(threadIdx.x, chunks),
             top = quotient(threadIdx.x, chunks);
    uint32_t first = step * tile_k + 8 * chunk, apart = quotient(tile_threads, chunks);
    uint64_t from = p.x + 2 * first + uint64_t(first_row + top) * (2 * p.x_stride);
    to += chunk / 8 * tile_m * 128;
#pragma unroll
    for (uint32_t i = 0; i < 16; i++) {
        uint32_t row = top + i * apart;
        if ((i + 1) * apart <= tile_m || (i * apart < tile_m && row < tile_m))
            copy_async(to + 128 * row + swizzled(chunk % 8, row),
                       from + uint64_t(i * apart) * (2 * p.x_stride),
                       first_row + row < p.rows && first / 64 * 64 < p.inputs);
    }
}

INLINE void multiply(Sums &sums, const Weights &w, const char *x)
{
#pragma unroll
    for (uint32_t unit = 0; unit < Weights::UNITS; unit++) {
        uint4 a[2][2];
        w.fragments(0, unit, a[0]);
        w.fragments(1, unit, a[1]);
#pragma unroll
        for (uint32_t j = 0; j < MOST_EIGHTS; j++) {
            if (8 * j >= tile_m)
                continue;
            uint4 b = Weights::load_x(x + 128 * (unit / 2 * tile_m + 8 * j), unit);
#pragma unroll
            for (uint32_t i = 0; i < 4; i++)
                multiply_add(sums[i % 2][j], a[i % 2][i / 2],
                             i < 2 ? uint2{b.x, b.y} : uint2{b.z, b.w}, x_type);
        }
    }
}

// Leaves the group's sums at the start of shared memory, as rows of lines. U's come after all W's.
INLINE void add_slices(const Sums &sums, uint32_t part, uint32_t slice)
{
    uint32_t pitch = trd_thin_pitch(tile_n), lane = threadIdx.x % WARP;
    float *all = dynamic_shared<float>();
    float *mine = all + (slice * tile_m + lane % 4 * 2) * pitch + part * (TRD_THIN_LINES >> gated) +
                  lane / 4 * 2;
    __syncthreads(); // the ring has been read
#pragma unroll
    for (uint32_t i = 0; i < 4 * MOST_EIGHTS; i++) {
        uint32_t j = i / 4, panel = i / 2 % 2, odd = i % 2;
        if (8 * j < tile_m)
            *reinterpret_cast<float2 *>(mine + (8 * j + odd) * pitch +
                                        panel * (gated ? tile_n / 2 : 16)) = {
                sums[panel][j][odd], sums[panel][j][odd + 2]};
    }
    if (slices() == 1)
        return;
    __syncthreads(); // every warp's sums are written
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < tile_m * tile_n / 4; i += tile_threads) {
        float4 *first = dynamic_shared<float4>() + i + quotient(i, tile_n / 4), total = *first;
#pragma unroll
        for (uint32_t other = 1; other < 8; other++) {
            if (other >= slices())
                continue;
            float4 more = first[other * tile_m * pitch / 4];
            total = {total.x + more.x, total.y + more.y, total.z + more.z, total.w + more.w};
        }
        *first = total;
    }
}

// The total of four neighbouring sums, which every group of the cluster has at `place`.
INLINE Quad over_cluster(uint32_t place, uint32_t splits)
{
    const float4 *mine = dynamic_shared<float4>() + place;
    float4 parts[MOST_SPLITS] = {};
    if (splits == 1)
        parts[0] = *mine;
#pragma unroll
    for (uint32_t rank = 0; rank < MOST_SPLITS; rank++)
        if (splits > 1 && rank < splits)
            parts[rank] = *in_group(rank, mine);
    Quad total = 0;
#pragma unroll
    for (float4 part : parts)
        total += Quad(part.x, part.y, part.z, part.w);
    return total;
}

// The groups of the cluster each finish a share of the tile's quads of results.
INLINE void finish(const trd_matmul_params &p, uint32_t first_row, uint32_t first_output,
                   uint32_t rank, uint32_t splits)
{
    uint32_t across = tile_outputs() / 4, quads = min(tile_m, p.rows - first_row) * across;
    uint32_t share = ceil_div(quads, splits), end = min(quads, (rank + 1) * share);
    auto row_of = [&](uint32_t i) { return first_row + quotient(i, across); };
    auto output_of = [&](uint32_t i) { return first_output + 4 * modulo(i, across); };
    auto load_residual = [&](uint32_t i) {
        if (residual_type == TRD_NONE || i >= end || output_of(i) >= p.outputs)
            return uint4{};
        return load_quad_bits(element(p.residual, residual_type,
                                      uint64_t(row_of(i)) * p.residual_stride + output_of(i)),
                              residual_type);
    };
    uint32_t i = rank * share + threadIdx.x;
    uint4 residual = load_residual(i);
    if (splits > 1) { // every group's sums are written
        cluster_arrive();
        cluster_wait();
    } else {
        __syncthreads();
    }
#pragma unroll 1
    for (; i < end; i += tile_threads) {
        uint32_t row = row_of(i), output = output_of(i);
        uint32_t place = quotient(i, across) * trd_thin_pitch(tile_n) / 4 + modulo(i, across);
        Quad addend = from_bits(residual, residual_type);
        residual = load_residual(i + tile_threads);
        if (output >= p.outputs)
            continue;
        float factor = x_form == TRD_X_SCALED ? at<float>(element(p.x_factors, TRD_F32, row)) : 1;
        auto total = [&](uint32_t panel) {
            Quad sums = over_cluster(place + panel * across, splits);
            return x_type == TRD_F16 ? sums * fast_inverse(gain_of(p, panel)) * factor : sums;
        };
        Quad bias =
            bias_type == TRD_NONE ? 0 : load_quad(element(p.bias, bias_type, output), bias_type);
        Quad values = activate(total(0) + bias, activation);
        if (gated)
            values *= total(1);
        store_quad(element(p.result, out_type, uint64_t(row) * p.result_stride + output), out_type,
                   values + addend);
    }
    if (splits > 1) { // no group leaves while another reads its sums
        cluster_arrive<false>();
        cluster_wait();
    }
}

KERNEL(512) thin(PARAMS(trd_matmul_params) p)
{
    uint32_t warp = warp_index(), warps = tile_threads / WARP;
    uint32_t part = quotient(warp, slices()), slice = modulo(warp, slices());
    uint32_t splits = cluster_size(), rank = blockIdx.x % splits, tile = blockIdx.x / splits;
    uint32_t down = quotient(p.rows + tile_m - 1, tile_m); // groups that run together share weights
    uint32_t first_row = tile % down * tile_m, first_output = tile / down * tile_outputs();
    uint32_t steps = quotient(p.inputs + tile_k - 1, tile_k);
    uint32_t begin = steps * rank / splits, end = steps * (rank + 1) / splits;

    uint32_t stage_bytes = trd_thin_stage_bytes(w_coding, tile_m, tile_k, warps);
    uint32_t ring = shared_address(dynamic_shared());
    uint32_t my_weights = 2 * tile_m * tile_k + warp * trd_thin_weight_bytes(w_coding);
    Weights w(p, first_output + part * (TRD_THIN_LINES >> gated),
              dynamic_shared<float>() + STAGES * stage_bytes / 4);
    auto copy_weights = [&](uint32_t step, uint32_t stage) {
        w.copy(ring + stage * stage_bytes + my_weights, step * slices() + slice);
    };

    let_next_start();
    if (!(p.flags & TRD_W_FIXED))
        wait_for_earlier();
#pragma unroll 1
    for (uint32_t stage = 0; stage < STAGES && begin + stage < end; stage++)
        copy_weights(begin + stage, stage);
    w.load_books();
    wait_for_earlier();
#pragma unroll 1
    for (uint32_t stage = 0; stage < STAGES; stage++) {
        if (begin + stage < end)
            copy_x(p, ring + stage * stage_bytes, first_row, begin + stage);
        close_batch();
    }

    Sums sums = {};
#pragma unroll 1
    for (uint32_t step = begin, stage = 0, last = 0; step < end; step++) {
        wait_for_batches<STAGES - 2>();
        __syncthreads(); // this stage is full, and the last one has been read
        if (step != begin) {
            if (step - 1 + STAGES < end) {
                copy_x(p, ring + last * stage_bytes, first_row, step - 1 + STAGES);
                copy_weights(step - 1 + STAGES, last);
            }
            close_batch();
        }
        const char *here = dynamic_shared() + stage * stage_bytes;
        w.begin(here + my_weights);
        multiply(sums, w, here + slice * 2 * Weights::SLICE * tile_m);
        last = stage;
        stage = stage + 1 < STAGES ? stage + 1 : 0;
    }
    add_slices(sums, part, slice);
    finish(p, first_row, first_output, rank, splits);
}
