// The operators, but for those of treadle/attention.h. Each is a descriptor, run by the functions
// of treadle/launch.h.
//
//     trd_matmul_desc layer;                                 // y = gelu(x W' + b)
//     trd_op_init(&layer.op, TRD_OP_MATMUL, sizeof layer);
//     layer.x = x;
//     layer.weights = w;
//     layer.bias = b;
//     layer.activation = TRD_ACTIVATION_GELU;
//     layer.out = y;
//     trd_launch(device, NULL, &layer.op, &error);
//
// Unless an operator says otherwise:
// - Tensors are f32, f16 or bf16 in any mix, with any strides. Sums are taken in f32, and results
//   are rounded to nearest even.
// - Each output row is within a relative distance of the exact result, by the Euclidean norm, that
//   is set by the coarsest type among the activations: 1e-5 for f32, 2e-3 for f16, 1e-2 for bf16.
// - The same call on the same device gives the same bits.
// - An output may be exactly the view of an input where the operator says "in place". It must not
//   overlap an input in any other way, nor itself.
// - An axis holds fewer than 2^31 entries, and so do the rows of a tensor in all.
#ifndef TREADLE_OPERATORS_H
#define TREADLE_OPERATORS_H

#include "treadle/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TRD_OP_ELEMENTWISE = 1,
    TRD_OP_SOFTMAX = 2,
    TRD_OP_NORM = 3,
    TRD_OP_ROPE = 4,
    TRD_OP_GATHER = 5,
    TRD_OP_POOL = 6,
    TRD_OP_MATMUL = 7,
    // 8 to 12 are in treadle/attention.h.
    TRD_OP_DEQUANTIZE = 13,
};

typedef enum trd_function {
    TRD_FUNCTION_COPY = 0,      // a, cast to the type of `out`; within one type, i32 too, its bits
    TRD_FUNCTION_ADD = 1,       // a + b
    TRD_FUNCTION_MUL = 2,       // a * b
    TRD_FUNCTION_SCALE = 3,     // a * scale
    TRD_FUNCTION_SILU = 4,      // a / (1 + exp(-a))
    TRD_FUNCTION_GELU = 5,      // a * (1 + erf(a / sqrt(2))) / 2
    TRD_FUNCTION_GELU_TANH = 6, // a * (1 + tanh(sqrt(2 / pi) * (a + 0.044715 a^3))) / 2
    TRD_FUNCTION_SILU_MUL = 7,  // silu(a) * b
    TRD_FUNCTION_UNSCALE = 8,   // a / scale, for a scale that is finite and not 0
} trd_function;

// out = function(a, b), element by element. The inputs broadcast to the shape of `out` as in NumPy.
// With COPY, SCALE and UNSCALE, `a` and `out` may be FP8. Works in place.
typedef struct trd_elementwise_desc {
    trd_op op;
    trd_tensor a;
    trd_tensor b; // for the functions that take it
    trd_tensor out;
    trd_function function; // default TRD_FUNCTION_COPY
    float scale;           // default 1
} trd_elementwise_desc;

// out = softmax(scale * x) over the last axis. An entry of -inf gives 0 whatever the scale, so a
// row of them gives zeros. Works in place.
typedef struct trd_softmax_desc {
    trd_op op;
    trd_tensor x;
    trd_tensor out;
    float scale; // default 1
} trd_softmax_desc;

typedef enum trd_norm {
    TRD_NORM_RMS = 0,   // x / sqrt(mean(x^2) + epsilon)
    TRD_NORM_LAYER = 1, // (x - mean(x)) / sqrt(variance(x) + epsilon)
} trd_norm;

// out = norm(x) * weight + bias over the last axis. Works in place.
typedef struct trd_norm_desc {
    trd_op op;
    trd_tensor x;      // [..., width]
    trd_tensor weight; // optional [width], with no gaps
    trd_tensor bias;   // likewise
    trd_tensor out;
    trd_tensor out_copy; // optional: receives the result too, usually in a narrower type
    trd_norm norm;       // default TRD_NORM_RMS
    float epsilon;       // default 1e-6
} trd_norm_desc;

typedef enum trd_rope_pairs {
    TRD_ROPE_HALVES = 0,     // pair i is (i, i + rotated / 2), as in GPT-NeoX and Qwen
    TRD_ROPE_NEIGHBOURS = 1, // pair i is (2i, 2i + 1), as in GPT-J and Llama's GGUF files
} trd_rope_pairs;

// Rotary position embedding: pair i of each head, (a, b), becomes (a cos t - b sin t,
// a sin t + b cos t), where t = position * frequency_scale * base^(-2i / rotated). Angles are as
// exact at any position as at 1. Works in place.
typedef struct trd_rope_desc {
    trd_op op;
    trd_tensor x;         // [tokens, heads, width]
    trd_tensor positions; // optional i32 [tokens] with no gaps; default 0, 1, 2, ...
    // Optional, together: f32 [positions, rotated / 2] with the same strides and no gaps in a row,
    // to use in place of the formula. A position that they lack takes their nearest row.
    trd_tensor cos;
    trd_tensor sin;
    trd_tensor out;
    double base;            // at least 1; default 10,000
    double frequency_scale; // above 0 and at most 1,024; default 1
    int64_t rotated;        // how many leading entries turn; the rest are copied. Default 0: all
    trd_rope_pairs pairs;   // default TRD_ROPE_HALVES
} trd_rope_desc;

// out[i] = table[ids[i]] + residual[i]. An id that the table lacks reads as a row of zeros. Works
// in place on `residual`.
typedef struct trd_gather_desc {
    trd_op op;
    const trd_weights *weights; // the table, or else:
    trd_tensor table;           // [rows, width]
    trd_tensor ids;             // i32 [count] with no gaps
    trd_tensor residual;        // optional [count, width]
    trd_tensor out;             // [count, width]
} trd_gather_desc;

// out = W, in any format: each weight is computed in f32 as its format prescribes, and rounded
// once.
typedef struct trd_dequantize_desc {
    trd_op op;
    const trd_weights *weights;
    trd_tensor out; // [outputs, inputs]
} trd_dequantize_desc;

typedef enum trd_pooling {
    TRD_POOL_MEAN = 0,
    TRD_POOL_FIRST = 1,
    TRD_POOL_LAST = 2,
    TRD_POOL_MAX = 3,
    TRD_POOL_MEAN_SQRT = 4,     // the sum over the square root of the count
    TRD_POOL_WEIGHTED_MEAN = 5, // token j of a sequence, skipped ones counted, weighs j + 1
} trd_pooling;

// Reduces each packed sequence to one row; a sequence with no token gives zeros.
//
// Packed sequences lie one after another along the token axis. Sequence s is the tokens from
// starts[s] up to starts[s + 1], and the starts must not decrease. They are read on the device and
// cannot be checked: wrong ones give wrong rows, but never an access outside the tensors.
typedef struct trd_pool_desc {
    trd_op op;
    trd_tensor x;        // [tokens, width]
    trd_tensor starts;   // i32 [sequences + 1] with no gaps
    trd_tensor skip;     // optional i32 [sequences] with no gaps: leading tokens to leave out
    trd_tensor out;      // [sequences, width]
    trd_pooling pooling; // default TRD_POOL_MEAN
} trd_pool_desc;

typedef enum trd_activation {
    TRD_ACTIVATION_NONE = 0,
    TRD_ACTIVATION_SILU = 1,
    TRD_ACTIVATION_GELU = 2,
    TRD_ACTIVATION_GELU_TANH = 3,
    TRD_ACTIVATION_RELU = 4,
} trd_activation;

// out = activation(x W' + bias) + residual, where W is [outputs, inputs]. With vectors for `x` and
// `out` this is the matrix-vector product W x; with a transposed view for `w`, the vector-matrix
// product. Strides are below 2^32. Works in place on `residual`.
typedef struct trd_matmul_desc {
    trd_op op;
    trd_tensor x;               // [rows, inputs] or [inputs]
    const trd_weights *weights; // W, or else, more slowly on most devices:
    trd_tensor w;               // [outputs, inputs]; transpose the view of an [inputs, outputs] one
    trd_tensor bias;            // optional [outputs] with no gaps
    trd_tensor residual;        // optional, shaped like `out`
    trd_tensor out;             // [rows, outputs] or [outputs]
    trd_activation activation;  // default TRD_ACTIVATION_NONE
    // With TRD_F16 or TRD_BF16, an f32 `x` may use matrix units, and the result has that type's
    // accuracy but still the range of f32. Default TRD_F32.
    trd_type precision;
    // If `weights` are quantized, `x` may be too: to 8 bits, with a scale for every 32 inputs. That
    // is much faster on a CPU, and a row of the result is within 2e-2. Default false.
    bool quantize_x;
} trd_matmul_desc;

#ifdef __cplusplus
}
#endif
#endif
