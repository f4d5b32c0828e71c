// The steps that a decoder takes both over whole sequences and over a paged cache.
#ifndef TRD_MODELS_DECODER_H
#define TRD_MODELS_DECODER_H

#include "models/steps.h"
#include "treadle/experimental.h"

// out = linear(rms_norm(hidden)).
void trd_step_normed_linear(trd_steps *steps, const trd_scale *scale, const trd_linear *linear,
                            trd_tensor out);

// RoPE on q, in place, and on k. The caller says where the keys go, and passes it to trd_step.
trd_qk_norm_rope_desc trd_rotation_of(const trd_steps *steps, const trd_model *model,
                                      const trd_layer *layer);

// The second half of a layer, from its norm to the sum with `hidden`.
void trd_step_feed_forward(trd_steps *steps, const trd_layer *layer);

#endif
