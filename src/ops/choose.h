// Choosing a kernel variant: a pure function of the job and the device's capabilities.
#ifndef TRD_OPS_CHOOSE_H
#define TRD_OPS_CHOOSE_H

#include "ops/operator.h"

// The operator's variants for the back end of `caps`, by index from 0; NULL past the last.
const trd_variant *trd_variant_for(const trd_operator *operation, const trd_caps *caps,
                                   size_t index);

// A tile on subgroup matrices keeps its count of matrices and of subgroups on every device.
trd_tile trd_tile_on(const trd_variant *variant, const trd_caps *caps);

// Why the device cannot run the variant at all, or NULL if it can.
const char *trd_variant_missing(const trd_variant *variant, const trd_caps *caps);

// Why the variant cannot run this job on the device, or NULL if it can.
const char *trd_variant_declines(const trd_operator *operation, const trd_variant *variant,
                                 const trd_job *job, const trd_caps *caps);

// The variant named `forced`, or if that is NULL the one that should be fastest.
trd_status trd_choose(const trd_operator *operation, const trd_job *job, const trd_caps *caps,
                      const char *forced, const trd_variant **chosen, trd_error *error);

// The passes that run the job on that variant, with scratch memory at `scratch`.
void trd_lower(const trd_operator *operation, const trd_variant *variant, const trd_job *job,
               const trd_caps *caps, uint64_t scratch, trd_passes *passes);

#endif
