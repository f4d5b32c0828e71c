// Benchmarks of products and norms.
#include "cli/bench/rig.h"
#include "treadle/experimental.h"

// A product with at most this many rows is bound by reading its weights.
enum { FEW_ROWS = 256 };

static void turn_weights(const trd_rig *rig, trd_op *op, size_t turn)
{
    trd_gated_matmul_desc *desc = (trd_gated_matmul_desc *)op;
    desc->matmul.weights = rig->weights.items[turn];
    desc->up = rig->weights.items[rig->weights.count - 1 - turn];
}

trd_status trd_bench_matmul(const trd_bench *bench, trd_error *error)
{
    uint32_t kind = bench->options & TRD_BENCH_GATED ? TRD_OP_GATED_MATMUL : TRD_OP_MATMUL;
    bool residual = bench->options & TRD_BENCH_RESIDUAL;
    int64_t rows = bench->sizes[0], outputs = bench->sizes[1], inputs = bench->sizes[2];
    size_t matrices = kind == TRD_OP_GATED_MATMUL ? 2 : 1;
    trd_type type = trd_rig_type(bench);
    trd_bench_result result = {0};
    int64_t weights = (int64_t)matrices * outputs * inputs;
    int64_t bytes = weights * (int64_t)trd_type_size(type);
    result.flops = 2 * (double)rows * (double)weights;
    result.bytes = rows <= FEW_ROWS ? (double)bytes : 0;
    size_t turns = rows <= FEW_ROWS ? trd_rig_turns(result.bytes) : 1;

    trd_rig rig = {.bench = bench, .error = error};
    trd_gated_matmul_desc desc;
    trd_op_init(&desc.matmul.op, kind, matrices == 2 ? sizeof desc : sizeof desc.matmul);
    desc.matmul.x = trd_rig_tensor(&rig, type, 2, (int64_t[]){rows, inputs}, NULL);
    desc.matmul.out =
        trd_rig_tensor(&rig, residual ? TRD_F32 : type, 2, (int64_t[]){rows, outputs}, NULL);
    if (residual)
        desc.matmul.residual = desc.matmul.out;
    if (matrices == 2)
        desc.matmul.activation = TRD_ACTIVATION_SILU;
    trd_rig_weights(&rig, type, outputs, inputs, matrices * turns);
    return trd_rig_finish(&rig, &desc.matmul.op, turn_weights, turns, result);
}

// RMSNorm as a model uses it, from the f32 residual stream.
trd_status trd_bench_norm(const trd_bench *bench, trd_error *error)
{
    trd_type type = trd_rig_type(bench);
    trd_bench_result result = {0};
    result.bytes =
        (double)(bench->sizes[0] * bench->sizes[1]) * (double)(sizeof(float) + trd_type_size(type));
    trd_rig rig = {.bench = bench, .error = error};
    trd_norm_desc desc;
    trd_op_init(&desc.op, TRD_OP_NORM, sizeof desc);
    desc.x = trd_rig_tensor(&rig, TRD_F32, 2, bench->sizes, NULL);
    desc.weight = trd_rig_tensor(&rig, TRD_F32, 1, bench->sizes + 1, NULL);
    desc.out = trd_rig_tensor(&rig, type, 2, bench->sizes, NULL);
    return trd_rig_finish(&rig, &desc.op, NULL, 1, result);
}
