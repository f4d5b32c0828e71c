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
};

// out = activation(x W' + bias) * (x U') + residual.
typedef struct trd_gated_matmul_desc {
    trd_matmul_desc matmul; // with `weights`, not `w`
    const trd_weights *up;  // U, made like W: the same shape, stored type and layout
} trd_gated_matmul_desc;

// RMSNorm over each head and then RoPE, on queries and keys in one pass. Works in place.
typedef struct trd_qk_norm_rope_desc {
    trd_rope_desc rope;  // `x` and `out` are the queries
    trd_tensor k;        // [tokens, kv_heads, width], of the type of `rope.x`
    trd_tensor k_out;    // of the type of `rope.out`
    trd_tensor q_weight; // [width] with no gaps
    trd_tensor k_weight; // likewise, of the same type
    float epsilon;       // default 1e-6
} trd_qk_norm_rope_desc;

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
