// A product of up to 64 rows on mma.sync, with W as the `a`, so that rows come in eights. A cluster
// owns tile_m rows by tile_n lines of weights, and its groups share out the steps along the inputs.
// In a step, each warp takes 32 of the lines and a slice of the inputs. thin.h lays out the ring of
// stages, whose first weights come while the kernels ahead of this one still run. At the end, sums
// in f32 are added up within each group, and then across the cluster.
#include "kernels/matmul/cuda/thin_sums.cuh"

constexpr uint32_t STAGES = PACKED ? TRD_THIN_PACKED_STAGES : TRD_THIN_PLAIN_STAGES;

// The inputs in a step.
INLINE uint32_t depth()
{
    return Weights::SLICE * slices();
}

// A thread's part in copying x, which lies in blocks of 64 inputs, each tile_m swizzled rows. Eight
// threads take a row of a block. Past the edges, x is zeros.
class Inputs
{
  public:
    INLINE Inputs(const trd_matmul_params &p, uint32_t first_row) : p(p)
    {
        uint32_t row = modulo(threadIdx.x / 8, tile_m), chunk = threadIdx.x % 8;
        first = 64 * quotient(threadIdx.x / 8, tile_m);
        rows_left = int32_t(p.rows - first_row) - int32_t(row);
        place = 128 * (threadIdx.x / 8) + swizzled(chunk, row);
        address = p.x + uint64_t(first_row + row) * (2 * p.x_stride) + 2 * first + 16 * chunk;
    }

    INLINE void copy(uint32_t to, uint32_t step) const
    {
        uint64_t from = address + 2 * uint64_t(step * depth());
        int32_t inputs_left = int32_t(p.inputs - step * depth() - first);
        uint32_t copiers = 1 << (31 - __clz(tile_threads)); // a power of two, like tile_m
        if (threadIdx.x >= copiers)
            return;
        EACH (i, 8) {
            uint32_t done = i * copiers / 8; // rows of blocks
            uint32_t down = done & (tile_m - 1), along = 64 * (done >> __popc(tile_m - 1));
            if (along < depth())
                copy_async(to + place + 128 * done,
                           from + uint64_t(down) * (2 * p.x_stride) + 2 * along,
                           int32_t(down) < rows_left && int32_t(along) < inputs_left);
        }
    }

  private:
    const trd_matmul_params &p;
    uint64_t address;
    uint32_t place, first;
    int32_t rows_left;
};

INLINE void multiply(Sums &sums, const Weights &w, const char *x)
{
    EACH (unit, Weights::UNITS) {
        uint4 a[2][2];
        w.fragments(0, unit, a[0]);
        w.fragments(1, unit, a[1]);
        EACH (j, MOST_EIGHTS) {
            if (8 * j >= tile_m)
                continue;
            uint4 b = Weights::load_x(x + 128 * (unit / 2 * tile_m + 8 * j), unit);
            EACH (i, 4)
                multiply_add(sums[i % 2][j], a[i % 2][i / 2],
                             i < 2 ? uint2{b.x, b.y} : uint2{b.z, b.w}, x_type);
        }
    }
}

KERNEL(512) thin(PARAMS(trd_matmul_params) p)
{
    uint32_t warp = warp_index(), warps = tile_threads / WARP;
    uint32_t part = quotient(warp, slices()), slice = modulo(warp, slices());
    uint32_t split_bits = __popc(cluster_size() - 1), index = blockIdx.x >> split_bits;
    uint32_t down = quotient(p.rows + tile_m - 1, tile_m); // groups that run together share weights
    Tile tile = {index % down * tile_m, index / down * (tile_n >> gated),
                 blockIdx.x - (index << split_bits), split_bits};
    uint32_t steps = quotient(p.inputs + depth() - 1, depth());
    uint32_t begin = steps * tile.rank >> split_bits, end = steps * (tile.rank + 1) >> split_bits;

    uint32_t stage_bytes = trd_thin_stage_bytes(w_coding, tile_m, depth(), warps);
    uint32_t ring = shared_address(dynamic_shared());
    uint32_t my_weights = 2 * tile_m * depth() + warp * trd_thin_weight_bytes(w_coding);
    uint32_t sum_bytes = trd_thin_sum_bytes(tile_m, tile_n);
    char *rest = dynamic_shared() + max(STAGES * stage_bytes, slices() * sum_bytes);
    Inbox inbox = {reinterpret_cast<uint64_t *>(rest + sum_bytes),
                   reinterpret_cast<float4 *>(rest)};
    Weights w(p, tile.first_output + part * (TRD_THIN_LINES >> gated),
              reinterpret_cast<float *>(inbox.barrier + 1));
    Inputs x(p, tile.first_row);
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
    if (split_bits)
        inbox.open();
    wait_for_earlier();
#pragma unroll 1
    for (uint32_t stage = 0; stage < STAGES; stage++) {
        if (begin + stage < end)
            x.copy(ring + stage * stage_bytes, begin + stage);
        close_batch();
    }

    Results results(p, tile, threadIdx.x);
    Sums sums = {};
#pragma unroll 1
    for (uint32_t step = begin, stage = 0, last = 0; step < end; step++) {
        wait_for_batches<STAGES - 2>();
        __syncthreads(); // this stage is full, and the last one has been read
        if (step != begin) {
            if (step - 1 + STAGES < end) {
                x.copy(ring + last * stage_bytes, step - 1 + STAGES);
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

    __syncthreads(); // the ring has been read
    put_sums(sums, part, slice);
    __syncthreads(); // every warp's sums are written
    if (split_bits) {
        send_totals(tile, inbox);
        inbox.receive();
    }
#pragma unroll 1
    for (uint32_t i = threadIdx.x + tile_threads; results.owned; i += tile_threads) {
        Results next(p, tile, i);
        if (results.exist)
            results.finish(p, tile, inbox);
        results = next;
    }
    __syncwarp();
    if (split_bits)
        inbox.close();
}
