// The variants of each operator, defined in its folder's variants.c.
#ifndef TRD_KERNELS_TABLES_H
#define TRD_KERNELS_TABLES_H

#include "kernels/variant.h"

extern const trd_variant_table *const trd_attention_tables[];
extern const trd_variant_table *const trd_cache_write_tables[];
extern const trd_variant_table *const trd_copy_pages_tables[];
extern const trd_variant_table *const trd_elementwise_tables[];
extern const trd_variant_table *const trd_gated_matmul_tables[];
extern const trd_variant_table *const trd_gather_tables[];
extern const trd_variant_table *const trd_matmul_tables[];
extern const trd_variant_table *const trd_merge_tables[];
extern const trd_variant_table *const trd_norm_tables[];
extern const trd_variant_table *const trd_normed_matmul_tables[];
extern const trd_variant_table *const trd_pool_tables[];
extern const trd_variant_table *const trd_qk_norm_rope_tables[];
extern const trd_variant_table *const trd_rope_tables[];
extern const trd_variant_table *const trd_sample_tables[];
extern const trd_variant_table *const trd_softmax_tables[];

#endif
