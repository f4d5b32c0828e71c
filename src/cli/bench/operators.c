// Benchmarks of products, dequantizing and norms.
#include "cli/bench/rig.h"
#include "common/fail.h"
#include "common/numbers.h"
#include "treadle/experimental.h"

// A product with at most this many rows is bound by reading its weights.
enum { FEW_ROWS = 256 };

// The bytes that a file takes for a matrix; for bitsandbytes, with a scale for every 64 weights.
static trd_status file_bytes(const trd_bench *bench, int64_t outputs, int64_t inputs, double *bytes,
                             trd_error *error)
{
    uint64_t size = (uint64_t)(outputs * inputs) * trd_type_size(trd_rig_type(bench));
    if (bench->format)
        TRD_TRY(trd_format_size(bench->format, outputs, inputs, &size, error));
    trd_format format = bench->format;
    bool in_blocks = format >= TRD_FORMAT_NF4 && format <= TRD_FORMAT_BLOCKWISE8;
    int64_t scales = format == TRD_FORMAT_INT8 ? outputs
                     : in_blocks               ? trd_ceil_div(outputs * inputs, 64)
                                               : 0;
    *bytes = (double)size + (double)scales * sizeof(float);
    return TRD_OK;
}

static void turn_product(const trd_rig *rig, trd_op *op, size_t turn)
{
    trd_gated_matmul_desc *desc = (trd_gated_matmul_desc *)op;
    desc->matmul.weights = rig->weights.items[turn];
    if (rig->bench->options & TRD_BENCH_GATED)
        desc->up = rig->weights.items[rig->weights.count - 1 - turn];
}

static void describe_product(trd_rig *rig, trd_normed_matmul_desc *desc)
{
    const int64_t *sizes = rig->bench->sizes;
    unsigned options = rig->bench->options;
    trd_matmul_desc *product = &desc->product.matmul;
    trd_type type = trd_rig_type(rig->bench);
    if (options & TRD_BENCH_NORMED) {
        trd_op_init(&product->op, TRD_OP_NORMED_MATMUL, sizeof *desc);
        desc->norm_weight = trd_rig_tensor(rig, TRD_F32, 1, sizes + 2, NULL);
    } else if (options & TRD_BENCH_GATED) {
        trd_op_init(&product->op, TRD_OP_GATED_MATMUL, sizeof desc->product);
    } else {
        trd_op_init(&product->op, TRD_OP_MATMUL, sizeof *product);
    }
    product->x = trd_rig_tensor(rig, options & TRD_BENCH_NORMED ? TRD_F32 : type, 2,
                                (int64_t[]){sizes[0], sizes[2]}, NULL);
    product->out =
        trd_rig_tensor(rig, options & TRD_BENCH_RESIDUAL ? TRD_F32 : type, 2, sizes, NULL);
    product->quantize_x = rig->bench->precision == TRD_NONE; // as in a model
    if (options & TRD_BENCH_RESIDUAL)
        product->residual = product->out;
    if (options & TRD_BENCH_GATED)
        product->activation = TRD_ACTIVATION_SILU;
}

trd_status trd_bench_matmul(const trd_bench *bench, trd_error *error)
{
    int64_t rows = bench->sizes[0], outputs = bench->sizes[1], inputs = bench->sizes[2];
    size_t matrices = bench->options & TRD_BENCH_GATED ? 2 : 1;
    double bytes;
    TRD_TRY(file_bytes(bench, outputs, inputs, &bytes, error));
    bytes *= (double)matrices;
    trd_bench_result result = {0};
    result.flops = 2 * (double)(rows * outputs * inputs) * (double)matrices;
    result.bytes = rows <= FEW_ROWS ? bytes : 0;
    size_t turns =
        rows <= FEW_ROWS || bench->options & TRD_BENCH_FORMATS ? trd_rig_turns(bytes) : 1;

    trd_rig rig = {.bench = bench, .error = error};
    trd_normed_matmul_desc desc;
    describe_product(&rig, &desc);
    trd_rig_weights(&rig, outputs, inputs, matrices * turns);
    return trd_rig_finish(&rig, &desc.product.matmul.op, turn_product, turns, result);
}

static void turn_dequantize(const trd_rig *rig, trd_op *op, size_t turn)
{
    ((trd_dequantize_desc *)op)->weights = rig->weights.items[turn];
}

// It counts the bytes read and those written.
trd_status trd_bench_dequantize(const trd_bench *bench, trd_error *error)
{
    int64_t outputs = bench->sizes[0], inputs = bench->sizes[1];
    trd_type type = trd_rig_type(bench);
    trd_bench_result result = {0};
    TRD_TRY(file_bytes(bench, outputs, inputs, &result.bytes, error));
    size_t turns = trd_rig_turns(result.bytes);
    result.bytes += (double)(outputs * inputs) * (double)trd_type_size(type);

    trd_rig rig = {.bench = bench, .error = error};
    trd_dequantize_desc desc;
    trd_op_init(&desc.op, TRD_OP_DEQUANTIZE, sizeof desc);
    desc.out = trd_rig_tensor(&rig, type, 2, bench->sizes, NULL);
    trd_rig_weights(&rig, outputs, inputs, turns);
    return trd_rig_finish(&rig, &desc.op, turn_dequantize, turns, result);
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
