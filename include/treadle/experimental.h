// Fusions that exist for the runner's speed, and the tools behind `treadle check` and `bench`.
//
//     trd_gated_matmul_desc ffn;                             // h = silu(x G') * (x U')
//     trd_op_init(&ffn.matmul.op, TRD_OP_GATED_MATMUL, sizeof ffn);
//     ffn.matmul.x = x;
//     ffn.matmul.weights = gate;
//     ffn.matmul.activation = TRD_ACTIVATION_SILU;
//     ffn.matmul.out = h;
//     ffn.up = up;
//
// UNSTABLE: unlike the other headers, anything here may change or go in any release.
#ifndef TREADLE_EXPERIMENTAL_H
#define TREADLE_EXPERIMENTAL_H

#include "treadle/attention.h"
#include "treadle/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TRD_OP_GATED_MATMUL = 1001,
    TRD_OP_QK_NORM_ROPE = 1002,
    TRD_OP_SAMPLE = 1003,
    TRD_OP_NORMED_MATMUL = 1004,
};

// out = activation(x W' + bias) * (x U') + residual.
typedef struct trd_gated_matmul_desc {
    trd_matmul_desc matmul; // with `weights`, not `w`
    const trd_weights *up;  // U, made like W: the same shape, stored type and layout
} trd_gated_matmul_desc;

// A product, gated or not, of RMSNorm(x) * norm_weight, in f32 arithmetic, which the squares of x
// must fit. It is for a row or two: with more, a norm and then a product is faster.
typedef struct trd_normed_matmul_desc {
    trd_gated_matmul_desc product; // `up` is optional
    trd_tensor norm_weight;        // f32 [inputs] with no gaps
    float epsilon;                 // default 1e-6
} trd_normed_matmul_desc;

// All that lies between the QKV product and attention, in one pass: RMSNorm over each head and then
// RoPE, on queries and keys, and the write of keys and values to a paged cache. Works in place.
typedef struct trd_qk_norm_rope_desc {
    trd_rope_desc rope;  // `x` and `out` are the queries
    trd_tensor k;        // [tokens, kv_heads, width], of the type of `rope.x`
    trd_tensor k_out;    // of the type of `rope.out`; optional with a cache
    trd_tensor q_weight; // optional [width] with no gaps; without it there is no norm
    trd_tensor k_weight; // given with `q_weight`, and like it
    // Optional i64 [rotated / 2] with no gaps, in place of the base and the frequency scale: how
    // far each pair turns from one position to the next, with 2^64 to the turn and no sign.
    trd_tensor frequencies;
    // Optional, together, and as in trd_cache_write_desc. The caches are token-major.
    trd_tensor v;     // shaped like `k`, and of its type
    trd_tensor slots; // i32 [tokens] with no gaps
    trd_tensor k_cache;
    trd_tensor v_cache;
    float k_scale;   // default 1
    float v_scale;   // default 1
    float epsilon;   // default 1e-6
    float magnitude; // multiplies the cosines and sines, as YaRN does; default 1
} trd_qk_norm_rope_desc;

// How one row is sampled. These are read on the device and cannot be refused, so a value outside
// the range given, NaN too, turns its step off.
typedef struct trd_sample_settings {
    float temperature; // above 0; off takes the largest logit, and the lowest id among equals
    int32_t top_k;     // from 1: keeps a token if fewer than this many have larger logits
    float top_p;       // 0 to below 1: keeps the largest, and a token if larger ones sum to less
    float min_p;       // up to 1: keeps a token at least this many times as likely as the largest
    float penalty;     // above 0: divides a seen token's logit, or multiplies it if it is negative
    int32_t slot;      // the row of `seen`; off, as with -1, no token is seen or marked
    uint32_t random;   // uniform over all 32 bits, and fresh for each draw
    uint32_t unused;
} trd_sample_settings;

// Draws a token from each row of logits. The steps are those of transformers, in its order: the
// penalty, the temperature, top-k, top-p and min-p. Tokens with equal logits are kept or dropped
// together. Those that are kept share out the range of `random` by their probabilities, in the
// order of their ids. A row with NaN or +inf, or with nothing but -inf, gives -1.
typedef struct trd_sample_desc {
    trd_op op;
    trd_tensor logits;   // f32 [rows, vocabulary] with no gaps in a row, of up to 2^19 tokens
    trd_tensor settings; // i32 [rows, 8] with no gaps: a trd_sample_settings for each row
    // Optional i32 [slots, ceil(vocabulary / 32)] with no gaps in a row. Token t has been seen if
    // bit t % 32 of word t / 32 is set, and a draw sets its token's. No two rows may share a slot.
    trd_tensor seen;
    trd_tensor tokens; // i32 [rows] with no gaps
} trd_sample_desc;

// Device memory of which a short run touches only the start, as of a KV cache. The CPU then takes
// that part from the system a little at a time.
TRD_API trd_status trd_buffer_create_sparse(trd_device *device, uint64_t size, trd_buffer **buffer,
                                            trd_error *error);

// Makes up quantized weights with a mean of 0 and about the given deviation. `desc` comes with its
// format, shape and block sizes, and gets `data` and whichever other arrays the format needs.
TRD_API trd_status trd_random_weights(trd_weights_desc *desc, bool nested, float deviation,
                                      uint64_t seed, trd_error *error);

// Frees those arrays, which trd_weights_create does not keep.
TRD_API void trd_random_weights_release(trd_weights_desc *desc);

// The operators of this build, by index from 0: sets `kind` and returns a name such as "matmul",
// or returns NULL past the last.
TRD_API const char *trd_op_at(size_t index, uint32_t *kind);

// The kernel variants that an operator has for the device's back end, by index from 0; NULL past
// the last. `missing` is set to NULL if the device can run the variant, and else to the reason.
TRD_API const char *trd_variant_at(const trd_device *device, uint32_t kind, size_t index,
                                   const char **missing);

// `label` names an operator, its variant and its shape.
typedef void trd_profile_visitor(const char *label, uint64_t calls, double seconds, void *context);

// Command lists created from now on time each operator on its own, which slows them.
TRD_API void trd_profile_start(trd_device *device);

// Visits the totals of the submissions that were waited for since the last visit, and clears them.
TRD_API void trd_profile_visit(trd_device *device, trd_profile_visitor *visit, void *context);

#ifdef __cplusplus
}
#endif
#endif
