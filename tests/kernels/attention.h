// Descriptors of attention and merging, with the tensors that each must have.
#ifndef TRD_TESTS_KERNELS_ATTENTION_H
#define TRD_TESTS_KERNELS_ATTENTION_H

#include "support.h"

static inline trd_attention_desc dense(trd_tensor q, trd_tensor k, trd_tensor v, trd_tensor out)
{
    trd_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_ATTENTION, sizeof desc);
    desc.q = q;
    desc.k = k;
    desc.v = v;
    desc.out = out;
    return desc;
}

static inline trd_paged_attention_desc paged(trd_tensor q, trd_tensor k_cache, trd_tensor v_cache,
                                             trd_tensor out)
{
    trd_paged_attention_desc desc;
    trd_op_init(&desc.op, TRD_OP_PAGED_ATTENTION, sizeof desc);
    desc.q = q;
    desc.k_cache = k_cache;
    desc.v_cache = v_cache;
    desc.out = out;
    return desc;
}

static inline trd_merge_desc merge(trd_tensor parts, trd_tensor part_lse, trd_tensor out,
                                   trd_tensor lse)
{
    trd_merge_desc desc;
    trd_op_init(&desc.op, TRD_OP_MERGE, sizeof desc);
    desc.parts = parts;
    desc.part_lse = part_lse;
    desc.out = out;
    desc.lse = lse;
    return desc;
}

#endif
