// Benchmarks of single operators.
#include "cli/bench/rig.h"
#include "common/fail.h"
#include "common/numbers.h"
#include "treadle/experimental.h"

// A product with at most this many rows is bound by reading its weights, so those rotate through
// more memory than a cache holds.
enum { FEW_ROWS = 256, PAST_CACHE = 256 << 20, MAX_TURNS = 128 };

static trd_type type_of(const trd_bench *bench)
{
    return bench->precision ? bench->precision : TRD_F16;
}

static void turn_weights(const trd_rig *rig, trd_op *op, size_t turn)
{
    trd_gated_matmul_desc *desc = (trd_gated_matmul_desc *)op;
    desc->matmul.weights = rig->weights.items[turn];
    desc->up = rig->weights.items[rig->weights.count - 1 - turn];
}

static trd_status time_product(const trd_bench *bench, uint32_t kind, bool residual,
                               trd_error *error)
{
    int64_t rows = bench->sizes[0], outputs = bench->sizes[1], inputs = bench->sizes[2];
    size_t matrices = kind == TRD_OP_GATED_MATMUL ? 2 : 1;
    trd_bench_result result = {.type = type_of(bench)};
    int64_t weights = (int64_t)matrices * outputs * inputs;
    int64_t bytes = weights * (int64_t)trd_type_size(result.type);
    result.flops = 2 * (double)rows * (double)weights;
    result.bytes = rows <= FEW_ROWS ? (double)bytes : 0;
    size_t turns =
        rows <= FEW_ROWS ? (size_t)trd_min(trd_ceil_div(PAST_CACHE, bytes), MAX_TURNS) : 1;

    trd_rig rig = {.bench = bench, .error = error};
    trd_gated_matmul_desc desc;
    trd_op_init(&desc.matmul.op, kind, matrices == 2 ? sizeof desc : sizeof desc.matmul);
    desc.matmul.x = trd_rig_tensor(&rig, result.type, 2, (int64_t[]){rows, inputs}, NULL);
    desc.matmul.out =
        trd_rig_tensor(&rig, residual ? TRD_F32 : result.type, 2, (int64_t[]){rows, outputs}, NULL);
    if (residual)
        desc.matmul.residual = desc.matmul.out;
    if (matrices == 2)
        desc.matmul.activation = TRD_ACTIVATION_SILU;
    trd_rig_weights(&rig, result.type, outputs, inputs, matrices * turns);
    return trd_rig_finish(&rig, &desc.matmul.op, turn_weights, turns, result);
}

trd_status trd_bench_matmul(const trd_bench *bench, trd_error *error)
{
    return time_product(bench, TRD_OP_MATMUL, false, error);
}

trd_status trd_bench_residual_matmul(const trd_bench *bench, trd_error *error)
{
    return time_product(bench, TRD_OP_MATMUL, true, error);
}

trd_status trd_bench_gated_matmul(const trd_bench *bench, trd_error *error)
{
    return time_product(bench, TRD_OP_GATED_MATMUL, false, error);
}

static trd_status time_attention(const trd_bench *bench, bool causal, trd_error *error)
{
    int64_t sequences = bench->sizes[0], length = bench->sizes[3], width = bench->sizes[4];
    int64_t q_shape[] = {sequences * length, bench->sizes[1], width};
    int64_t kv_shape[] = {sequences * length, bench->sizes[2], width};
    trd_bench_result result = {.type = type_of(bench)};
    result.flops = (causal ? 2 : 4) * (double)(q_shape[0] * q_shape[1]) * (double)(length * width);
    int32_t *starts = calloc((size_t)sequences + 1, sizeof *starts);
    if (!starts)
        return TRD_NO_MEMORY(error);
    for (int64_t i = 0; i <= sequences; i++)
        starts[i] = (int32_t)trd_min(i * length, INT32_MAX);

    trd_rig rig = {.bench = bench, .error = error};
    trd_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_ATTENTION, sizeof desc);
    desc.q = trd_rig_tensor(&rig, result.type, 3, q_shape, NULL);
    desc.k = trd_rig_tensor(&rig, result.type, 3, kv_shape, NULL);
    desc.v = trd_rig_tensor(&rig, result.type, 3, kv_shape, NULL);
    desc.out = trd_rig_tensor(&rig, result.type, 3, q_shape, NULL);
    desc.q_starts = trd_rig_tensor(&rig, TRD_I32, 1, (int64_t[]){sequences + 1}, starts);
    desc.causal = causal;
    free(starts);
    return trd_rig_finish(&rig, &desc.op, NULL, 1, result);
}

trd_status trd_bench_causal_attention(const trd_bench *bench, trd_error *error)
{
    return time_attention(bench, true, error);
}

trd_status trd_bench_full_attention(const trd_bench *bench, trd_error *error)
{
    return time_attention(bench, false, error);
}

// RMSNorm as a model uses it, from the f32 residual stream.
trd_status trd_bench_norm(const trd_bench *bench, trd_error *error)
{
    trd_bench_result result = {.type = type_of(bench)};
    result.bytes = (double)(bench->sizes[0] * bench->sizes[1]) *
                   (double)(sizeof(float) + trd_type_size(result.type));
    trd_rig rig = {.bench = bench, .error = error};
    trd_norm_desc desc;
    trd_op_init(&desc.op, TRD_OP_NORM, sizeof desc);
    desc.x = trd_rig_tensor(&rig, TRD_F32, 2, bench->sizes, NULL);
    desc.weight = trd_rig_tensor(&rig, TRD_F32, 1, bench->sizes + 1, NULL);
    desc.out = trd_rig_tensor(&rig, result.type, 2, bench->sizes, NULL);
    return trd_rig_finish(&rig, &desc.op, NULL, 1, result);
}
