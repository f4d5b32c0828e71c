// The list of operators, in the order of trd_op_at. Each NAME has a trd_NAME_operator in ops/, a
// trd_NAME_suite in check/cases/ and, unless it runs another's kernels, trd_NAME_tables here.
#ifndef TRD_KERNELS_OPERATORS_H
#define TRD_KERNELS_OPERATORS_H

#define TRD_OPERATORS(X)                                                                           \
    X(elementwise)                                                                                 \
    X(softmax)                                                                                     \
    X(norm)                                                                                        \
    X(rope)                                                                                        \
    X(qk_norm_rope)                                                                                \
    X(gather)                                                                                      \
    X(pool)                                                                                        \
    X(matmul)                                                                                      \
    X(gated_matmul)                                                                                \
    X(normed_matmul)                                                                               \
    X(attention)                                                                                   \
    X(paged_attention)                                                                             \
    X(merge)                                                                                       \
    X(cache_write)                                                                                 \
    X(copy_pages)                                                                                  \
    X(dequantize)                                                                                  \
    X(sample)

#endif
