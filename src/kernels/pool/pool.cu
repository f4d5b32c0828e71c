// Reduces a sequence's tokens to one row, in f32. A group owns tile_n columns of one sequence. Its
// threads form slices of a quad each; a slice takes its turn of the tokens, and shared memory
// combines the slices.
#include "kernels/cuda/memory.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/pool/params.h"

constexpr uint32_t THREADS = 256;

INLINE Quad combine(Quad a, Quad b)
{
    if (pooling != TRD_POOL_MAX)
        return a + b;
    return quad_of([&](uint32_t i) { return a[i] > b[i] || isnan(a[i]) ? a[i] : b[i]; });
}

// What the combined tokens are divided by. Token j of the sequence weighs j + 1 in a weighted mean.
INLINE float divisor(float skipped, float count)
{
    if (pooling == TRD_POOL_WEIGHTED_MEAN)
        return count * (skipped + (count + 1) / 2);
    return pooling == TRD_POOL_MEAN ? count : pooling == TRD_POOL_MEAN_SQRT ? sqrtf(count) : 1;
}

INLINE int32_t clamp(int32_t value, int32_t least, int32_t most)
{
    return min(max(value, least), most);
}

KERNEL(THREADS) pool(PARAMS(trd_pool_params) p)
{
    take_turn();
    auto [lanes, team, lane] = Team(tile_n / 4);
    uint32_t slices = quotient(THREADS, lanes), across = tiles_across(p.width);
    uint32_t sequence = blockIdx.x / across;
    uint32_t column = blockIdx.x % across * tile_n + lane * 4;
    int32_t start = clamp(load_int(p.starts, sequence), 0, p.tokens);
    int32_t end = clamp(load_int(p.starts, sequence + 1), start, p.tokens);
    int32_t begin = start + clamp(trd_int_at(p.skip, sequence, 0), 0, end - start);
    if (pooling == TRD_POOL_FIRST)
        end = begin + min(end - begin, 1);
    if (pooling == TRD_POOL_LAST)
        begin = max(begin, end - 1);

    Quad total = pooling == TRD_POOL_MAX ? -INFINITY : 0;
    for (uint32_t token = begin + team; column < p.width && token < end; token += slices) {
        Quad quad =
            Row{p.x + p.x_stride * token, p.x_step, p.width, x_type, expects_quads()}.load(column);
        total = combine(total,
                        pooling == TRD_POOL_WEIGHTED_MEAN ? quad * float(token - start + 1) : quad);
    }
    __shared__ Quad partial[THREADS];
    partial[threadIdx.x] = total;
    __syncthreads(); // every slice has its total
    if (threadIdx.x >= lanes || column >= p.width)
        return;
    for (uint32_t slice = 1; slice < slices; slice++)
        total = combine(total, partial[slice * lanes + threadIdx.x]);
    Row result = {p.result + p.result_stride * sequence, p.result_step, p.width, out_type,
                  expects_quads()};
    result.store(column, end > begin ? total / divisor(begin - start, end - begin) : 0);
}
