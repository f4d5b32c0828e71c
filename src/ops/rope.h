// What RoPE and its fusion have in common.
#ifndef TRD_OPS_ROPE_H
#define TRD_OPS_ROPE_H

#include "kernels/rope/params.h"
#include "ops/operator.h"

#define TRD_ROPE_DEFAULTS                                                                          \
    {                                                                                              \
        .base = 10000, .frequency_scale = 1, .pairs = TRD_ROPE_HALVES                              \
    }

extern const char *const trd_rope_properties[];

// How many entries of a head turn.
int64_t trd_rope_rotated(const trd_rope_desc *desc);

trd_status trd_door_rope(const trd_rope_desc *desc, trd_door *door);

// For plain RoPE, the tensors that only the fusion has are left out. With no cache, `cache` is
// zeros.
void trd_rope_job(const trd_qk_norm_rope_desc *desc, const trd_rope_cache *cache, trd_job *job);

#endif
